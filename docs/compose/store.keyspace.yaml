shards:
  "-80": {primary: "127.0.0.1:13306", database: store_0}
  "80-": {primary: "127.0.0.1:13307", database: store_1}
