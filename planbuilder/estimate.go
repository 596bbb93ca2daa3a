package planbuilder

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/vschema"
)

// Estimates only order the work. A bad one costs time, never the answer.
const (
	unknownRows = 1000
	// The shares of rows that a filter is taken to keep.
	equalShare, rangeShare, otherShare = 0.1, 0.3, 0.6
)

func sourceRows(s *source) float64 {
	if s.derived != nil {
		rows := 1.0
		for _, blk := range s.derived.arms() {
			for _, inner := range blk.sources {
				rows = max(rows, sourceRows(inner))
			}
		}
		return rows
	}
	if s.table == nil || s.table.schema.Rows <= 0 {
		return unknownRows
	}
	return float64(s.table.schema.Rows)
}

func tableRows(r *route) float64 {
	var rows float64
	for _, s := range r.sources {
		rows += sourceRows(s)
	}
	return rows
}

// estimate guesses a route's rows, taking its joins to follow foreign keys.
func (b *builder) estimate(r *route) float64 {
	rows := 1.0
	for _, s := range r.sources {
		rows = max(rows, sourceRows(s))
	}
	for _, p := range r.where {
		if len(p.sources) == 1 || len(p.subqueries) > 0 {
			rows *= b.share(p.expr)
		}
	}
	if r.best().singleShard() && r.best().Vindex != nil {
		rows /= float64(len(r.best().Keyspace.Shards))
	}
	return max(rows, 1)
}

func (b *builder) share(term sqlparser.Expr) float64 {
	if filter, ok := b.valueFilter(term); ok {
		share := equalShare
		if distinct, known := distinctValues(filter.column); known {
			share = 1 / distinct
		}
		if filter.list {
			share *= 3
		}
		return min(share, 1)
	}
	switch n := term.(type) {
	case *sqlparser.BetweenExpr:
		return rangeShare * rangeShare
	case *sqlparser.OrExpr:
		return min(b.share(n.Left)+b.share(n.Right), 1)
	case *sqlparser.AndExpr:
		return b.share(n.Left) * b.share(n.Right)
	case *sqlparser.ComparisonExpr:
		switch n.Operator {
		case sqlparser.EqualOp, sqlparser.InOp, sqlparser.LikeOp:
			return equalShare
		case sqlparser.LessThanOp, sqlparser.LessEqualOp, sqlparser.GreaterThanOp, sqlparser.GreaterEqualOp:
			return rangeShare
		default:
		}
	}
	return otherShare
}

// distinctValues falls back on the table's rows where no index has counted them.
func distinctValues(c *column) (n float64, known bool) {
	if c.source.table != nil {
		schema := c.source.table.schema
		if hasUniqueKey(schema, []string{c.name}) {
			return sourceRows(c.source), true
		}
		for _, k := range schema.Keys {
			if k.Distinct > 0 && len(k.Columns) > 0 && strings.EqualFold(k.Columns[0], c.name) {
				return float64(k.Distinct), true
			}
		}
	}
	return sourceRows(c.source), false
}

// hasUniqueKey reports whether the columns include a whole unique key.
func hasUniqueKey(schema *vschema.TableSchema, columns []string) bool {
	return slices.ContainsFunc(schema.Keys, func(k vschema.Key) bool {
		return k.Unique && !k.Partial && !slices.ContainsFunc(k.Columns, func(name string) bool {
			return !slices.ContainsFunc(columns, func(have string) bool { return strings.EqualFold(have, name) })
		})
	})
}

// callCost is what it costs to ask a route's shards at all, in rows.
func callCost(r *route) float64 {
	const rowsPerCall = 20
	if r == nil || r.best().singleShard() {
		return rowsPerCall
	}
	return rowsPerCall * float64(len(r.best().Keyspace.Shards))
}
