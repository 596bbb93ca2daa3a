// Package planbuilder turns a statement into a plan. It does no I/O.
//
// A statement passes these stages, each in the files named after it:
//
//   - syntax: the text is outlined and parsed, its literals left as slots.
//   - bind: every name gets its meaning, with no knowledge of targets. A FROM
//     clause becomes a join in normal form.
//   - imply: predicates that follow from the written ones are added.
//   - option, narrow: each table starts a route with one routeOption per target,
//     and each predicate narrows the options that it can.
//   - merge, layout: joins, subqueries and unions become one route where some pair
//     of options allows. Options that cannot take a construct are pruned.
//   - wireup: each route takes its cheapest option, and names are substituted.
//
// What is left above the routes decides the way to answer. With nothing left,
// the client's own text is relayed. Order, limits, simple aggregates and key
// joins stream through the proxy (stream, aggregate, join). All else is
// finished in MySQL on reduced inputs (finish, reduce, partial).
package planbuilder

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/planbuilder/syntax"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Request is all that a plan depends on.
type Request struct {
	Router *routing.Router
	// Bindings hold the statement. What the planner reads of its values becomes the plan's guards.
	Bindings *plan.Bindings
	Keyspace string
	Tablet   vschema.TabletType
	// Shard aims the statement at one shard of Keyspace, past all rules.
	Shard string
	// HomeOnly keeps the plan from reading copies.
	HomeOnly  bool
	Temporary map[routing.Name]*vschema.Table
	// OwnsVariable tells which system variables the proxy answers itself.
	OwnsVariable func(name string) bool
}

type builder struct {
	Request
	outline *syntax.Outline
	tree    *syntax.Tree
	plan    plan.Plan

	mentions   map[*syntax.TableRef]*mention
	sources    []*source
	columns    map[*sqlparser.ColName]*column
	aliases    map[*sqlparser.ColName]aliasRef
	subqueries map[*sqlparser.Subquery]*query
	aliasUses  map[string]int
	openViews  []*vschema.Table
	// rowRoutes remembers the result of rows.
	rowRoutes map[*block]*route

	// rewritten says that the client's text no longer spells the query; unprintable, that only its text does.
	rewritten, unprintable bool
	// repeats says that some text stands for several sources, as a CTE that is mentioned twice.
	repeats bool
}

func newBuilder(request Request) (*builder, error) {
	if request.Router.VSchema.Anchor == nil {
		return nil, mysql.NewError(mysql.ER_NO_DB_ERROR, "There is no keyspace yet; add one with yardctl ApplyKeyspace")
	}
	outline, err := syntax.NewOutline(request.Bindings.Statement, request.OwnsVariable)
	if err != nil {
		return nil, err
	}
	b := &builder{
		Request: request, outline: outline,
		mentions: map[*syntax.TableRef]*mention{}, columns: map[*sqlparser.ColName]*column{},
		aliases: map[*sqlparser.ColName]aliasRef{}, subqueries: map[*sqlparser.Subquery]*query{},
		aliasUses: map[string]int{}, rowRoutes: map[*block]*route{},
	}
	b.HomeOnly = b.HomeOnly || outline.Locks || outline.Writes
	return b, b.checkFunctions()
}

// Build plans a SELECT, INSERT, REPLACE, UPDATE or DELETE.
func Build(request Request) (*plan.Plan, error) {
	b, err := newBuilder(request)
	if err != nil {
		return nil, err
	}
	if b.plan.Root, err = b.planStatement(); err != nil {
		return nil, err
	}
	if b.outline.Effects.UsesLocks {
		err = b.placeLocks(b.plan.Root)
	}
	return b.finished(), err
}

func (b *builder) finished() *plan.Plan {
	p := b.plan
	p.Effects, p.Locks = b.outline.Effects, b.outline.Locks
	p.UsesClock = p.UsesClock || b.outline.UsesClock
	p.Unlimited = !b.outline.Limited && !b.outline.Writes
	p.NoteScatters()
	return &p
}

func (b *builder) planStatement() (plan.Node, error) {
	if b.Shard != "" && !slices.ContainsFunc(b.outline.Tables, b.isSystem) {
		return b.planForShard()
	}
	var err error
	if b.tree, err = b.outline.Parse(); err != nil {
		return b.planUnread(&unreadError{b.outline.SyntaxError(err)})
	}
	b.noteStoredCalls(b.tree.Statement)
	var root plan.Node
	switch statement := b.tree.Statement.(type) {
	case sqlparser.TableStatement:
		root, err = b.planSelect(statement)
	case *sqlparser.Insert:
		root, err = b.planInsert(statement)
	case *sqlparser.Update:
		root, err = b.planUpdate(statement)
	case *sqlparser.Delete:
		root, err = b.planDelete(statement)
	default:
		err = errors.New("this statement")
	}
	if _, final := errors.AsType[*mysql.MyError](err); err != nil && !final {
		return b.planUnread(err)
	}
	return root, err
}

func (b *builder) planSelect(statement sqlparser.TableStatement) (plan.Node, error) {
	if next, ok := nextValues(statement); ok {
		return b.planNextValues(next)
	}
	q, err := b.bindQuery(statement, &scope{})
	if err != nil {
		return nil, err
	}
	if first := q.first().block; first != nil {
		first.outermost = true
	}
	b.imply(q)
	hints, capsRows := b.outline.StatementHints()
	if relay := b.relay(q); relay != nil && (!capsRows || relay.Kind.SingleShard()) {
		return relay, nil
	}
	if b.tree.Lossy || b.unprintable || capsRows {
		return nil, errors.New("this spelling of the query")
	}
	root := b.planQuery(q)
	b.plan.PassHints(root, hints)
	return root, nil
}

// relay returns the route whose shards can each be sent the client's own text, or nil.
func (b *builder) relay(q *query) *plan.Route {
	r := b.whole(q)
	if r == nil {
		return nil
	}
	if q.block != nil && len(q.block.orderBy) > 0 || q.stateful || len(b.outline.Effects.Assigns) > 0 || b.outline.Effects.CountsRows {
		r = r.pruned("the proxy would have to combine its shards' answers", (*routeOption).singleShard)
	}
	if r == nil {
		return nil
	}
	best := r.best()
	text, ok := b.ownText(best)
	if !ok {
		return nil
	}
	route := b.wireup(r, best, text)
	route.ShortRead = b.shortRead(q, best)
	return route
}

// planQuery plans a query whose text is printed from its tree.
func (b *builder) planQuery(q *query) plan.Node {
	b.hoistScalars(q)
	if r := b.whole(q); r != nil && r.best().singleShard() {
		return b.wireup(r, r.best(), b.emitterFor(r.best()).query(q))
	}
	if !q.stateful && len(b.outline.Effects.Assigns) == 0 {
		for _, way := range []func(*query) plan.Node{b.planStream, b.planAggregate, b.planJoin} {
			if node := way(q); node != nil {
				return node
			}
		}
	}
	return b.planFinish(q)
}

// ask answers a question about the statement's values, and keeps the answer as a guard.
func (b *builder) ask(guard plan.Guard) bool {
	guard.Answer = b.Bindings.Ask(&guard)
	if !slices.Contains(b.plan.Guards, guard) {
		b.plan.Guards = append(b.plan.Guards, guard)
	}
	return guard.Answer
}

// unsupported is the error for a valid statement that we cannot answer right.
func unsupported(format string, args ...any) error {
	return mysql.NewError(mysql.ER_NOT_SUPPORTED_YET, "Switchyard does not support "+fmt.Sprintf(format, args...))
}
