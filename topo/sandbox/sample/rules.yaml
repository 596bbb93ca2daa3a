rules:
  - from_table: orders
    to_tables: [store.orders, sales.seller_orders]
  - from_table: seller
    to_tables: [sales.seller]
