-- Queries that were once answered wrongly, and ones that the parser is known to misread.

select * from ((select id from customer order by id limit 2) limit 5) d;
select 4 //* comment */ 2, id from customer where id < 9;

-- MySQL does not match a row comparison in GROUP BY with the same one in the select list.
select distinct (id, id) in ((1, 1), (2, 2)) from customer group by 1;
-- An input of one row, which MySQL would read while it plans.
select c.id from customer c where c.id < 9 and 2 in (select count(*) + 1 from merchant m where m.id = c.id and m.id = 1);
-- An index on a column that is compared under another collation made MySQL repeat rows.
select count(*) from category k right join customer c on k.id = c.id % 3 and exists (select 1 from merchant m where m.name = c.email or m.country = c.email);
select count(*) from merchant m right join customer c on m.country = c.country and exists (select 1 from customer d where d.name = c.email);
-- The branches of IF keep their own scales.
select if(id % 2, balance / 1000 + 0.00, id % 5 + 0.5), id from customer where id < 40 order by 1, 2;
select if(id % 2, balance, id + 0.5) from customer where id < 400 order by 1;
-- Inside a derived table, MySQL would evaluate this correlated union only once.
select c.id from customer c where exists (select id from category k where k.id = c.id union all select id from merchant m where m.id = c.id order by id limit 1) order by 1 desc limit 1;
-- In such an operand MySQL gets SUM / SUM wrong after a NULL, though not AVG.
(select avg(parent_id) a from merchant group by parent_id order by a limit 3) union all select id from category where id = 1;
-- MIN compares an ENUM as text, but its result sorts as an ENUM again.
select id, min(tier) from customer group by id order by 2, 1 limit 300;
-- In a derived table, MySQL would take the NULL for the last id before it.
select id from customer where id < 9 except select null + id from merchant union all select 0 order by 1;
select id from customer where id between 31 and 40 except select parent_id from category group by parent_id order by id;
select sql_calc_found_rows id from customer union select id from merchant order by id limit 2;
select found_rows();
select default(balance), id from customer order by id limit 1;
-- Two tables that become one input must not let MySQL apply the LIMIT before the LATERAL.
select c.id from customer c left join orders o on o.customer_id = c.id and o.total > 890 join lateral (select m.id from merchant m where m.id = o.merchant_id group by m.id) t on true order by 1 limit 1;
-- MySQL calls this constant NOT NULL, though the outer join makes it NULL.
select c.id from customer c left join (select 1 one, id from product) p on p.id = c.id - 495 where p.one is null or p.one in (select count(*) from merchant where id = 1);
-- AVG is SUM / COUNT only as a decimal: as a double it has more digits, and as an integer it rounds a half to even.
select sqrt(avg(balance)), avg(id % 7) * 1e0, cast(avg(balance) as double), coalesce(avg(id % 7), 0e0), -avg(id % 7) + 0e0 from customer;
select cast(avg(id) as signed), avg(id) | 0, repeat('a', avg(id)), date '2020-01-01' + interval avg(id) day from customer where id < 5;
select id div 2, cast(avg(id) as signed) from customer where id < 12 group by 1;
select round(avg(balance), 7), concat(avg(balance)), json_array(avg(balance)), sec_to_time(avg(id % 7)), cast(avg(balance) as decimal(30, 15)) from customer;
select count(*) from customer where id in (1, 2, 4) having avg(id) = 7 / 3e0;
select pow(avg(balance), 2), count(distinct tier) from customer group by country;
select pow(avg(balance), 2) from customer group by country;
-- Outside the parentheses an alias hides a column, even in an expression.
(select -id as id from customer where id < 20) order by id + 0;
select -id as id from customer where id < 20 order by id + 0;
