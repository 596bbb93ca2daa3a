-- Only a LIMIT of the whole query lifts sql_select_limit.
set sql_select_limit = 3;
((select id from customer order by id limit 9));
with c as (select id from customer) (select id from c order by id limit 5);
(select id from customer order by id limit 9) order by id desc;
(select id from customer order by id limit 9) union all (select id from merchant order by id limit 9) order by 1;
select 1 from customer where id in (select id from (select id from merchant order by id limit 9) d);
set sql_select_limit = default;

set sql_mode = 'PIPES_AS_CONCAT';
select id, id || 1 * 2, (1 + id) || 2 from customer order by id limit 2;
select id, (id ^ 1) || 2, 2 ^ id || 1 from customer order by id limit 2;
set sql_mode = default;
