-- Kinds of write that other sharding proxies have got wrong.

-- LIMIT counts over all shards.
delete from order_item order by id limit 1;
update orders set note = 'first' order by total desc, id limit 2;

-- A row is placed by the value that MySQL stores, however it is spelt.
insert into customer (id, name, email) values (0x0401, 'a', 'a@x'), ('01026', 'b', 'b@x'), (1027.0, 'c', 'c@x'), (1028e0, 'd', 'd@x'), (1028.6, 'e', 'e@x');
select name from customer where id = 1025;
select name from customer where id = 1026;
select name from customer where id = 1027;
select name from customer where id = 1028;
select name from customer where id = 1029;

-- A missing key is an error, never a silent success.
insert into orders (id, customer_id, merchant_id, status, total, placed) values (9000, null, 1, 'new', 1, '2024-01-01');
insert into orders (id, merchant_id, status, total, placed) values (9000, 1, 'new', 1, '2024-01-01');

-- The key may be set to the value that it has.
update customer set id = 1, name = 'z' where id = 1;
insert into customer (id, name, email) values (1, 'y', 'y@x') on duplicate key update id = values(id), name = values(name);

-- A duplicate late in a long INSERT ... SELECT leaves nothing behind.
insert into customer (id, name, email) select if(id = (select max(id) from order_item), 2, id + 5000), 'copy', 'c@x' from order_item order by id;
select count(*) from customer where id > 5000;
