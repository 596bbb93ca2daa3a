-- Each form of write, and what it reports.

insert into customer (id, name, email) values (2000 + 1, 'a', 'a'), (-3, 'b', 'b'), ('2002', 'c', 'c'), (2003.4, 'd', 'd'), (0x7D4, 'e', 'e');
insert customer value (2005, 'f', 'f', default, default, default, default, default, default);
insert low_priority into client set client.name = concat('g', 'h'), id = 2006, email = (select max(name) from merchant);
insert into client (id, name, email) values (2006, 'x', 'x'), (2007, 'y', 'y') on duplicate key update client.name = concat(client.name, values(name)), id = values(id);
insert into customer (id, name, email) values (2007, 'x', 'x') on duplicate key update id = id + 100;
insert into customer (id, name, email) values (2002, 'x', 'x'), (2008, 'z', 'z') as n (a, b, c) on duplicate key update name = b;
insert into customer (id, name, email) values row(2009, 'r', 'r'), row(2010, 's', 's');
insert into customer (id, name, email) values ((select max(id) + 3000 from merchant), 'q', 'q');
insert into customer (name, email) values ('no id', 'x');
insert into customer (id, name) values (2020, 'no email'), (2021, 'no email');
insert into customer (id, name, email) values (2022, 'a', 'a'), (2023, 'b');
insert into customer (id, nope) values (2022, 1);
insert into customer (id, id) values (2022, 1);
insert ignore into customer (id, name, email, country) values (2024, 'a', 'a', 'long'), (2025, 'b', 'b', 'long'), (1, 'c', 'c', null);
replace into customer set id = 2024, name = 'again', email = 'again';
select row_count();
replace into coupon (code, pct) select concat('r', id), id from merchant where id < 6 union all select 'spring3', 9;
insert into customer (id, name, email, balance, score) select id + 4000, name, name, id / 7, id / 7 from merchant where id < 9;
insert into customer (id, name, email) select m.id + 4000, 'new', m.name from merchant m where m.id < 12 on duplicate key update email = concat(m.name, customer.name);
insert into customer select id + 5000, name, email, country, tier, balance, score, created, prefs from customer where id < 40;
insert into customer (id, name, email) (select id + 6000, tier, prefs from customer where prefs is not null order by id limit 5);
insert into category (id, name) select id + 500, name from category where id < 3;
insert into category (id, name) with c as (select id, name from customer where id < 4) select id + 600, name from c;
select * from customer where id > 1999 or id < 1;

update customer set id = id + 10000 where id between 2001 and 2010;
update customer set id = 7 where id = 12001;
update customer set id = 12001, name = 'same' where id = 12001;
update customer set id = id + 1 where id between 5001 and 5039 order by id desc;
update customer set balance = balance + 1, score = balance where id > 5000 order by id limit 7;
update customer c join merchant m on m.id = c.id set c.balance = c.balance + m.id, m.name = 'joined' where c.id < 6;
update customer c join orders o on o.merchant_id = c.id set c.balance = c.balance + 1 where c.id < 4;
update customer c left join coupon k on k.customer_id = c.id set c.score = k.pct where c.id < 30;
update customer set score = (select avg(total) from orders) where id in (1, 4);
update customer set name = if(id in (select id from merchant), 'in', 'out'), score = default where id between 38 and 44;
update ignore customer set country = 'long' where id in (select id from merchant where id < 3);
with few as (select id from merchant where id < 3) update customer set tier = 'pro' where id in (select id from few);
update coupon set code = 'MOVED' where code = 'r1';
update orders set customer_id = customer_id + 1, note = 'moved' where merchant_id = 3;
update customer set nope = 1 where id > 1;
update customer set name = null where id > 400;
update customer set balance = 1 limit 0;
select row_count();

delete from client where client.id in (12002, 12003, 12004);
delete quick from customer where id > 5000 order by name, id limit 4;
delete from c using customer c join merchant m on m.id + 4000 = c.id;
delete o, i from orders o left join order_item i on i.order_id = o.id where o.merchant_id = 5;
delete k.* from coupon k where not exists (select 1 from customer c where c.id = k.customer_id);
delete from orders where total > (select avg(price) * 5 from product);

select * from customer;
select * from merchant;
select * from orders;
select * from order_item;
select * from coupon;
select * from category;
-- Subqueries on other shards in ON DUPLICATE KEY UPDATE.
insert into customer (id, name, email) values (21, 'a', 'a'), (22, 'b', 'b'), (6901, 'c', 'c')
  on duplicate key update score = (select count(*) from orders where total > 800) + customer.id, name = values(name);
insert into customer (id, name, email) values (23, 'a', 'a'), (24, 'b', 'b') as new
  on duplicate key update name = concat(new.name, customer.name, (select max(name) from merchant)), score = exists (select 1 from coupon);
insert into customer (id, name, email) select id + 24, name, name from merchant where id < 4
  on duplicate key update score = 3 in (select qty from order_item), balance = (select max(total) from orders);
insert into customer set id = 28, name = 'a', email = 'a' on duplicate key update balance = (select avg(total) from orders);
select id, name, score, balance from customer where id between 21 and 28 or id = 6901;
