-- Kinds of query that other sharding proxies have answered wrongly.

-- Aggregates over no rows, no shards, and one shard's rows.
select count(*), sum(total), max(placed) from orders where total < -1;
select count(*) from orders where customer_id = null;
select count(*), sum(total), avg(total) from orders where customer_id in (null);
select s / n from (select sum(price) s, sum(qty) n from order_item where id = 1) d;

-- A value that lives on several shards counts once.
select count(distinct country) from customer;
select count(distinct country), count(distinct tier), sum(distinct balance > 0) from customer;

-- An ENUM sorts by position, but its MIN is the least text.
select tier, id from customer order by tier, id;
select tier, count(*) from customer group by tier order by tier desc;
select min(tier), max(tier) from customer;

-- Groups follow the collation. Which spelling stands for a group is left open.
select hex(weight_string(name)), count(*) from customer group by name;
select count(*) from customer group by name;
select count(*) from (select distinct name from customer) d;

-- The arms of a union are converted to one type before duplicates go.
select min(qty) from order_item where id = 1 union select avg(qty) from order_item where id = 1;

-- Outer joins keep their unmatched rows, and WHERE stays out of ON.
select c.id from customer c left join orders o on o.customer_id = c.id where o.customer_id is null;
select c.id from customer c left join orders o on o.customer_id = c.id where o.status = 'paid' or c.country = 'DE';
select c.id, i.id from customer c left join (orders o join order_item i on i.customer_id = o.customer_id) on o.customer_id = c.id where c.id > 400;
select o.customer_id, count(*) from customer c left join orders o on o.customer_id = c.id group by o.customer_id;

-- NOT IN with an empty subquery, and with a NULL in it.
select id from customer where id not in (select id from orders where total < -1);
select id from customer where name not in (select note from orders);

-- A window is over all shards, also beside a subquery.
select id, row_number() over (order by id) > (select min(id) from product) from customer;

-- A literal names its column, and a number in ORDER BY is a position, with a warm plan cache too.
select 7, country from customer group by country;
select 8, country from customer group by country;
select id, email from customer where id < 40 order by 2, 1;
select id, email from customer where id < 40 order by 1, 2;
select upper(country) as k, count(*) from customer group by k order by k;

-- A plan that merged two routes because their literals were equal must not serve unequal ones.
select id from orders where customer_id = 20 union select id from customer where id = 20;
select id from orders where customer_id = 20 union select id from customer where id = 21;

-- All spellings of a key find its row.
select id from customer where id in (0x01, '02', 3.0, 4e0);
select id from customer where id = 0x05;
select id from customer where id = '6 apples';

-- A quotient has hidden digits, which a sum keeps.
select sum(total / 3) from orders;
select sum(o.total / 7) from orders o join category k on k.id = o.merchant_id;

-- The plan cache tells collations and SQL modes apart.
set names utf8mb4 collate utf8mb4_general_ci;
select 'q' = 'Q';
select count(*) from customer where 'q' = 'Q';
set names utf8mb4 collate utf8mb4_bin;
select 'q' = 'Q';
select count(*) from customer where 'q' = 'Q';
set names utf8mb4;
select "name" from customer where "id" = 1;
set sql_mode = 'ANSI_QUOTES';
select "name" from customer where "id" = 1;
