// Package syntax stands between a client's text and the Vitess parser. An
// Outline finds table names and select items among the tokens, so that the
// client's own bytes can be sent on with a few edits. A Tree is the parsed
// statement, its literals still standing for the slots of its shape.
package syntax

import (
	"errors"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

// token is a lexer token with what the outline has learned of it.
type token struct {
	lexer.Token
	// slot is the token's place among the statement's slots, or -1.
	slot int
	// session names the session's value that the token stands for, as "database" does for DATABASE().
	session string
}

// span is a range of tokens, end excluded.
type span struct{ start, end int }

// TableRef is one mention of a table.
type TableRef struct {
	Keyspace, Name string
	Role           Role
	// MaybeCTE says that some WITH clause of the statement defines this name.
	MaybeCTE bool

	name span
	// aliasAt is the token before which an alias would go.
	aliasAt  int
	hasAlias bool
}

// Role says what a statement mentions a table for.
type Role uint8

// The roles of table mentions.
const (
	// InFrom is a table of a FROM clause or an UPDATE, which can take an alias.
	InFrom Role = iota
	// Bare is the table of an INSERT or of TABLE t, which cannot.
	Bare
	// DeleteTarget names a table of the FROM clause that a multi-table DELETE deletes from.
	DeleteTarget
)

// block is one SELECT.
type block struct {
	items []span
	// setOperator joins the block, or the group that it opens, to what comes before.
	setOperator string
	// afterGroup says that the operator follows a closing parenthesis.
	afterGroup bool
	nested     bool
}

// Outline is what the tokens alone say of a statement.
type Outline struct {
	Statement *lexer.Statement
	Tables    []*TableRef
	Effects   plan.Effects
	UsesClock bool
	Locks     bool
	// Writes marks an INSERT, REPLACE, UPDATE or DELETE.
	Writes bool
	// Limited says that the outermost query has a LIMIT.
	Limited bool

	// tokens leaves out comments and hints; all has them.
	tokens, all []token
	blocks      map[int]*block
	ctes        []string
	// onDuplicate is the token that starts ON DUPLICATE KEY UPDATE, or 0.
	onDuplicate int
}

// NewOutline reads a statement. owns tells which system variables the proxy answers itself.
func NewOutline(stmt *lexer.Statement, owns func(variable string) bool) (*Outline, error) {
	o := &Outline{Statement: stmt, blocks: map[int]*block{}}
	o.readTokens(owns)
	if err := o.checkSize(); err != nil {
		return nil, err
	}
	if err := o.noteEffects(); err != nil {
		return nil, err
	}
	w := clauseWalker{Outline: o, frames: []frame{{}}}
	for w.at < len(o.tokens) {
		w.step()
	}
	w.endItem(len(o.tokens))
	o.Limited = o.hasLimit(0)
	for _, ref := range o.Tables {
		ref.MaybeCTE = ref.Keyspace == "" && ref.Role != DeleteTarget && o.DefinesCTE(ref.Name)
	}
	return o, nil
}

func (o *Outline) readTokens(owns func(string) bool) {
	raw, slots := o.Statement.Tokens(), 0
	for i := 0; i < len(raw); i++ {
		t := token{Token: raw[i], slot: -1}
		switch {
		case t.Kind >= lexer.Comment:
			t.slot = slots
			slots++
		case i == 0 || !raw[i-1].Is("."):
			var length int
			if t.session, length = sessionValue(raw[i:], owns); length > 0 {
				i += length - 1
				t.Kind, t.Text = lexer.SystemVariable, o.Statement.SQL[t.Start:raw[i].End()]
			}
		}
		o.all = append(o.all, t)
		if t.Kind != lexer.Comment && t.Kind != lexer.Hint {
			o.tokens = append(o.tokens, t)
		}
	}
}

// token returns token i, or one of kind End.
func (o *Outline) token(i int) token {
	if i < 0 || i >= len(o.tokens) {
		return token{Token: lexer.Token{Start: len(o.Statement.SQL)}, slot: -1}
	}
	return o.tokens[i]
}

// is reports whether token i is one of the keywords or operators. A word next to a dot is a name.
func (o *Outline) is(i int, texts ...string) bool {
	t := o.token(i)
	return t.IsAny(texts...) && (t.Kind != lexer.Word || !o.dotted(i))
}

func (o *Outline) dotted(i int) bool {
	before, after := o.token(i-1), o.token(i+1)
	return before.Is(".") && before.End() == o.tokens[i].Start || after.Is(".") && after.Start == o.tokens[i].End()
}

// closing returns the token that closes the parenthesis at open.
func (o *Outline) closing(open int) int {
	depth := 0
	for i := open; i < len(o.tokens); i++ {
		if o.is(i, "(") {
			depth++
		} else if o.is(i, ")") {
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(o.tokens)
}

// opening returns the token that opens the parenthesis at closing.
func (o *Outline) opening(closing int) int {
	depth := 0
	for i := closing; i >= 0; i-- {
		if o.is(i, ")") {
			depth++
		} else if o.is(i, "(") {
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// startsQuery reports whether a query that opens at token i is neither a subquery nor a later operand.
// It may follow its CTEs, or the table and columns of an INSERT.
func (o *Outline) startsQuery(i int) bool {
	return i == 0 || o.is(i-1, "(", ")") || o.Writes && len(o.Tables) > 0 && o.Tables[0].aliasAt == i
}

// hasLimit reports whether the query that starts at token i has a LIMIT for all its rows, if only inside parentheses.
func (o *Outline) hasLimit(i int) bool {
	end := o.next(i, "limit", ")")
	if !o.is(end-1, ")") || o.is(end, "limit") {
		return o.is(end, "limit")
	}
	open := o.opening(end - 1)
	return open >= i && o.startsQuery(open) && o.hasLimit(open+1)
}

// Names yields every name and keyword in the statement, and whether a dot follows it.
func (o *Outline) Names(yield func(name string, qualifies bool) bool) {
	for i, t := range o.tokens {
		if t.IsName() && !yield(t.Name(), o.is(i+1, ".")) {
			return
		}
	}
}

// DefinesCTE reports whether some WITH clause of the statement defines the name.
func (o *Outline) DefinesCTE(name string) bool { return slices.Contains(o.ctes, name) }

// HasUnqualifiedName reports whether the name also stands with no dot after it, as an alias does where it is defined.
func (o *Outline) HasUnqualifiedName(wanted string) bool {
	for name, qualifies := range o.Names {
		if name == wanted && !qualifies {
			return true
		}
	}
	return false
}

// HasStar reports whether the statement may select all the columns of a table.
func (o *Outline) HasStar() bool {
	for i, b := range o.blocks {
		if o.is(i, "table") || slices.ContainsFunc(b.items, func(item span) bool { return o.is(item.end-1, "*") }) {
			return true
		}
	}
	return false
}

// SyntaxError words the parser's error without our stand-ins.
func (o *Outline) SyntaxError(err error) error {
	cause, _, _ := strings.Cut(err.Error(), " at position ")
	return errors.New(cause)
}
