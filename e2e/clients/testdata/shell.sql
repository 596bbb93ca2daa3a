create table author (id int auto_increment primary key, name varchar(40) not null, portrait blob);
create table book (
  id int auto_increment primary key,
  author_id int not null,
  title varchar(40) not null,
  unique key one_title (author_id, title),
  constraint written_by foreign key (author_id) references author (id) on delete cascade
);
alter table book add column price decimal(6,2) not null default 10;

charset utf8mb4
insert into author (name, portrait) values ('Ann', x'00ff275c0a'), ('Bob', null), ('Cy', ''), ('Dí', null), ('O''Neil', null), ('Flo', null);
select last_insert_id(), row_count();
insert into book (author_id, title) select id, concat(name, ' I') from author order by id;
insert ignore into book (author_id, title) values (4, 'Dí I');
update book set price = price * 1.5 where author_id > 2;
delete from author where name = 'Bob';

begin;
update author set name = 'Kept' where id = 1;
savepoint nested;
delete from book;
rollback to savepoint nested;
commit;

select a.name, hex(a.portrait), b.title, b.price from author a join book b on b.author_id = a.id order by a.name;
select count(*), avg(price) from book;

select database() into @name;
select @name = database() as same;
describe book;
select table_name, table_type from information_schema.tables where table_schema = database() order by 1;
select column_name, referenced_table_name from information_schema.key_column_usage where table_schema = database() and constraint_name = 'written_by';
