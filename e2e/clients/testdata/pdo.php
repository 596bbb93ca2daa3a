<?php
// The argument says how statements are prepared: "emulated" or "native".
$env = getenv();
$db = new PDO("mysql:host=$env[DB_HOST];port=$env[DB_PORT];dbname=$env[DB_NAME];charset=utf8mb4", $env['DB_USER'], $env['DB_PASSWORD'], [
    PDO::ATTR_EMULATE_PREPARES => $argv[1] === 'emulated',
    PDO::ATTR_DEFAULT_FETCH_MODE => PDO::FETCH_NUM,
]);

function show(mixed $value): void
{
    echo json_encode($value), "\n";
}

function run(string $sql, mixed ...$values): PDOStatement
{
    global $db;
    $statement = $db->prepare($sql);
    $statement->execute($values);
    return $statement;
}

$db->exec('drop table if exists book; create table author (id int auto_increment primary key, name varchar(40), born date);
    create table book (id int auto_increment primary key, author_id int not null, title varchar(40), unique key one_title (author_id, title))');
show(run('show tables')->fetchAll());
show(run('show columns from book')->fetchAll());
show(str_starts_with($db->getAttribute(PDO::ATTR_SERVER_INFO), 'Uptime'));

$ids = [];
foreach (['Ann', 'Bob', 'Cy', 'Di', "O'Neil \\", 'Flo'] as $name) {
    run('insert into author (name, born) values (?, ?)', $name, '1970-01-02');
    $ids[] = $id = (int) $db->lastInsertId();
    run('insert into book (author_id, title) values (?, ?)', $id, "$name I");
}
try {
    run('insert into book (author_id, title) values (?, ?)', $ids[3], 'Di I');
} catch (PDOException $error) {
    show($error->errorInfo);
}
show(run('update author set born = null where id in (?, ?)', $ids[0], $ids[3])->rowCount());
show(run('delete from book where title = ?', 'Bob I')->rowCount());

$db->beginTransaction();
show($db->inTransaction());
run('insert into author (name) values (?)', 'Kept');
$db->exec('savepoint nested');
show($db->exec('delete from book'));
$db->exec('rollback to savepoint nested');
$db->commit();
show($db->inTransaction());

$one = run('select name, born from author where id = ?', $ids[4]);
show([$one->fetchAll(), $one->getColumnMeta(1)['table'], $one->getColumnMeta(1)['native_type']]);
show(run('select name, count(title) from author left join book on author_id = author.id group by name order by name')->fetchAll());
