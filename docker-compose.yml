# A sample cluster: etcd, two MySQL servers with two shards each, and two proxies.
#
#   docker compose up --detach --build && docker compose wait setup
#   mysql -h 127.0.0.1 -P 15306 -u demo -pdemo store
#
# All services share etcd's network, so an address stored in the topology works
# from the host too: yardctl and `make test-compose` can reach the shards.
name: switchyard

x-mysql: &mysql
  image: mysql:8.4
  network_mode: service:etcd
  environment:
    MYSQL_ROOT_PASSWORD: sample

x-proxy: &proxy
  build: {context: ., target: proxy}
  network_mode: service:etcd
  volumes:
    - ./docs/compose:/etc/switchyard:ro
  depends_on:
    etcd: {condition: service_healthy}
    mysql-a: {condition: service_healthy}
    mysql-b: {condition: service_healthy}

x-check: &check
  interval: 2s
  timeout: 5s
  retries: 90

services:
  etcd:
    image: quay.io/coreos/etcd:v3.5.21
    command:
      - etcd
      - --data-dir=/var/lib/etcd
      - --listen-client-urls=http://0.0.0.0:12379
      - --advertise-client-urls=http://127.0.0.1:12379
    volumes:
      - etcd:/var/lib/etcd
    healthcheck:
      <<: *check
      test: [CMD, etcdctl, "--endpoints=127.0.0.1:12379", endpoint, health]
    ports:
      - 127.0.0.1:12379:12379 # etcd
      - 127.0.0.1:13306:13306 # mysql-a
      - 127.0.0.1:13307:13307 # mysql-b
      - 127.0.0.1:15306:15306 # proxy-a
      - 127.0.0.1:15307:15307 # proxy-b

  mysql-a:
    <<: *mysql
    command: [--port=13306, --server-id=1, --mysqlx=0, --gtid-mode=on, --enforce-gtid-consistency=on]
    volumes:
      - mysql-a:/var/lib/mysql
    healthcheck:
      <<: *check
      test: [CMD, mysql, --host=127.0.0.1, --port=13306, --user=root, --password=sample, --execute=do 0]

  mysql-b:
    <<: *mysql
    command: [--port=13307, --server-id=2, --mysqlx=0, --gtid-mode=on, --enforce-gtid-consistency=on]
    volumes:
      - mysql-b:/var/lib/mysql
    healthcheck:
      <<: *check
      test: [CMD, mysql, --host=127.0.0.1, --port=13307, --user=root, --password=sample, --execute=do 0]

  proxy-a:
    <<: *proxy
    environment:
      SWITCHYARD_LISTEN: 0.0.0.0:15306
      SWITCHYARD_HTTP: 127.0.0.1:15000
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:15000/readyz"]

  proxy-b:
    <<: *proxy
    environment:
      SWITCHYARD_LISTEN: 0.0.0.0:15307
      SWITCHYARD_HTTP: 127.0.0.1:15001
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:15001/readyz"]

  # Applies the sample topology, loads its rows, and exits.
  setup:
    build: {context: ., target: tools}
    network_mode: service:etcd
    command: [sh, /etc/switchyard/setup.sh, /sample]
    volumes:
      - ./docs/compose:/etc/switchyard:ro
      - ./topo/sandbox/sample:/sample:ro
    depends_on:
      proxy-a: {condition: service_healthy}
      proxy-b: {condition: service_healthy}

volumes:
  etcd:
  mysql-a:
  mysql-b:
