package schema

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Contents is what a keyspace's shards hold.
type Contents struct {
	Tables map[string]vschema.Found
	// Err says which servers could not be read. Their part is as it was last seen.
	Err error
	// Unseen says that some shard has never been read.
	Unseen bool

	listings map[location]listing
}

type location struct {
	server, database string
}

func locationOf(shard *vschema.Shard) location { return location{shard.Primary, shard.Database} }

// listing maps the tables and views of one shard to their estimated rows.
type listing map[string]int64

// Has reports whether the shard was seen to have the table.
func (c *Contents) Has(shard *vschema.Shard, table string) bool {
	_, found := c.listings[locationOf(shard)][table]
	return found
}

// ReadAll reads every keyspace.
func (r *Reader) ReadAll(ctx context.Context, schema *vschema.VSchema) map[string]*Contents {
	previous := map[string]*Contents{}
	for name := range schema.Keyspaces {
		previous[name] = &Contents{}
	}
	return r.reread(ctx, schema, previous)
}

// reread reads the keyspaces that previous names.
func (r *Reader) reread(ctx context.Context, schema *vschema.VSchema, previous map[string]*Contents) map[string]*Contents {
	names := slices.Collect(maps.Keys(previous))
	results := make([]*Contents, len(names))
	var group errgroup.Group
	group.SetLimit(parallelReads)
	for i, name := range names {
		group.Go(func() error {
			read := keyspaceRead{Reader: r, schema: schema, keyspace: schema.Keyspaces[name], previous: previous[name]}
			results[i] = read.run(ctx)
			return nil
		})
	}
	_ = group.Wait() // failures are in the results
	all := map[string]*Contents{}
	for i, name := range names {
		all[name] = results[i]
	}
	return all
}

// keyspaceRead lists the tables of all shards, but reads each table's definition from only one,
// which keeps it quick however many shards there are.
type keyspaceRead struct {
	*Reader
	schema   *vschema.VSchema
	keyspace *vschema.Keyspace
	previous *Contents

	mu       sync.Mutex
	listings map[location]listing
	failures map[string]error // by server
}

func (k *keyspaceRead) run(ctx context.Context) *Contents {
	k.listShards(ctx)
	holders := map[string][]*vschema.Shard{}
	for _, shard := range k.keyspace.Shards {
		for name := range k.listings[locationOf(shard)] {
			holders[name] = append(holders[name], shard)
		}
	}
	tables := map[string]vschema.Found{}
	for _, shard := range k.keyspace.Shards {
		k.define(ctx, shard, holders, tables)
	}
	for name, shards := range holders {
		if _, defined := tables[name]; !defined && k.failures[shards[0].Primary] != nil {
			if old, known := k.previous.Tables[name]; known {
				tables[name] = old
			}
		}
	}
	var failures []error
	for _, address := range slices.Sorted(maps.Keys(k.failures)) {
		failures = append(failures, k.failures[address])
	}
	unseen := slices.ContainsFunc(k.keyspace.Shards, func(shard *vschema.Shard) bool {
		_, listed := k.listings[locationOf(shard)]
		return !listed
	})
	return &Contents{Tables: tables, Err: errors.Join(failures...), Unseen: unseen, listings: k.listings}
}

func (k *keyspaceRead) listShards(ctx context.Context) {
	k.listings, k.failures = map[location]listing{}, map[string]error{}
	byServer := map[string][]location{}
	for _, shard := range k.keyspace.Shards {
		at := locationOf(shard)
		byServer[at.server] = append(byServer[at.server], at)
		if old, known := k.previous.listings[at]; known {
			k.listings[at] = old
		}
	}
	var group sync.WaitGroup
	for address, locations := range byServer {
		group.Go(func() {
			listings, err := k.list(ctx, address, locations)
			k.mu.Lock()
			defer k.mu.Unlock()
			maps.Copy(k.listings, listings)
			if err != nil {
				k.failures[address] = err
			}
		})
	}
	group.Wait()
}

func (r *Reader) list(ctx context.Context, address string, locations []location) (map[location]listing, error) {
	listings := map[location]listing{}
	var selects []string
	for i, at := range locations {
		listings[at] = listing{}
		selects = append(selects, fmt.Sprintf(
			"SELECT %d, table_name, table_rows FROM information_schema.tables WHERE table_schema = %s", i, lexer.QuoteString(at.database, 0)))
	}
	result, err := r.Query(ctx, address, strings.Join(selects, " UNION ALL "))
	if err != nil {
		return nil, err
	}
	for _, row := range result.Rows {
		if name := string(row[1]); !strings.HasPrefix(name, vschema.InternalPrefix) {
			listings[locations[number(row[0])]][name] = number(row[2])
		}
	}
	return listings, nil
}

// define reads a shard's definitions, if it has a table that no earlier shard gave.
func (k *keyspaceRead) define(ctx context.Context, shard *vschema.Shard, holders map[string][]*vschema.Shard, tables map[string]vschema.Found) {
	var wanted []string
	for name := range k.listings[locationOf(shard)] {
		if _, defined := tables[name]; !defined {
			wanted = append(wanted, name)
		}
	}
	if len(wanted) == 0 || k.failures[shard.Primary] != nil {
		return
	}
	var definitions map[string]vschema.Found
	err := k.with(ctx, shard.Primary, func(conn *backend.Conn) (err error) {
		definitions, err = readDatabase(conn, shard.Database)
		return err
	})
	if err != nil {
		k.failures[shard.Primary] = err
		return
	}
	for _, name := range wanted {
		found, exists := definitions[name]
		if !exists {
			continue
		}
		if found.View != nil {
			found.View.SQL = LogicalNames(found.View.SQL, shard.Primary, k.schema)
		}
		// With a single shard in sight, a table on it may just as well be on all the others.
		if len(holders[name]) == 1 && len(k.listings) >= min(2, len(k.keyspace.Shards)) {
			found.OnlyOn = shard.Name
		}
		k.estimate(name, found.Schema, shard, holders[name])
		tables[name] = found
	}
}

// estimate scales one shard's figures up to the keyspace.
func (k *keyspaceRead) estimate(name string, table *vschema.TableSchema, from *vschema.Shard, holders []*vschema.Shard) {
	if declared := k.keyspace.Tables[name]; declared != nil && declared.Kind == vschema.Reference {
		holders = []*vschema.Shard{from}
	}
	for _, shard := range holders {
		table.Rows += k.listings[locationOf(shard)][name]
	}
	localRows := k.listings[locationOf(from)][name]
	for i, key := range table.Keys {
		// A column with few values has the same few on every shard.
		const fewRowsPerValue = 20
		if localRows > 0 && key.Distinct*fewRowsPerValue >= localRows {
			table.Keys[i].Distinct = int64(float64(key.Distinct) * float64(table.Rows) / float64(localRows))
		}
	}
	if old := k.previous.Tables[name].Schema; old != nil {
		table.Rows = steady(old.Rows, table.Rows)
		for i := range min(len(old.Keys), len(table.Keys)) {
			table.Keys[i].Distinct = steady(old.Keys[i].Distinct, table.Keys[i].Distinct)
		}
	}
}

// steady keeps an estimate until it is far off, because each change costs all cached plans.
func steady(old, current int64) int64 {
	const noise = 20
	if current > 2*old+noise || old > 2*current+noise {
		return current
	}
	return old
}
