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

-- A hint for the whole statement reaches each of its parts.
select /*+ set_var(group_concat_max_len = 100000) */ length(group_concat(email order by id)) from customer;
select /*+ set_var(group_concat_max_len = 2000) */ length(group_concat(email order by id)) from customer;
select /*+ no_index(c) SET_VAR(div_precision_increment=8) */ avg(balance) from customer c;
select /*+ set_var(time_zone = '+05:00') max_execution_time(60000) */ c.id, unix_timestamp(o.placed) from customer c join orders o on o.id = c.id order by c.id limit 2;
(select /*+ set_var(div_precision_increment = 8) */ id / 7 from customer order by id limit 2) union all select max(id) / 7 from merchant;
select /*+ set_var(sql_select_limit = 2) */ 1 from customer;
select /*+ set_var(sql_select_limit = 2) */ count(distinct name) from customer limit 1;
