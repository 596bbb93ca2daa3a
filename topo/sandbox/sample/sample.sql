create table if not exists sales.seller (
  id bigint not null auto_increment primary key,
  name varchar(40) not null
);

create table if not exists sales.seller_orders (
  id bigint not null,
  customer_id bigint not null,
  seller_id bigint not null,
  item varchar(40) not null,
  total decimal(8,2) not null,
  primary key (seller_id, id)
);

create table if not exists store.customer (
  id bigint not null auto_increment primary key,
  name varchar(40) not null,
  country char(2) not null
);

create table if not exists store.orders (
  id bigint not null auto_increment primary key,
  customer_id bigint not null,
  seller_id bigint not null,
  item varchar(40) not null,
  total decimal(8,2) not null,
  key (customer_id)
);

insert ignore into sales.seller values (1, 'Northwood'), (2, 'Paper Mill'), (4, 'Tin Kitchen');

insert ignore into store.customer values
  (1, 'Ada', 'GB'), (2, 'Bruno', 'BR'), (3, 'Chloe', 'FR'), (4, 'Dev', 'IN'), (5, 'Emi', 'JP'), (6, 'Finn', 'GB');

insert ignore into store.orders values
  (1, 1, 1, 'stool', 45.00), (2, 1, 4, 'kettle', 32.50), (3, 2, 2, 'notebook', 6.90), (4, 3, 1, 'shelf', 80.00),
  (5, 4, 4, 'pan', 27.00), (6, 4, 2, 'ink', 12.40), (7, 4, 1, 'table', 210.00), (8, 5, 2, 'envelopes', 4.20),
  (9, 6, 4, 'ladle', 9.75), (10, 6, 1, 'chair', 95.00);
