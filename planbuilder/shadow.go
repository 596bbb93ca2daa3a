package planbuilder

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/planbuilder/syntax"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Shadow plans a stand-in for a statement, to be prepared but never run. It
// shows MySQL the statement as a whole, for its errors and its result's columns.
func Shadow(request Request) (*plan.Plan, error) {
	b, err := newBuilder(request)
	if err != nil {
		return nil, err
	}
	b.plan.Root, err = b.planShadow()
	return b.finished(), err
}

func (b *builder) planShadow() (plan.Node, error) {
	if b.Shard != "" && !slices.ContainsFunc(b.outline.Tables, b.isSystem) {
		return b.planForShard()
	}
	q := b.boundSelect()
	if statement, ok := b.tree.Statement.(sqlparser.TableStatement); ok {
		if next, isNext := nextValues(statement); isNext {
			return b.planNextValues(next)
		}
	}
	if q == nil {
		mentions, err := b.outlinedTables()
		if err != nil {
			return nil, err
		}
		return b.shadowOfText(mentions)
	}
	tables := slices.DeleteFunc(slices.Clone(b.sources), func(s *source) bool { return s.table == nil })
	mentions := mapped(tables, func(s *source) *mention { return s.table })
	if !b.rewritten && (!b.repeats || inOneKeyspace(mentions)) {
		return b.shadowOfText(mentions)
	}
	// A temporary table can be named only once in a statement, so each source gets its own.
	finish := &plan.Finish{Keyspace: b.anyShard().Keyspace}
	for i, m := range mentions {
		finish.Inputs = append(finish.Inputs, shadowInput(i, m.schema, anyColumn))
	}
	e := emitter{builder: b, shadow: true, tableName: func(s *source) string { return finish.Inputs[slices.Index(tables, s)].Table }}
	finish.Query = e.query(q)
	return finish, nil
}

func anyColumn(*vschema.Column) bool { return true }

// boundSelect returns nil for anything but a SELECT that binds.
func (b *builder) boundSelect() *query {
	var err error
	if b.tree, err = b.outline.Parse(); err != nil {
		return nil
	}
	statement, ok := b.tree.Statement.(sqlparser.TableStatement)
	if !ok {
		return nil
	}
	q, err := b.bindQuery(statement, &scope{})
	if err != nil {
		return nil
	}
	if first := q.first().block; first != nil {
		first.outermost = true
	}
	return q
}

func inOneKeyspace(mentions []*mention) bool {
	return !slices.ContainsFunc(mentions, func(m *mention) bool {
		return m.isSystem() || m.home().View != nil && m.home().View.Stored || m.home().Keyspace != mentions[0].home().Keyspace ||
			m.home().Shards()[0] != m.home().Keyspace.Shards[0]
	})
}

// shadowOfText needs no temporary tables where one shard has all the real ones.
func (b *builder) shadowOfText(mentions []*mention) (plan.Node, error) {
	for _, m := range mentions {
		if !m.isSystem() {
			b.noteRead(m, m.home())
		}
	}
	if route := b.relayToOneShard(mentions); route != nil {
		return route, nil
	}
	hidden := slices.ContainsFunc(mentions, func(m *mention) bool { return m.hiddenBy(b.outline.DefinesCTE) })
	if inOneKeyspace(mentions) && !hidden {
		route := &plan.Route{Routing: routingOf(mentions[0].home()), Query: b.outline.Rewrite(homeNames(mentions)), Renames: map[string]string{}}
		for _, m := range mentions {
			if route.Renames[m.home().Name] = m.ref.Name; len(m.home().Shards()) == 1 {
				route.Routing = routingOf(m.home())
			}
		}
		return route, nil
	}
	return b.shadowOf(mentions, anyColumn)
}

// shadowOf returns the client's text over an empty temporary table for each mention.
func (b *builder) shadowOf(mentions []*mention, wanted func(*vschema.Column) bool) (*plan.Finish, error) {
	finish := &plan.Finish{Keyspace: b.anyShard().Keyspace}
	physical := map[*syntax.TableRef]string{}
	for i, m := range mentions {
		if m.schema == nil {
			return nil, mysql.NewDefaultError(mysql.ER_NO_SUCH_TABLE, m.home().Keyspace.Name, m.ref.Name)
		}
		finish.Inputs = append(finish.Inputs, shadowInput(i, m.schema, wanted))
		physical[m.ref] = finish.Inputs[i].Table
	}
	finish.Query = b.outline.RewriteForShadows(physical)
	return finish, nil
}

func shadowInput(index int, schema *vschema.TableSchema, wanted func(*vschema.Column) bool) *plan.Input {
	input := &plan.Input{Table: vschema.InternalPrefix + "input_" + strconv.Itoa(index+1), Verbatim: true}
	for _, c := range schema.Columns {
		if wanted(c) {
			input.Columns = append(input.Columns, plan.InputColumn{Name: c.Name, Declared: c})
		}
	}
	for _, k := range schema.Keys {
		cells := mapped(k.Columns, func(name string) int {
			return slices.IndexFunc(input.Columns, func(c plan.InputColumn) bool { return strings.EqualFold(c.Name, name) })
		})
		if k.Unique && !k.Partial && !slices.Contains(cells, -1) {
			input.Unique = append(input.Unique, cells)
		}
	}
	return input
}
