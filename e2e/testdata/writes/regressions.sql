-- Writes that once went wrong.

update customer set id = id + 2000 where id in (11, 12, 13, 14);
select id from customer where id in (2011, 2012, 2013, 2014);

-- A subquery may not read the target, even where the proxy runs the two apart.
update customer set score = 1 where id in (select id from merchant where id in (select id from customer));
-- The warning about VALUES() comes once, also when no shard is sent a row.
insert into coupon (code, pct) select name, id from merchant where id < 0 on duplicate key update pct = values(pct);
-- The new key is the one that MySQL stores, not the one that was written.
insert into customer (id, name, email) values (7001, 'a', 'a'), (7002, 'b', 'b');
update customer set id = 7003.6 where id = 7001;
update customer set id = concat(id, '.5') where id = 7002;
update ignore customer set id = 7004 where id = 7004;
select id, name from customer where id in (7001, 7002, 7003, 7004);
-- Where only MySQL knows what a key becomes, it is asked, and its errors and warnings are the statement's.
insert into customer (id, name, email) values (7102.5e0, 'a', 'a'), (7110, 'b', 'b'), (7103.5e0, 'c', 'c');
insert into customer (id, name, email) values (7111, 'a', 'a'), ('7112 dwarfs', 'b', 'b');
insert into customer (id, name, email) values (7111, 'a', 'a'), (1e30, 'b', 'b');
insert into customer (id, name, email) values (null, 'a', 'a');
insert ignore into customer (id, name, email) values (7111, 'a', 'a'), ('7112 dwarfs', 'b', 'b'), (null, 'c', 'c'), (1e30, 'd', 'd'), ('id', 'e', 'e');
set sql_mode = '';
insert into customer (id, name, email) select concat(7120 + id, 'th'), name, name from merchant where id < 5;
replace into coupon (code, pct) values (1.5e300, 1), (x'c3', 2);
set sql_mode = default;
select id, name from customer where id = 0 or id > 7100;
-- The shards are given keys, so they would not object.
set sql_safe_updates = on;
update customer set id = id + 100000;
update customer set id = id + 100000 order by id limit 1;
set sql_safe_updates = off;
-- A rival is looked for by the key that would be stored.
insert into customer (id, name, email) values (7110.4, 'a', 'a') on duplicate key update id = 7201;
-- A key that is computed first still fails as in an INSERT.
insert into customer (id, name, email) values (7210 + '1x', 'a', 'a');
insert into customer (id, name, email) values (1 / 0, 'a', 'a');
insert ignore into customer (id, name, email) values (7210 + '1x', 'a', 'a'), ('7212x', 'b', 'b') on duplicate key update name = 'c';
-- A key may be computed from what the statement has just assigned.
update customer set balance = id + 100, id = balance + 1 where id between 7200 and 7299;
-- IGNORE skips a row that meets a duplicate on its new shard.
update ignore customer set id = id - 7300, name = 'skipped' where id between 7300 and 7399;
update ignore customer set id = 1, name = 'skipped' where id between 2 and 9;
update ignore customer set id = if(id % 2, 1, id + 7400), name = 'some' where id between 20 and 29;
-- A sorted union is no derived table, so it may not read the target either.
update customer c set score = 1 where exists (select id from customer where id = c.id union all select id from merchant order by 1 limit 1);
