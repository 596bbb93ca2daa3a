package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/vschema"
)

// shownStrays is how many misplaced rows a problem names.
const shownStrays = 5

// checkRows finds the rows that lie on another shard than the one where queries look for them.
func (v *validation) checkRows(ctx context.Context, keyspace *vschema.Keyspace, held []holding) {
	if len(keyspace.Shards) == 1 {
		return
	}
	for _, h := range held {
		for _, name := range slices.Sorted(maps.Keys(h.tables)) {
			if table := keyspace.Tables[name]; table != nil && h.tables[name].View == nil {
				if err := v.checkRowsOn(ctx, h.shard, table.WithSchema(h.tables[name].Schema)); err != nil {
					v.addf(unreachable, h.shard, "read the rows of %s: %v", name, err)
				}
			}
		}
	}
}

func (v *validation) checkRowsOn(ctx context.Context, shard *vschema.Shard, table *vschema.Table) error {
	if !slices.Contains(table.Shards(), shard) {
		filled, err := v.hasRows(ctx, shard, table.Name)
		if filled {
			v.addf(misplacedRows, table, "shard %s has rows, but the table is %s", shard.Name, placement(table))
		}
		return err
	}
	if len(table.Vindexes) == 0 || table.Vindexes[0].Column == nil || table.Vindexes[0].Vindex.Lookup != nil {
		return nil
	}
	count, examples, err := v.findStrays(ctx, shard, table)
	if count > 0 {
		v.addf(misplacedRows, table, "rows on shard %s that do not belong there: %d, such as %s", shard.Name, count, strings.Join(examples, "; "))
	}
	return err
}

// findStrays streams a shard's sharding keys, without locks and in constant memory.
func (a *Admin) findStrays(ctx context.Context, shard *vschema.Shard, table *vschema.Table) (count int, examples []string, err error) {
	conn, err := backend.DialShard(ctx, a.backend, shard)
	if err != nil {
		return 0, nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Interrupt)()
	key := table.Vindexes[0]
	if err := conn.Send(backend.Request{SQL: fmt.Appendf(nil, "SELECT %s FROM %s", lexer.QuoteName(key.Column.Name), lexer.QuoteName(table.Name))}); err != nil {
		return 0, nil, err
	}
	result, err := conn.Receive()
	if err != nil {
		return 0, nil, err
	}
	for id := []byte(nil); ; {
		row, err := result.Next()
		if row == nil {
			return count, examples, err
		}
		if id, err = key.Place(id[:0], key.Column.Value(row[0])); err == nil && table.Keyspace.ShardFor(id) == shard {
			continue
		}
		if count++; count <= shownStrays {
			home := "no shard"
			if err == nil {
				home = table.Keyspace.ShardFor(id).Name
			}
			examples = append(examples, fmt.Sprintf("%s = %s, which belongs on %s", key.Column.Name, literal(key.Column, row[0]), home))
		}
	}
}
