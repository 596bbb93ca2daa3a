# For the proxies of docker-compose.yml, and for yardctl on the host.
etcd: {endpoints: ["127.0.0.1:12379"]}
users: [{name: demo, password: demo}]
backend: {user: root, password: sample}
