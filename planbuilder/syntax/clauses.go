package syntax

import (
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
)

// clause is the part of a statement that a token stands in.
type clause uint8

const (
	inExpression clause = iota // inside parentheses that hold no query
	inWith
	inSelectList
	inTables
	inOtherClause
)

// frame is the state within one pair of parentheses.
type frame struct {
	clause    clause
	role      Role
	block     *block
	itemStart int
}

// clauseWalker follows a statement's clauses far enough to find its tables and select items.
type clauseWalker struct {
	*Outline
	at          int
	frames      []frame
	expectTable bool
	// pending is the set operator that waits for its next SELECT.
	pending block
}

var (
	selectOptions = []string{
		"all", "distinct", "distinctrow", "high_priority", "straight_join", "sql_small_result",
		"sql_big_result", "sql_buffer_result", "sql_no_cache", "sql_cache", "sql_calc_found_rows",
	}
	writeOptions = []string{"low_priority", "delayed", "high_priority", "quick", "ignore", "into"}
	clauseStarts = []string{"where", "group", "having", "window", "order", "limit", "for", "lock", "into", "set"}
	setOperators = []string{"union", "except", "intersect"}
	afterTable   = []string{
		"join", "inner", "left", "right", "cross", "natural", "straight_join", "on", "using", "use", "force", "ignore",
	}
)

func (w *clauseWalker) top() *frame { return &w.frames[len(w.frames)-1] }

func (w *clauseWalker) step() {
	i, expectTable := w.at, w.expectTable
	w.at, w.expectTable = i+1, false
	switch {
	case w.is(i, "("):
		w.open(expectTable)
	case w.is(i, ")") && len(w.frames) > 1:
		w.endItem(i)
		w.frames = w.frames[:len(w.frames)-1]
	case w.is(i, "select"):
		w.startBlock(i)
	case w.is(i, "table"):
		w.startBlock(i)
		w.startTables(Bare)
	case w.is(i, "with") && (i == 0 || !w.is(i+1, "rollup", "query", "cube")):
		w.skip("recursive")
		w.top().clause, w.ctes = inWith, append(w.ctes, w.token(w.at).Name())
	case w.is(i, setOperators...):
		w.setOperator(i)
	case len(w.frames) == 1 && w.top().clause <= inWith && w.is(i, "insert", "replace", "update", "delete"):
		w.startWrite(i)
	case expectTable:
		w.table(i)
	case w.top().clause != inExpression:
		w.withinClause(i)
	}
}

func (w *clauseWalker) skip(keywords ...string) {
	for w.is(w.at, keywords...) {
		w.at++
	}
}

func (w *clauseWalker) open(expectTable bool) {
	inner := frame{}
	if w.expectTable = expectTable; expectTable {
		inner.clause = inTables
	}
	w.frames = append(w.frames, inner)
}

func (w *clauseWalker) startBlock(i int) {
	b := w.pending
	w.pending, w.blocks[i] = block{}, &b
	for _, outer := range w.frames[:len(w.frames)-1] {
		b.nested = b.nested || outer.clause != inExpression
	}
	w.skip(selectOptions...)
	*w.top() = frame{clause: inSelectList, block: &b, itemStart: w.at}
}

func (w *clauseWalker) endItem(end int) {
	if f := w.top(); f.clause == inSelectList {
		f.block.items = append(f.block.items, span{f.itemStart, end})
		f.itemStart = end + 1
	}
}

func (w *clauseWalker) setOperator(i int) {
	w.endItem(i)
	w.top().clause = inExpression
	w.pending = block{setOperator: strings.ToLower(w.tokens[i].Name()), afterGroup: w.endsQueryGroup(i - 1)}
	if w.is(w.at, "all") {
		w.pending.setOperator += " all"
	}
}

// endsQueryGroup reports whether token i closes a parenthesized operand of a set operator.
func (w *clauseWalker) endsQueryGroup(i int) bool {
	return w.is(i, ")") && w.startsQuery(w.opening(i))
}

func (w *clauseWalker) startTables(role Role) {
	w.top().clause, w.top().role, w.expectTable = inTables, role, true
}

func (w *clauseWalker) startWrite(i int) {
	w.Writes = true
	w.skip(writeOptions...)
	switch {
	case w.is(i, "update"):
		w.startTables(InFrom)
	case !w.is(i, "delete"):
		w.startTables(Bare)
	case !w.is(w.at, "from"):
		w.startTables(DeleteTarget)
	default:
		w.at++
		w.startTables(InFrom)
	}
}

func (w *clauseWalker) withinClause(i int) {
	f := w.top()
	switch {
	case w.is(i, ",") && f.clause == inWith:
		w.ctes = append(w.ctes, w.token(w.at).Name())
	case w.is(i, ","):
		w.endItem(i)
		w.expectTable = f.clause == inTables && f.role != Bare
	case w.is(i, "from") && (!w.is(i+1, "first", "last") || !w.is(i+2, "over", "respect", "ignore")): // not NTH_VALUE's
		w.endItem(i)
		w.startTables(InFrom)
	case w.is(i, "on") && w.is(i+1, "duplicate"):
		w.endItem(i)
		f.clause, w.onDuplicate = inOtherClause, i
	case w.is(i, clauseStarts...):
		w.endItem(i)
		f.clause = inOtherClause
	case f.clause != inTables:
	case w.is(i, "join", "straight_join"):
		w.expectTable = true
	case w.is(i, "index", "key"): // an index hint, whose FOR JOIN starts no clause
		w.skip("for", "join", "order", "group", "by")
	case w.is(i, "using") && w.Statement.Verb == "delete" && len(w.frames) == 1 && !w.joined():
		for _, ref := range w.Tables {
			ref.Role = DeleteTarget
		}
		w.expectTable = true
	}
}

// joined reports whether a JOIN came before, so that USING names columns and not tables.
func (w *clauseWalker) joined() bool {
	for i := range w.at {
		if w.is(i, "join", "straight_join") {
			return true
		}
	}
	return false
}

func (w *clauseWalker) table(i int) {
	switch {
	case w.is(i, "{"): // {oj t ...}
		w.at, w.expectTable = i+2, true
	case w.is(i, "values"):
		w.top().clause = inExpression
	case w.is(i, ".") && w.token(i+1).IsName():
		w.expectTable = true
	case w.tokens[i].IsName() && !w.is(i, "lateral", "dual", "json_table"):
		w.Tables = append(w.Tables, w.tableRef(i))
	}
}

func (w *clauseWalker) tableRef(i int) *TableRef {
	ref := &TableRef{Name: w.tokens[i].Name(), Role: w.top().role}
	if w.is(i+1, ".") && w.token(i+2).IsName() {
		ref.Keyspace, ref.Name = ref.Name, w.tokens[i+2].Name()
		w.at += 2
	}
	ref.name = span{i, w.at}
	if w.is(w.at, "partition") {
		w.at = min(w.closing(w.at+1)+1, len(w.tokens))
	}
	ref.aliasAt = w.at
	next := w.token(w.at)
	ref.hasAlias = next.Kind == lexer.QuotedName || next.Kind == lexer.Word &&
		!next.IsAny(clauseStarts...) && !next.IsAny(setOperators...) && !next.IsAny(afterTable...)
	return ref
}
