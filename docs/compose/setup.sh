#!/bin/sh
# Applies the sample in the folder $1 to the cluster of docker-compose.yml, unless it has rules already.
set -eu
here=$(dirname "$0") sample=$1
export SWITCHYARD_CONFIG="$here/switchyard.yaml"

rules=$(yardctl GetRoutingRules)
case $rules in *from_table*) exit 0 ;; esac

for keyspace in store sales; do
	yardctl ApplyKeyspace --keyspace-file "$here/$keyspace.keyspace.yaml" "$keyspace"
	yardctl ApplyVSchema --vschema-file "$sample/$keyspace.vschema.yaml" "$keyspace"
done
MYSQL_PWD=demo mysql --no-defaults --host=127.0.0.1 --port=15306 --user=demo --get-server-public-key <"$sample/sample.sql"
yardctl Materialize --workflow by_seller --target-keyspace sales create --source-keyspace store --wait \
	--table-settings '[{"target_table": "seller_orders", "source_expression": "select * from orders"}]'
yardctl ApplyRoutingRules --rules-file "$sample/rules.yaml"
