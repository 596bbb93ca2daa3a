-- Queries that were once answered wrongly, and ones that the parser is known to misread.

select * from ((select id from customer order by id limit 2) limit 5) d;
select 4 //* comment */ 2, id from customer where id < 9;
