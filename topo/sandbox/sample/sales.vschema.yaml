sharded: true
vindexes:
  hash: {type: hash}
tables:
  seller:
    column_vindexes: [{column: id, name: hash}]
  seller_orders:
    column_vindexes: [{column: seller_id, name: hash}]
