package demo

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/switchyard-sql/switchyard/proxy/admin"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/config"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
	"github.com/switchyard-sql/switchyard/topo/sandbox/sample"
)

// loadSample uses a proxy on a port of its own, so that no client sees the shop half built.
func loadSample(ctx context.Context, settings config.Config, server *sandbox.MySQL) (err error) {
	if settings.Listen, err = sandbox.FreeAddr(); err != nil {
		return err
	}
	return whileServing(ctx, settings, func(ctx context.Context) error {
		store, err := topo.Open(topo.Options{DataDir: string(settings.DataDir), Prefix: settings.Etcd.Prefix})
		if err != nil {
			return err
		}
		defer store.Close()
		cluster := admin.New(store, backend.Config{User: settings.Backend.User, Password: settings.Backend.Password}, io.Discard)
		defer cluster.Close()

		for _, keyspace := range sample.Keyspaces {
			if _, err := cluster.ApplyKeyspace(ctx, keyspace.Name, layout(keyspace.Name, server.Addr), admin.Options{}); err != nil {
				return err
			}
			if _, err := cluster.ApplyVSchema(ctx, keyspace.Name, keyspace.VSchema, admin.Options{}); err != nil {
				return err
			}
		}
		client := sandbox.Login{Addr: settings.Listen, User: user, Password: password}
		if err := client.Exec(ctx, "", sample.SQL); err != nil {
			return err
		}
		if server.MariaDB { // Workflows cannot read its binlog.
			err = client.Exec(ctx, "", "insert ignore into sales.seller_orders select * from store.orders")
		} else {
			err = keepCopyCurrent(ctx, cluster)
		}
		if err != nil {
			return err
		}
		_, err = admin.RoutingRules.Apply(ctx, cluster, sample.Rules, admin.Options{})
		return err
	})
}

// keepCopyCurrent starts the workflow, unless an interrupted run has.
func keepCopyCurrent(ctx context.Context, cluster *admin.Admin) error {
	name := admin.WorkflowName{Kind: topo.Materialize, Keyspace: "sales", Name: "by_seller"}
	existing, err := cluster.GetWorkflows(ctx)
	if err == nil && len(existing) == 0 {
		copies := []admin.TableSetting{{TargetTable: "seller_orders", SourceExpression: "select * from orders"}}
		err = cluster.CreateMaterialize(ctx, name, "store", copies, false)
	}
	if err != nil {
		return err
	}
	return cluster.AwaitWorkflow(ctx, name)
}

// layout puts all of a keyspace's shards on one server.
func layout(keyspace, server string) []byte {
	shards := make([]string, len(sample.Shards))
	for i, shard := range sample.Shards {
		shards[i] = fmt.Sprintf(`%q: {"primary": %q, "database": "%s_%d"}`, shard, server, keyspace, i)
	}
	return []byte(`{"shards": {` + strings.Join(shards, ", ") + `}}`)
}
