package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Problem is one finding of Validate.
type Problem struct {
	Kind   string `json:"kind"`
	Place  string `json:"place"`
	Detail string `json:"detail"`
}

// The kinds of problem.
const (
	unreachable   = "unreachable"
	schemaDrift   = "schema_drift"
	misplacedRows = "misplaced_rows"
)

// validation compares the topology with what the servers hold.
type validation struct {
	*Admin
	problems []Problem
}

func (v *validation) addf(kind string, place fmt.Stringer, format string, args ...any) {
	v.problems = append(v.problems, Problem{Kind: kind, Place: place.String(), Detail: fmt.Sprintf(format, args...)})
}

func (v *validation) addDrift(faults vschema.Faults) {
	for _, fault := range faults {
		v.problems = append(v.problems, Problem{Kind: schemaDrift, Place: fault.Place, Detail: fault.Cause})
	}
}

// Validate checks the named keyspaces, or all. Unless told to skip them, it reads the sharding column of every row.
func (a *Admin) Validate(ctx context.Context, keyspaces []string, skipRows bool) ([]Problem, error) {
	snapshot, err := a.load(ctx)
	if err != nil {
		return nil, err
	}
	router := a.survey(ctx, snapshot).router(snapshot)
	v := validation{Admin: a, problems: []Problem{}}
	if len(keyspaces) == 0 {
		keyspaces = slices.Sorted(maps.Keys(router.VSchema.Keyspaces))
		v.addDrift(router.CheckColumns())
	}
	for _, name := range keyspaces {
		if _, err := keyspaceIn(snapshot, name); err != nil {
			return nil, err
		}
		keyspace := router.VSchema.Keyspaces[name]
		held := v.readEach(ctx, v.checkServers(ctx, keyspace))
		v.checkTables(keyspace, held)
		if !skipRows {
			v.checkRows(ctx, keyspace, held)
		}
	}
	return v.problems, ctx.Err()
}

// checkServers returns the shards whose primaries answer.
func (v *validation) checkServers(ctx context.Context, keyspace *vschema.Keyspace) (reachable []*vschema.Shard) {
	type visit struct {
		shard   *vschema.Shard
		address string
		err     error
	}
	var visits []*visit
	var group sync.WaitGroup
	for _, shard := range keyspace.Shards {
		for _, address := range serversOf(shard) {
			next := &visit{shard: shard, address: address}
			visits = append(visits, next)
			group.Go(func() { next.err = v.reach(ctx, address, shard.Database) })
		}
	}
	group.Wait()
	for _, visit := range visits {
		if visit.err != nil {
			v.addf(unreachable, visit.shard, "%s: %v", visit.address, visit.err)
		} else if visit.address == visit.shard.Primary {
			reachable = append(reachable, visit.shard)
		}
	}
	return reachable
}

func (a *Admin) reach(ctx context.Context, address, database string) error {
	_, err := a.shards.Query(ctx, address, "SHOW CREATE DATABASE "+lexer.QuoteName(database))
	return err
}

// holding is the tables and views of one shard.
type holding struct {
	shard  *vschema.Shard
	tables map[string]vschema.Found
}

// readEach reads the definitions on every shard, where a survey takes each table's from one.
func (v *validation) readEach(ctx context.Context, shards []*vschema.Shard) (held []holding) {
	apart := &vschema.VSchema{Keyspaces: map[string]*vschema.Keyspace{}}
	for _, shard := range shards {
		apart.Keyspaces[shard.Name] = &vschema.Keyspace{Name: shard.Keyspace, Shards: []*vschema.Shard{shard}}
	}
	contents := v.shards.ReadAll(ctx, apart)
	for _, shard := range shards {
		if err := contents[shard.Name].Err; err != nil {
			v.addf(unreachable, shard, "%v", err)
		} else {
			held = append(held, holding{shard, contents[shard.Name].Tables})
		}
	}
	return held
}
