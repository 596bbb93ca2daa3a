-- Writes that once went wrong.

update customer set id = id + 2000 where id in (11, 12, 13, 14);
select id from customer where id in (2011, 2012, 2013, 2014);

-- A subquery may not read the target, even where the proxy runs the two apart.
update customer set score = 1 where id in (select id from merchant where id in (select id from customer));
-- The warning about VALUES() comes once, also when no shard is sent a row.
insert into coupon (code, pct) select name, id from merchant where id < 0 on duplicate key update pct = values(pct);
