package planbuilder

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/planbuilder/syntax"
	"github.com/switchyard-sql/switchyard/vschema"
)

// unreadError wraps the syntax error of a statement that the parser rejects, and that MySQL may yet accept.
type unreadError struct{ syntaxError error }

func (e *unreadError) Error() string { return e.syntaxError.Error() }

// planUnread plans a statement that could not be parsed or bound, from its outline
// alone. It is relayed if its tables are all on one shard. Any other SELECT
// runs unchanged on copies of its whole tables, if MySQL has no objection to it.
func (b *builder) planUnread(cause error) (plan.Node, error) {
	b.plan = plan.Plan{CallsStored: true} // for all we know
	mentions, err := b.outlinedTables()
	if err != nil {
		return nil, err
	}
	if route := b.relayToOneShard(mentions); route != nil {
		return b.relayed(route), b.noteUnreadWrites(mentions)
	}
	for _, m := range mentions {
		if !m.isSystem() && m.schema == nil && m.home().View == nil {
			b.plan.Reads = append(b.plan.Reads, m.home()) // so that the engine looks for it on the shards again
			return &plan.Refusal{Err: mysql.NewDefaultError(mysql.ER_NO_SUCH_TABLE, m.keyspace, m.ref.Name)}, nil
		}
	}
	if !b.outline.Writes && !b.outline.Locks && !slices.ContainsFunc(mentions, func(m *mention) bool { return m.inlined != nil }) {
		return b.finishOnWholeTables(mentions)
	}
	// MySQL's own error, if it has one, says more than ours.
	b.plan.NeedsCheck = true
	if unread, ok := errors.AsType[*unreadError](cause); ok {
		cause = errors.New("this syntax: " + unread.Error())
	}
	return &plan.Refusal{Err: unsupported("this statement on several shards, because of %v", cause)}, nil
}

// outlinedTables resolves every table name in the text.
func (b *builder) outlinedTables() ([]*mention, error) {
	if err := b.checkQualifiers(); err != nil {
		return nil, err
	}
	var mentions []*mention
	for _, ref := range b.outline.Tables {
		if ref.Role == syntax.DeleteTarget {
			continue
		}
		m, err := b.mention(ref, nil)
		switch {
		case ref.MaybeCTE && (err != nil || m.schema == nil && m.inlined == nil):
		case err != nil:
			return nil, err
		case ref.MaybeCTE && (len(m.targets) == 0 || m.home().Name != ref.Name || len(m.home().Shards()) > 1):
			return nil, unsupported("a CTE named like the table %s in a statement that it cannot parse", ref.Name)
		default:
			mentions = append(mentions, m)
		}
	}
	return mentions, nil
}

func homeNames(mentions []*mention) map[*syntax.TableRef]string {
	physical := map[*syntax.TableRef]string{}
	for _, m := range mentions {
		physical[m.ref] = m.home().Name
	}
	return physical
}

func (b *builder) relayToOneShard(mentions []*mention) *plan.Route {
	route := &plan.Route{Routing: b.anyShard(), Renames: map[string]string{}}
	for i, m := range mentions {
		if m.isSystem() || m.inlined != nil || m.hiddenBy(b.outline.DefinesCTE) ||
			len(m.home().Shards()) > 1 || i > 0 && m.home().Shards()[0] != route.Shard {
			return nil
		}
		route.Routing, route.Renames[m.home().Name] = routingOf(m.home()), m.ref.Name
	}
	for _, m := range mentions {
		b.noteRead(m, m.home())
	}
	route.Query = b.outline.Rewrite(homeNames(mentions))
	return route
}

// noteUnreadWrites takes a write that was not understood to write all its tables.
func (b *builder) noteUnreadWrites(mentions []*mention) error {
	if !b.outline.Writes {
		return nil
	}
	for _, m := range mentions {
		if m.home().AutoIncrement != nil && b.Bindings.Statement.Verb != "delete" {
			return unsupported("this spelling of a write to %s, whose ids come from a sequence", m.ref.Name)
		}
		b.noteWrite(m)
	}
	return nil
}

func (b *builder) finishOnWholeTables(mentions []*mention) (plan.Node, error) {
	named := map[string]bool{}
	for name := range b.outline.Names {
		named[strings.ToLower(name)] = true
	}
	everything := b.outline.HasStar() || named["natural"]
	finish, err := b.shadowOf(mentions, func(c *vschema.Column) bool { return everything || named[strings.ToLower(c.Name)] })
	if err != nil {
		return nil, err
	}
	finish.NeedsBinary, finish.Relaxed, b.plan.NeedsCheck = true, true, true
	for i, m := range mentions {
		input := finish.Inputs[i]
		input.Unique = nil
		if m.isSystem() {
			input.System = &plan.System{Table: strings.ToLower(m.ref.Name)}
			for _, c := range input.Columns {
				input.System.Cells = append(input.System.Cells, slices.Index(m.schema.Columns, c.Declared))
			}
			continue
		}
		cells := mapped(input.Columns, func(c plan.InputColumn) plan.Template { return plan.Exactly(name(c.Name), c.Declared) })
		if len(cells) == 0 {
			cells = append(cells, plan.Text("1"))
		}
		input.Route = &plan.Route{Routing: routingOf(m.home()), Query: listed("select ", ", ", cells).Join(sql(" from %", name(m.home().Name)))}
		b.noteRead(m, m.home())
	}
	finish.ReadOnly = true
	return finish, nil
}

// planForShard relays a statement to the one shard that the connection is aimed at.
func (b *builder) planForShard() (plan.Node, error) {
	keyspace := b.Router.VSchema.Keyspaces[b.Keyspace]
	if keyspace == nil || keyspace.Shard(b.Shard) == nil {
		return nil, mysql.NewDefaultError(mysql.ER_BAD_DB_ERROR, b.Keyspace+":"+b.Shard)
	}
	if err := b.checkQualifiers(); err != nil {
		return nil, err
	}
	for _, ref := range b.outline.Tables {
		switch table := keyspace.Tables[ref.Name]; {
		case ref.Keyspace != "" && ref.Keyspace != keyspace.Name:
			return nil, unsupported("tables of %s on a connection that is aimed at a shard of %s", ref.Keyspace, keyspace.Name)
		case strings.HasPrefix(ref.Name, vschema.InternalPrefix):
			return nil, mysql.NewDefaultError(mysql.ER_NO_SUCH_TABLE, keyspace.Name, ref.Name)
		case table == nil:
			b.plan.Reads = append(b.plan.Reads, keyspace.Undeclared(ref.Name))
		default:
			b.plan.Reads = append(b.plan.Reads, table)
		}
	}
	if b.plan.CallsStored = true; b.outline.Writes { // The statement is not read, so it may call anything.
		b.plan.Writes = b.plan.Reads
	}
	return b.relayed(&plan.Route{Routing: b.routingTo(keyspace.Shard(b.Shard)), Query: b.outline.Rewrite(nil)}), nil
}

func (b *builder) relayed(route *plan.Route) plan.Node {
	if b.outline.Writes {
		return &plan.Write{Route: route}
	}
	return route
}
