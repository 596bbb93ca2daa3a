package syntax

import (
	"errors"
	"strconv"
	"strings"
	"sync"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

// firstStandIn numbers the literals of a tree, above any number that the planner writes itself.
const firstStandIn = 1_000_000_000

var parser = sync.OnceValues(func() (*sqlparser.Parser, error) {
	return sqlparser.New(sqlparser.Options{MySQLServerVersion: "8.4.0"})
})

// Tree is a parsed statement, together with the views that were parsed into it.
type Tree struct {
	Statement sqlparser.Statement
	// Lossy trees route like their statement, but must not be printed.
	Lossy bool
	// SortsOutside says that an ORDER BY follows a query's closing parenthesis, which the parser takes for one inside it.
	SortsOutside bool

	own      *Outline
	literals []Literal
	tables   []*TableRef
	blocks   []outlinedBlock
}

type outlinedBlock struct {
	outline *Outline
	*block
}

// Literal is what a literal of the tree stands for.
type Literal struct {
	// Kind is SystemVariable for a value of the session.
	Kind lexer.Kind
	Part plan.Part
	// Text is as written in the statement at hand.
	Text string
	// Negative says that the parser folded a minus sign into it.
	Negative bool
}

// Parse parses the outlined statement.
func (o *Outline) Parse() (*Tree, error) {
	tree := &Tree{own: o}
	var err error
	tree.Statement, err = tree.parse(o)
	return tree, err
}

// ParseView parses a view's SELECT. Its literals are fixed text in the plan.
func (t *Tree) ParseView(o *Outline) (sqlparser.TableStatement, error) {
	statement, err := t.parse(o)
	if err != nil {
		return nil, err
	}
	query, ok := statement.(sqlparser.TableStatement)
	if !ok {
		return nil, errors.New("the view is not a SELECT")
	}
	return query, nil
}

func (t *Tree) parse(o *Outline) (sqlparser.Statement, error) {
	p, err := parser()
	if err != nil {
		return nil, err
	}
	a := adapter{Outline: o, tree: t}
	statement, err := p.ParseStrictDDL(a.adapt())
	if err != nil {
		return nil, err
	}
	t.Lossy = t.Lossy || a.lossy || continuesLeadingInterval(statement)
	return statement, nil
}

// continuesLeadingInterval finds "interval 1 day + d + 1", in which MySQL adds the day last and the parser first.
func continuesLeadingInterval(statement sqlparser.Statement) (found bool) {
	sqlparser.Rewrite(statement, func(cursor *sqlparser.Cursor) bool {
		if sum, ok := cursor.Node().(*sqlparser.IntervalDateExpr); ok && sum.Syntax == sqlparser.IntervalDateExprBinaryAddLeft {
			comparison, _ := cursor.Parent().(*sqlparser.ComparisonExpr)
			isLast := comparison != nil && comparison.Right == sum
			found = found || !isLast && (isArithmetic(cursor.Parent()) || isPredicate(cursor.Parent()))
		}
		return !found
	}, nil)
	return found
}

func (t *Tree) addLiteral(o *Outline, tok token) int {
	literal := Literal{Kind: tok.Kind}
	if tok.Kind != lexer.Rows {
		literal.Text = string(tok.Text)
	}
	switch {
	case tok.session != "":
		literal.Part = plan.Part{Kind: plan.SessionPart, Text: tok.session}
	case o == t.own:
		literal.Part = plan.Part{Kind: plan.SlotPart, Index: tok.slot}
	case tok.Kind == lexer.String:
		// A view is stored in UTF-8 and the default mode, whatever the reader's are.
		literal.Part.Text = lexer.QuoteString(string(lexer.Unquote(nil, tok.Text, o.Statement.Mode)), t.own.Statement.Mode)
	default:
		literal.Part.Text = literal.Text
	}
	t.literals = append(t.literals, literal)
	return firstStandIn + len(t.literals) - 1
}

// Literal returns what an expression stands for, if it is one of the statement's literals.
func (t *Tree) Literal(e sqlparser.Expr) (Literal, bool) {
	node, ok := e.(*sqlparser.Literal)
	if !ok {
		return Literal{}, false
	}
	digits, negative := strings.CutPrefix(node.Val, "-")
	literal, ok := t.StandIn(digits)
	literal.Negative = negative
	return literal, ok
}

// StandIn returns the literal with the given number.
func (t *Tree) StandIn(digits string) (Literal, bool) {
	n, err := strconv.Atoi(digits)
	if n -= firstStandIn; err != nil || n < 0 || n >= len(t.literals) {
		return Literal{}, false
	}
	return t.literals[n], true
}

// Table returns the mention that a table name of the tree stands for. It is nil for DUAL.
func (t *Tree) Table(name sqlparser.TableName) (*TableRef, error) {
	if name.Name.String() == "dual" && name.Qualifier.IsEmpty() {
		return nil, nil // DUAL is no table, and no error
	}
	n, err := strconv.Atoi(strings.TrimPrefix(name.Name.String(), "t"))
	if err != nil || n < 0 || n >= len(t.tables) {
		return nil, errors.New("a table name in an unexpected place")
	}
	return t.tables[n], nil
}

func (t *Tree) block(sel *sqlparser.Select) (outlinedBlock, bool) {
	comments := sel.Comments.GetComments()
	if len(comments) != 1 {
		return outlinedBlock{}, false
	}
	n, err := strconv.Atoi(strings.Trim(comments[0], "/*"))
	if err != nil {
		return outlinedBlock{}, false
	}
	return t.blocks[n], true
}

// ItemText returns the text of a select item, which names its column unless it has an alias.
func (t *Tree) ItemText(sel *sqlparser.Select, index int) (plan.Template, error) {
	b, ok := t.block(sel)
	if !ok || len(b.items) != len(sel.SelectExprs.Exprs) {
		return nil, errors.New("a select list that is not understood")
	}
	o, item := b.outline, b.items[index]
	// MySQL names a literal by itself, without parentheses, a plus sign or an introducer.
	inner := item
	for o.is(inner.start, "(") && o.is(inner.end-1, ")") || o.is(inner.start, "+") {
		if o.is(inner.start, "(") {
			inner.end--
		}
		inner.start++
	}
	if first := o.tokens[inner.start]; inner.end == inner.start+2 && o.tokens[inner.start+1].Kind == lexer.String &&
		(first.Is("n") || first.Text[0] == '_') {
		inner.start++
	}
	if only := o.tokens[inner.start]; inner.end == inner.start+1 {
		if only.Is("null") {
			return plan.Text("NULL"), nil
		}
		if only.Kind == lexer.String || only.Kind.IsNumber() || only.Kind == lexer.Param {
			item = inner
		}
	}
	start, end := o.tokens[item.start].Start, o.tokens[item.end-1].End()
	if o != t.own {
		return plan.Text(string(o.Statement.SQL[start:end])), nil
	}
	return o.text(start, end), nil
}

// SetOperator returns the operator, such as "except all", that the parser took
// for UNION, and whether its left operand stood in parentheses.
func (t *Tree) SetOperator(union *sqlparser.Union) (operator string, leftGrouped bool, err error) {
	right := union.Right
	for inner, ok := right.(*sqlparser.Union); ok; inner, ok = right.(*sqlparser.Union) {
		right = inner.Left
	}
	if sel, ok := right.(*sqlparser.Select); ok {
		if b, ok := t.block(sel); ok && b.setOperator != "" {
			return b.setOperator, b.afterGroup, nil
		}
	}
	return "", false, errors.New("an operand of a set operation that is not understood")
}
