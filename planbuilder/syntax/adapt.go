package syntax

import (
	"fmt"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
)

// concatMarker stands for || under PIPES_AS_CONCAT. ^ is the parser's operator that binds as tightly.
const concatMarker = "^ switchyard_concat() ^"

// LimitedAlias names the derived table that stands for a parenthesized query with an ORDER BY or LIMIT of its own.
const LimitedAlias = "_limited"

// adapter writes a statement as the Vitess parser can read it. Literals, table
// names and SELECTs become numbered stand-ins, which lead from the tree back to the text.
type adapter struct {
	*Outline
	tree *Tree
	sql  strings.Builder
	// before and after hold text to add around a token.
	before, after map[int]string
	tables        map[int]*TableRef
	// lossy says that the adapted text routes like the statement but does not mean the same.
	lossy bool
	// With both || and ^, the tree cannot tell which comes first.
	concatenates, xors bool
}

func (a *adapter) adapt() string {
	a.before, a.after, a.tables = map[int]string{}, map[int]string{}, map[int]*TableRef{}
	for _, ref := range a.Tables {
		a.tables[ref.name.start] = ref
	}
	for i := 0; i < len(a.tokens); {
		if a.is(i, "(") {
			a.keepInnerLimit(i)
		}
		text, next := a.piece(i)
		if previous := a.token(i - 1); previous.End() != a.tokens[i].Start || !previous.Is(".") && !a.tokens[i].IsAny(".", "(") {
			a.sql.WriteByte(' ')
		}
		a.sql.WriteString(a.before[i] + text + a.after[i])
		i = next
	}
	a.lossy = a.lossy || a.concatenates && a.xors
	return a.sql.String()
}

// keepInnerLimit turns "(select ... limit 2) limit 5" into a derived table, or the parser would drop the inner clauses.
func (a *adapter) keepInnerLimit(open int) {
	if !a.is(open+1, "select", "with", "table", "(") || !a.startsQuery(open) {
		return
	}
	closing := a.closing(open)
	if !a.is(closing+1, "order", "limit") {
		return
	}
	for i := open + 1; i < closing; i++ {
		if a.is(i, "order", "limit") {
			a.before[open], a.after[closing] = "select * from ", " as "+LimitedAlias
			return
		}
	}
	a.tree.SortsOutside = a.tree.SortsOutside || a.is(closing+1, "order")
}

// piece adapts the token at i and any that belong to it.
func (a *adapter) piece(i int) (text string, next int) {
	t := a.tokens[i]
	if ref := a.tables[i]; ref != nil {
		a.tree.tables = append(a.tree.tables, ref)
		return fmt.Sprintf("t%d", len(a.tree.tables)-1), ref.name.end
	}
	switch {
	case t.slot >= 0, t.session != "":
		return a.standIn(i), i + 1
	case t.Kind == lexer.UserVariable:
		return "@" + lexer.QuoteName(t.Name()), i + 1
	case t.Kind == lexer.QuotedName, t.Kind == lexer.Word && (a.dotted(i) || !isASCII(t.Text)):
		return lexer.QuoteName(t.Name()), i + 1
	case a.blocks[i] != nil:
		a.tree.blocks = append(a.tree.blocks, outlinedBlock{a.Outline, a.blocks[i]})
		text = fmt.Sprintf("select /*%d*/", len(a.tree.blocks)-1)
		if t.Is("table") {
			text += " * from"
		}
		return text, i + 1
	}
	return a.keyword(i)
}

func (a *adapter) standIn(i int) string {
	t := a.tokens[i]
	if a.token(i+1).Kind == lexer.String && t.Kind == lexer.String {
		a.lossy = true // 'a' 'b' is one string, but the parser takes the second for an alias
	}
	number := a.tree.addLiteral(a.Outline, t)
	switch t.Kind {
	case lexer.Rows:
		return fmt.Sprintf("(%d)", number)
	case lexer.String, lexer.Hex, lexer.Bit:
		return fmt.Sprintf("'%d'", number)
	}
	return fmt.Sprint(number)
}

// keyword mends the valid MySQL that the parser rejects or misreads.
func (a *adapter) keyword(i int) (text string, next int) {
	t, mode := a.tokens[i], a.Statement.Mode
	text, next = string(t.Text), i+1
	switch {
	case t.Is("||") && mode&lexer.PipesAsConcat != 0:
		text, a.concatenates = concatMarker, true
	case t.Is("^"):
		a.xors = true
	case t.IsAny("except", "intersect"):
		text = "union"
	case t.Is("distinctrow"):
		text = "distinct"
	case t.Is("n") && a.token(i+1).Kind == lexer.String && a.token(i+1).Start == t.End():
		text = "_utf8mb3"
	case t.Is("next") && !a.selectsNext(i):
		text = "`next`"
	case t.Is("all") && a.is(i-1, "("), t.IsAny("low_priority", "delayed", "quick", "high_priority") && i <= 2:
		text = ""
	case t.Is("of") && a.is(i-1, "update", "share"):
		for text = ""; a.token(next).IsName() && !a.is(next, "nowait", "skip", "for", "into", "union") || a.is(next, ",", "."); {
			next++
		}
	case t.Is("not") && mode&lexer.HighNotPrecedence != 0:
		a.lossy = true
	case t.Is("sounds") && a.is(i+1, "like"), t.Is("precision") && a.is(i-1, "double"):
		text, a.lossy = "", true
	case t.Is("year") && a.is(i-1, "as") && a.is(i+1, ")"):
		text, a.lossy = "date", true
	}
	return text, next
}

// selectsNext recognizes SELECT NEXT VALUE and SELECT NEXT 5 VALUES.
func (a *adapter) selectsNext(i int) bool {
	return i == 1 && (a.is(i+1, "value") || a.is(i+2, "values"))
}

func isASCII(text []byte) bool {
	for _, c := range text {
		if c >= 0x80 {
			return false
		}
	}
	return true
}
