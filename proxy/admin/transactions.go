package admin

import (
	"context"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/vschema"
)

// GetUnresolvedTransactions lists the cluster's prepared XA branches. If some servers do not
// answer, it returns what the others said along with the error.
func (a *Admin) GetUnresolvedTransactions(ctx context.Context) ([]txn.Doubt, error) {
	snapshot, err := a.store.Load(ctx)
	if err != nil {
		return nil, err
	}
	router, err := snapshot.Router(nil)
	if err != nil {
		return nil, err
	}
	cluster, err := a.store.ClusterID(ctx)
	if err != nil {
		return nil, err
	}
	pools := backend.NewPools(a.backend)
	defer pools.Close()
	return txn.New(txn.Config{Cluster: cluster, Pools: pools, VSchema: func() *vschema.VSchema { return router.VSchema }}).InDoubt(ctx)
}
