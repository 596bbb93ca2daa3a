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
