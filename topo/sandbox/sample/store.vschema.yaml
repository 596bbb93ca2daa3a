sharded: true
vindexes:
  hash: {type: hash}
tables:
  customer:
    column_vindexes: [{column: id, name: hash}]
  orders:
    column_vindexes: [{column: customer_id, name: hash}]
