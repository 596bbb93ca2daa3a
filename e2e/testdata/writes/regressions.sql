-- Writes that once went wrong.

update customer set id = id + 2000 where id in (11, 12, 13, 14);
select id from customer where id in (2011, 2012, 2013, 2014);
