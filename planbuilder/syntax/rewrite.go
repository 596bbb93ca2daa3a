package syntax

import (
	"cmp"
	"slices"
	"sort"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

// LongestInnerName is the longest column name that MySQL takes in a derived table.
const LongestInnerName = 64

// edit replaces the statement's bytes from start to end.
type edit struct {
	start, end int
	with       plan.Template
}

// Rewrite returns the client's own text with the given physical table names,
// without keyspace qualifiers, and with the session's values spliced in.
func (o *Outline) Rewrite(physical map[*TableRef]string) plan.Template {
	return o.rewrite(0, len(o.Statement.SQL), physical)
}

// RewriteInDatabase is Rewrite for a statement with one table, which it qualifies with a fill.
func (o *Outline) RewriteInDatabase(ref *TableRef, physical string) plan.Template {
	return o.rewrite(0, len(o.Statement.SQL), map[*TableRef]string{ref: physical}, o.databaseFill(ref))
}

func (o *Outline) databaseFill(ref *TableRef) edit {
	start := o.tokens[ref.name.start].Start
	return edit{start, start, plan.Template{{Kind: plan.FillPart}, {Text: "."}}}
}

// RewriteForKeys turns a SELECT of one table by its key into one by a list of keys. It returns nil
// for a statement with a comment, which its shard should see, or with anything around the SELECT.
func (o *Outline) RewriteForKeys(ref *TableRef, physical, key string) *plan.Batch {
	where := slices.IndexFunc(o.tokens, func(t token) bool { return t.Is("where") })
	if !o.is(0, "select") || len(o.blocks) != 1 || len(o.all) != len(o.tokens) || where < ref.name.end || o.dotted(where) {
		return nil
	}
	items := o.blocks[0].items
	end := o.tokens[items[len(items)-1].end-1].End()
	added := edit{end, end, plan.Text(", " + Name(key))}
	query := o.rewrite(0, o.tokens[where].Start, map[*TableRef]string{ref: physical}, added, o.databaseFill(ref)).
		Join(plan.Text(" where " + Name(key) + " in ("))
	if len(query) != 3 || query[1].Kind != plan.FillPart {
		return nil
	}
	return &plan.Batch{Before: query[0].Text, After: query[2].Text}
}

// RewriteForShadows is Rewrite for temporary tables, which have no partitions and none of the hinted indexes.
func (o *Outline) RewriteForShadows(physical map[*TableRef]string) plan.Template {
	var removed []edit
	for i := range o.tokens {
		switch {
		case o.is(i, "partition") && o.is(i+1, "("):
			removed = append(removed, o.replace(span{i, min(o.closing(i+1)+1, len(o.tokens))}, ""))
		case o.is(i, "use", "force", "ignore") && o.is(i+1, "index", "key"):
			end := i
			for end < len(o.tokens)-1 && !o.is(end, ")") {
				end++
			}
			removed = append(removed, o.replace(span{i, end + 1}, ""))
		}
	}
	return o.rewrite(0, len(o.Statement.SQL), physical, removed...)
}

// InsertParts cuts an INSERT into what comes up to the table's name, its rows
// as "(1, 2), (3, 4)", and what follows them. For INSERT ... SELECT there is only the head.
func (o *Outline) InsertParts(physical map[*TableRef]string) (head, rows, tail plan.Template) {
	text := func(tokens span) plan.Template {
		return o.rewrite(o.token(tokens.start).Start, o.token(tokens.end-1).End(), physical)
	}
	at := o.Tables[0].aliasAt
	head = o.rewrite(0, o.tokens[at-1].End(), physical)
	if o.is(at, "(") {
		at = o.closing(at) + 1
	}
	switch {
	case o.is(at, "values", "value") && !o.is(at+1, "row"):
		start := at + 1
		for more := true; more; more = o.is(at, ",") {
			if at++; o.token(at).Kind != lexer.Rows {
				at = o.closing(at)
			}
			at++
		}
		rows = text(span{start, at})
	case o.is(at, "set"):
		separator := "("
		for more := true; more; more = o.is(at, ",") {
			start := o.next(at, "=", ":=") + 1
			at = o.next(start, ",", "as", "on")
			rows, separator = rows.Join(plan.Text(separator), text(span{start, at})), ", "
		}
		rows = rows.Join(plan.Text(")"))
	default:
		return head, nil, nil
	}
	return head, rows, o.rewrite(o.token(at-1).End(), len(o.Statement.SQL), physical)
}

// next returns the first of the given keywords or operators from token i on, outside parentheses.
func (o *Outline) next(i int, texts ...string) int {
	for ; i < len(o.tokens) && !o.is(i, texts...); i++ {
		if o.is(i, "(") {
			i = o.closing(i)
		}
	}
	return min(i, len(o.tokens))
}

func (o *Outline) rewrite(start, end int, physical map[*TableRef]string, edits ...edit) plan.Template {
	edits = append(edits, o.columnEdits(physical)...)
	for _, ref := range o.Tables {
		edits = append(edits, o.tableEdits(ref, physical)...)
	}
	byPlace := func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) }
	slices.SortStableFunc(edits, byPlace)
	edits = append(edits, o.nameEdits(edits)...)
	slices.SortStableFunc(edits, byPlace)

	var b plan.Builder
	for _, e := range edits {
		if e.start >= start && e.end <= end {
			b.Add(o.text(start, e.start)...)
			b.Add(e.with...)
			start = e.end
		}
	}
	b.Add(o.text(start, end)...)
	return b.Template()
}

// text returns the statement's bytes from start to end, with gaps for its slots.
func (o *Outline) text(start, end int) plan.Template {
	var b plan.Builder
	first := sort.Search(len(o.all), func(i int) bool { return o.all[i].Start >= start })
	for _, t := range o.all[first:] {
		if t.End() > end {
			break
		}
		if t.slot >= 0 {
			b.Write(string(o.Statement.SQL[start:t.Start]))
			b.Add(plan.Part{Kind: plan.SlotPart, Index: t.slot})
			start = t.End()
		}
	}
	b.Write(string(o.Statement.SQL[start:end]))
	return b.Template()
}

func (o *Outline) replace(tokens span, with string) edit {
	return edit{o.tokens[tokens.start].Start, o.tokens[tokens.end-1].End(), plan.Text(with)}
}

func (o *Outline) insertAfter(i int, with plan.Template) edit {
	return edit{o.tokens[i].End(), o.tokens[i].End(), with}
}

// Name quotes a name where SQL needs it.
func Name(name string) string {
	if slices.ContainsFunc([]byte(name), func(c byte) bool { return c >= 0x80 || c == '@' }) {
		return lexer.QuoteName(name)
	}
	return sqlparser.String(sqlparser.NewIdentifierCS(name))
}

// takesAlias is false for the one table of a DELETE too, which older servers refuse to alias.
func (o *Outline) takesAlias(ref *TableRef) bool {
	return ref.Role == InFrom && (o.Statement.Verb != "delete" || len(o.Tables) > 1)
}

func (o *Outline) tableEdits(ref *TableRef, physical map[*TableRef]string) []edit {
	name := cmp.Or(physical[ref], ref.Name)
	if name == ref.Name && ref.Keyspace == "" {
		return nil
	}
	edits := []edit{o.replace(ref.name, o.apart(ref.name, Name(name)))}
	if name != ref.Name && !ref.hasAlias && o.takesAlias(ref) {
		edits = append(edits, o.insertAfter(ref.aliasAt-1, plan.Text(" as "+Name(ref.Name))))
	}
	return edits
}

// apart keeps a name that replaces quoted tokens from running into the words around them.
func (o *Outline) apart(tokens span, name string) string {
	if before := o.token(tokens.start - 1); before.End() == o.tokens[tokens.start].Start && before.Kind == lexer.Word {
		name = " " + name
	}
	if after := o.token(tokens.end); after.Start == o.tokens[tokens.end-1].End() && after.Kind == lexer.Word {
		name += " "
	}
	return name
}

// columnEdits splices in the session's values and mends the qualifiers of columns and functions.
func (o *Outline) columnEdits(physical map[*TableRef]string) []edit {
	var edits []edit
	inTableName := map[int]bool{}
	for _, ref := range o.Tables {
		inTableName[ref.name.start], inTableName[ref.name.end-1] = true, true
	}
	for i, t := range o.tokens {
		switch {
		case t.session != "":
			edits = append(edits, edit{t.Start, t.End(), parenthesized(plan.Part{Kind: plan.SessionPart, Text: t.session})})
		case !t.IsName() || !o.is(i+1, ".") || inTableName[i]:
		case o.is(i+3, ".") || o.is(i+3, "("):
			edits = append(edits, o.replace(span{i, i + 2}, ""))
		default:
			if ref := o.unaliased(i); ref != nil && cmp.Or(physical[ref], ref.Name) != ref.Name {
				edits = append(edits, o.replace(span{i, i + 1}, o.apart(span{i, i + 1}, Name(physical[ref]))))
			}
		}
	}
	return edits
}

// unaliased returns the written table if the qualifier at i names it and no alias can keep that name valid.
func (o *Outline) unaliased(i int) *TableRef {
	if len(o.Tables) == 0 {
		return nil
	}
	ref := o.Tables[0]
	if o.takesAlias(ref) || ref.Role == DeleteTarget || ref.Role == InFrom && ref.hasAlias || o.tokens[i].Name() != ref.Name {
		return nil
	}
	inColumnList := o.is(ref.aliasAt, "(") && i < o.closing(ref.aliasAt) ||
		o.is(ref.aliasAt, "set") && o.is(i-1, "set", ",") && o.is(i+3, "=")
	if len(o.Tables) == 1 || inColumnList || o.onDuplicate > 0 && i > o.onDuplicate {
		return ref
	}
	return nil
}

// QualifiedFunctions yields the qualifier of each call such as shop.f(1).
func (o *Outline) QualifiedFunctions(yield func(qualifier string) bool) {
	for i, t := range o.tokens {
		insertTable := len(o.Tables) > 0 && o.Tables[0].name.start == i
		if t.IsName() && o.is(i+1, ".") && o.is(i+3, "(") && !insertTable && !yield(t.Name()) {
			return
		}
	}
}

// nameEdits keeps the names of the result's columns: an item that was edited gets its old text as an alias.
func (o *Outline) nameEdits(edits []edit) []edit {
	var aliases []edit
	for _, b := range o.blocks {
		for _, item := range b.items {
			if item.end <= item.start || !o.namedByItsText(item) {
				continue
			}
			start, end := o.tokens[item.start].Start, o.tokens[item.end-1].End()
			first := sort.Search(len(edits), func(i int) bool { return edits[i].start >= start })
			if first < len(edits) && edits[first].start < end && (!b.nested || end-start <= LongestInnerName) {
				alias := plan.Template{{Text: " as "}, {Kind: plan.NamePart, Parts: o.text(start, end)}}
				aliases = append(aliases, o.insertAfter(item.end-1, alias))
			}
		}
	}
	return aliases
}

// namedByItsText reports whether an item surely is an expression with no alias.
func (o *Outline) namedByItsText(item span) bool {
	last, before := o.tokens[item.end-1], o.token(item.end-2)
	if !last.IsName() && last.Kind != lexer.String {
		return !last.Is("*")
	}
	tail := item.end - 1
	for tail-2 >= item.start && o.is(tail-1, ".") {
		tail -= 2
	}
	if tail == item.start {
		return false // a plain column
	}
	return before.Kind == lexer.Operator && !before.Is(")") || last.IsAny("null", "true", "false", "end") && !before.Is("as") ||
		before.IsAny("and", "or", "xor", "not", "like", "regexp", "div", "mod", "collate", "escape", "binary")
}
