shards:
  "-80": {primary: "127.0.0.1:13306", database: sales_0}
  "80-": {primary: "127.0.0.1:13307", database: sales_1}
