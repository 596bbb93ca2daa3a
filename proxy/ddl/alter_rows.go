package ddl

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/vschema"
)

// alteration is what an ALTER TABLE makes of a table.
type alteration struct {
	before, after *vschema.Table
	clauses       []clause
}

// checkRows refuses an alteration that would misplace the table's rows or give two of them one id.
func (r *request) checkRows(ctx context.Context, a alteration) error {
	table := a.before
	if why := a.needsEmptyTable(strings.Contains(r.session.Variable("sql_mode"), "STRICT_")); why != "" {
		if filled, err := r.hasRows(ctx, table, "TRUE"); err != nil || !filled {
			return err
		}
		return unsupported("This ALTER TABLE needs %s to be empty, because %s; copy the rows into a new table instead", table, why)
	}
	if column := a.newlyCounted(); column != nil {
		if found, err := r.hasRows(ctx, table, "COALESCE("+lexer.QuoteName(column.Name)+", 0) = 0"); err != nil || !found {
			return err
		}
		return unsupported("Each shard would number its own rows of %s where %s is 0 or NULL; give those rows an id first", table, column.Name)
	}
	return nil
}

func (r *request) hasRows(ctx context.Context, table *vschema.Table, condition string) (bool, error) {
	for _, answer := range r.send(ctx, table.Shards(), everywhere("SELECT 1 FROM "+quoted(table)+" WHERE "+condition+" LIMIT 1")) {
		if answer.err != nil || len(answer.rows.Rows) > 0 {
			return answer.err == nil, answer.err
		}
	}
	return false, nil
}

// needsEmptyTable says why, or is "".
func (a alteration) needsEmptyTable(strict bool) string {
	if auto := a.after.AutoIncrement; auto != nil && a.origin(auto.Column) == nil {
		return "each shard would number its own rows from 1"
	}
	for _, cv := range a.before.Vindexes {
		for _, name := range cv.Columns {
			old := a.before.Schema.Column(name)
			if old != nil && (a.origin(name) != old || !keepsValues(old, a.after.Schema.Column(name), strict)) {
				return fmt.Sprintf("column %s would no longer map to the shards that hold its rows", name)
			}
		}
	}
	if column := a.newlyCounted(); column != nil && len(newProblems(a.before, a.after, unenforcedWithoutIDs)) > 0 {
		return fmt.Sprintf("two shards may hold the same value of %s, and its application_guarantees in the VSchema do not rule that out", column.Name)
	}
	return ""
}

// unenforcedWithoutIDs includes the keys that hold only where the proxy has generated or checked each id.
func unenforcedWithoutIDs(table *vschema.Table) []string {
	plain := *table
	plain.AutoIncrement = nil
	return plain.Unenforced()
}

// newlyCounted returns the existing column that gains AUTO_INCREMENT, or nil.
func (a alteration) newlyCounted() *vschema.Column {
	for _, column := range a.after.Schema.Columns {
		if old := a.origin(column.Name); column.AutoIncrement && old != nil && !old.AutoIncrement {
			return old
		}
	}
	return nil
}

// origin returns the old column whose values a column of the altered table takes, or nil for a new one.
func (a alteration) origin(name string) *vschema.Column {
	origin := a.before.Schema.Column(name)
	for _, c := range a.clauses {
		switch from, to := c.movedColumn(); {
		case strings.EqualFold(to, name):
			return a.before.Schema.Column(from)
		case strings.EqualFold(from, name):
			origin = nil
		}
	}
	return origin
}

// keepsValues reports whether each value maps as before. Strict mode fails where it would have to cut one.
func keepsValues(old, changed *vschema.Column, strict bool) bool {
	if changed == nil || old.Class != changed.Class || old.Collation != changed.Collation || old.Scale != changed.Scale {
		return false
	}
	if old.Type == changed.Type {
		return strict || !old.Nullable || changed.Nullable
	}
	resizes := func(kind string) bool {
		return strings.HasPrefix(old.Type, kind) && strings.HasPrefix(changed.Type, kind)
	}
	return strict && (old.Class == vschema.ClassInt || resizes("decimal") || resizes("var") || resizes("char") || resizes("enum") && keepsLabels(old, changed))
}

// keepsLabels goes by bytes, since MySQL would quietly turn an ENUM's 'a' into a new label 'A'.
func keepsLabels(old, changed *vschema.Column) bool {
	labels := func(column *vschema.Column) []string {
		return strings.Split(strings.TrimSuffix(strings.TrimPrefix(column.Type, "enum('"), "')"), "','")
	}
	kept := labels(changed)
	return !slices.ContainsFunc(labels(old), func(label string) bool { return !slices.Contains(kept, label) })
}
