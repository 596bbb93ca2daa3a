-- A CTE must not stand in for a table that a rule gives its name.
with customer as (select 1 id) select c.id, d.id from client c, customer d where c.id = 7;
with merchant_orders as (select 1 id) select count(*) from orders where merchant_id = 3;
with product_copy as (select 1 id, 'x' name) select p.name from order_item i join product p on p.id = i.product_id where i.customer_id = 107;

-- A merged view or derived table spells its columns; any other leaves that to the query.
select table_name from information_schema.tables where false;
select table_name from (select table_name from information_schema.tables) d where false;
select engine, Support from information_schema.engines where engine = 'InnoDB';
select engine from (select * from information_schema.engines) d where engine = 'InnoDB';
select Id from information_schema.processlist where false;
select Trx_id from information_schema.innodb_trx where false;
select ID from (select id from customer) d order by 1 limit 2;
select ID from (select id from customer order by id limit 4) d order by 1 limit 2;
select ID from (select id, (select 1 from category where id = c.id) from customer c) d order by 1 limit 1;
with c as (select id ID from customer) select id from c order by 1 limit 2;

-- An expression's text is its name.
select d.`max(id)` from (select * from (select count(*), max(id) from customer) a) d;
select * from (select count(*) from customer) a natural join (select max(id) from merchant) b;
select * from (select 1, id from customer) a natural join (select 2 - 1, id from merchant) b order by id limit 2;
select id, (select `1+1` from (select 1+1) d) from (select id, 5 `1+1` from customer) c order by id limit 1;
