# Every setting of `switchyard serve` and yardctl, at its default. docs/configuration.md says more.
# A variable such as SWITCHYARD_BACKEND_POOL_SIZE wins over this file. Relative paths start at its directory.

listen: 127.0.0.1:15306    # for MySQL clients
http: 127.0.0.1:15000      # health checks, metrics and the console; "" turns them off
http_tls: false            # serve them with the certificate of `tls`
data_dir: switchyard-data  # of the embedded etcd
copy_lag: 5s               # after writing a table, a client reads its home for this long
batch_rows: 1000           # rows that a bulk write sends to a shard at a time

# There is no default account, and `serve` needs one. Changes here take effect without a restart.
users:
# - name: app
#   password: ""                        # give one of these three
#   password_file: ""
#   password_env: ""
#   auth_plugin: caching_sha2_password  # or mysql_native_password
#   role: admin                         # none, read-only, read-write or admin; with grants, none by default
#   grants:                             # other roles in single keyspaces, as {keyspace: shop, role: read-write}
#   refuse_scatters: false              # fail statements that would ask all shards

# TLS for clients. A certificate turns it on.
tls:
  cert_file: ""
  key_file: ""
  ca_file: ""      # demand client certificates that these authorities have signed
  required: false  # refuse logins without TLS

# The one account on all MySQL servers. docs/installing.md lists its grants.
backend:
  user: root
  password: ""          # give at most one of these three
  password_file: ""
  password_env: ""
  pool_size: 64         # connections to each shard's server
  pool_wait: 10s        # wait for a free one
  timeout: 5s           # for a login or a health check, not for queries
  max_replica_lag: 30s  # a replica further behind gets no reads
  tls:                  # any of these turns it on; the server's certificate is always verified
    enabled: false
    ca_file: ""         # in place of the system's authorities
    cert_file: ""       # a client certificate
    key_file: ""
    server_name: ""     # expected in the certificate; by default the host that was dialled

# Where the topology is kept.
etcd:
  endpoints:           # such as [10.0.0.1:2379, 10.0.0.2:2379]; with none, the proxy runs its own etcd
  prefix: /switchyard  # starts every key, so that clusters can share an etcd
  user: ""
  password: ""
  password_file: ""
  password_env: ""
  tls:                 # as for backend
    enabled: false
    ca_file: ""
    cert_file: ""
    key_file: ""
    server_name: ""

limits:
  connections: 20000          # clients of one proxy
  login_time: 10s
  packet_size: 64MiB          # one command
  prepared_statements: 16382  # of one client
  cursor_size: 1GiB           # rows of one cursor
  query_memory: 256MiB        # rows that one statement holds in the proxy
  process_memory: 1GiB        # the same, for all statements together
  idle_transaction: 30m       # then it is rolled back
  drain_time: 25s             # wait for clients after SIGTERM

log:
  level: info     # debug, info, warn or error
  format: text    # or json
  slow_query: 1s  # statements that take this long are logged, without their values

trace_endpoint: ""  # the URL of an OpenTelemetry collector
pprof: false        # serve Go's profiles on the HTTP port
