package syntax

import (
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

// Printer turns nodes of a tree into a template.
type Printer struct {
	tree *Tree
	buf  *sqlparser.TrackedBuffer
	// parts are written as numbered stand-ins, like the tree's literals.
	parts []plan.Template
	// substitute may print a node itself, and then reports true.
	substitute func(sqlparser.SQLNode) bool
	parent     sqlparser.SQLNode
}

// NewPrinter returns a printer that offers each node to substitute first.
func (t *Tree) NewPrinter(substitute func(sqlparser.SQLNode) bool) *Printer {
	p := &Printer{tree: t, substitute: substitute}
	p.buf = sqlparser.NewTrackedBuffer(p.format)
	return p
}

// Write adds text.
func (p *Printer) Write(texts ...string) {
	for _, text := range texts {
		p.buf.WriteString(text)
	}
}

// Add adds a template.
func (p *Printer) Add(parts ...plan.Part) {
	p.Write("'", strconv.Itoa(firstStandIn+len(p.tree.literals)+len(p.parts)), "'")
	p.parts = append(p.parts, parts)
}

// Node adds a node, as it would stand on its own.
func (p *Printer) Node(node sqlparser.SQLNode) {
	outer := p.parent
	p.parent = nil
	p.buf.WriteNode(node)
	p.parent = outer
}

func (p *Printer) format(buf *sqlparser.TrackedBuffer, node sqlparser.SQLNode) {
	if p.substitute(node) {
		return
	}
	outer := p.parent
	p.parent = node
	switch name, isName := node.(sqlparser.IdentifierCI); {
	case isName && !name.IsEmpty():
		p.Write(Name(name.String()))
	case needsParentheses(outer, node):
		p.Write("(")
		node.Format(buf)
		p.Write(")")
	default:
		node.Format(buf)
	}
	p.parent = outer
}

// needsParentheses covers the places where Vitess ranks operators otherwise than MySQL does. The tree keeps none of the client's.
func needsParentheses(parent, child sqlparser.SQLNode) bool {
	switch n := parent.(type) {
	case *sqlparser.ComparisonExpr:
		// A pattern and its escape cannot even be a sum.
		isLike := n.Operator == sqlparser.LikeOp || n.Operator == sqlparser.NotLikeOp
		return isPredicate(child) || isLike && isArithmetic(child)
	case *sqlparser.BetweenExpr, *sqlparser.IsExpr, *sqlparser.MemberOfExpr:
		return isPredicate(child)
	case *sqlparser.BinaryExpr:
		_, chained := child.(*sqlparser.BinaryExpr)
		return isPredicate(child) || isArithmetic(child) && !chained
	case *sqlparser.UnaryExpr, *sqlparser.IntervalDateExpr, *sqlparser.CollateExpr:
		return isPredicate(child) || isArithmetic(child) || isLogical(child)
	}
	return false
}

func isArithmetic(node sqlparser.SQLNode) bool {
	switch node.(type) {
	case *sqlparser.BinaryExpr, *sqlparser.UnaryExpr, *sqlparser.IntervalDateExpr:
		return true
	}
	return false
}

func isLogical(node sqlparser.SQLNode) bool {
	switch node.(type) {
	case *sqlparser.AndExpr, *sqlparser.OrExpr, *sqlparser.XorExpr:
		return true
	}
	return false
}

func isPredicate(node sqlparser.SQLNode) bool {
	switch node.(type) {
	case *sqlparser.ComparisonExpr, *sqlparser.BetweenExpr, *sqlparser.IsExpr, *sqlparser.MemberOfExpr,
		*sqlparser.NotExpr, *sqlparser.AssignmentExpr:
		return true
	}
	return false
}

// Template returns all that was printed, the stand-ins turned back into gaps.
func (p *Printer) Template() plan.Template {
	sql := []byte(strings.ReplaceAll(p.buf.String(), concatMarker, "||"))
	var b plan.Builder
	copied := 0
	for _, t := range lexer.Tokens(sql, 0) {
		if t.Kind != lexer.Int && t.Kind != lexer.String {
			continue
		}
		if part, ok := p.standIn(strings.Trim(string(t.Text), "'")); ok {
			b.Write(string(sql[copied:t.Start]))
			b.Add(part...)
			copied = t.End()
		}
	}
	b.Write(string(sql[copied:]))
	return b.Template()
}

func (p *Printer) standIn(digits string) (plan.Template, bool) {
	if literal, ok := p.tree.StandIn(digits); ok {
		if literal.Part.Kind == plan.SessionPart {
			return parenthesized(literal.Part), true
		}
		return plan.Template{literal.Part}, true
	}
	n, err := strconv.Atoi(digits)
	if n -= firstStandIn + len(p.tree.literals); err != nil || n < 0 || n >= len(p.parts) {
		return nil, false
	}
	return p.parts[n], true
}

func parenthesized(part plan.Part) plan.Template {
	return plan.Template{{Text: "("}, part, {Text: ")"}}
}
