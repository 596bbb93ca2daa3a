package plan

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
)

// Template is SQL with gaps for what differs between executions.
type Template []Part

// Part is a piece of a Template.
type Part struct {
	Kind  PartKind
	Index int
	Text  string
	Parts Template
}

// PartKind says what a Part stands for.
type PartKind uint8

// The kinds of parts.
const (
	// TextPart is Text itself.
	TextPart PartKind = iota
	// SlotPart is the statement's slot number Index, as the client wrote it.
	SlotPart
	// SessionPart is the session's value named Text.
	SessionPart
	// ScalarPart is the result of the plan's scalar subquery number Index.
	ScalarPart
	// FillPart is the text that the engine supplies as number Index. Text stands in for it in EXPLAIN.
	FillPart
	// NamePart is the column name that MySQL makes of the select item in Parts, quoted.
	NamePart
	// SumPart is the sum of the row counts in Parts, one each.
	SumPart
)

// SourceLock is the SessionPart that ends a read which feeds a write. MySQL
// has such a read lock the latest rows, unless the isolation level is low.
const SourceLock = "source lock"

// Text returns a template with no gaps.
func Text(sql string) Template { return Template{{Text: sql}} }

// Join returns the template followed by others, with adjacent text made one part.
func (t Template) Join(others ...Template) Template {
	var b Builder
	b.Add(t...)
	for _, other := range others {
		b.Add(other...)
	}
	return b.Template()
}

// Builder builds a Template.
type Builder struct {
	parts Template
	text  strings.Builder
}

// Write adds text.
func (b *Builder) Write(text string) { b.text.WriteString(text) }

// Add adds parts.
func (b *Builder) Add(parts ...Part) {
	for _, part := range parts {
		if part.Kind == TextPart {
			b.Write(part.Text)
		} else {
			b.parts = append(b.Template(), part)
		}
	}
}

// Template returns all that was added.
func (b *Builder) Template() Template {
	if b.text.Len() > 0 {
		b.parts = append(b.parts, Part{Text: b.text.String()})
		b.text.Reset()
	}
	return b.parts
}

// Renderer turns templates into SQL for one execution. Its buffers are reused.
type Renderer struct {
	*Bindings
	// KeepParams leaves parameters as question marks and lists them in Params.
	KeepParams bool
	// Subset, if not nil, stands in for the list in slot SubsetOf.
	Subset   []lexer.Cell
	SubsetOf int
	Fills    [][]byte

	SQL    []byte
	Params []int
}

// Render replaces SQL and Params with those of the template.
func (r *Renderer) Render(t Template) []byte {
	r.SQL, r.Params = r.SQL[:0], r.Params[:0]
	r.Append(t)
	return r.SQL
}

// Append adds the template to SQL.
func (r *Renderer) Append(t Template) {
	for i := range t {
		switch part := &t[i]; part.Kind {
		case TextPart:
			r.SQL = append(r.SQL, part.Text...)
		case SlotPart:
			r.appendSlot(part.Index)
		case SessionPart:
			r.SQL = r.Outside.AppendSession(r.SQL, part.Text)
		case ScalarPart:
			r.appendSupplied(r.Scalars, part)
		case FillPart:
			r.appendSupplied(r.Fills, part)
		case NamePart:
			r.SQL = append(r.SQL, lexer.QuoteName(r.ColumnName(part.Parts))...)
		case SumPart:
			r.appendSum(part.Parts)
		}
	}
}

func (r *Renderer) appendSupplied(supplied [][]byte, part *Part) {
	if part.Index < len(supplied) {
		r.SQL = append(r.SQL, supplied[part.Index]...)
	} else {
		r.SQL = append(r.SQL, part.Text...)
	}
}

func (r *Renderer) appendSlot(index int) {
	slot := &r.Statement.Slots[index]
	if r.Subset == nil || index != r.SubsetOf {
		r.AppendText(slot.Text, slot.Param)
		return
	}
	for i := range r.Subset {
		if i > 0 {
			r.SQL = append(r.SQL, ", "...)
		}
		r.AppendText(r.Subset[i].Text, slot.Param+r.Subset[i].Param)
	}
}

// AppendText adds a piece of the statement whose first parameter, if it has any, is number param.
func (r *Renderer) AppendText(text []byte, param int) {
	copied := 0
	if r.Statement.Params > 0 {
		for offset := range lexer.ParamOffsets(text, r.Statement.Mode) {
			if r.KeepParams {
				r.Params = append(r.Params, param)
			} else {
				// The spaces keep "limit?" and "?and" apart from the value.
				r.SQL = append(append(r.SQL, text[copied:offset]...), ' ')
				r.SQL = append(r.Outside.AppendParam(r.SQL, param), ' ')
				copied = offset + 1
			}
			param++
		}
	}
	r.SQL = append(r.SQL, text[copied:]...)
}

func (r *Renderer) appendSum(counts Template) {
	var sum uint64
	for i := range counts {
		n, _ := r.RowCount(counts[i : i+1]) // the Limit above reports a bad count
		sum += min(n, math.MaxUint64-sum)
	}
	r.SQL = strconv.AppendUint(r.SQL, sum, 10)
}

// ColumnName is the name that MySQL gives to a select item with no alias.
func (b *Bindings) ColumnName(item Template) string {
	const longestName = 255
	var name []byte
	for _, part := range item {
		if part.Kind != SlotPart {
			name = append(name, part.Text...)
		} else if slot := b.Statement.Slots[part.Index]; len(item) == 1 && slot.Kind == lexer.String {
			name = append(name, lexer.Unquote(nil, slot.Text, b.Statement.Mode)...)
		} else {
			name = append(name, slot.Text...)
		}
	}
	name, _, _ = bytes.Cut(bytes.TrimLeftFunc(name, func(c rune) bool { return c <= ' ' }), []byte{0})
	var kept []byte
	for len(name) > 0 {
		_, size := utf8.DecodeRune(name)
		char := name[:size]
		if size == utf8.UTFMax {
			char = []byte{'?'} // names are utf8mb3
		}
		if len(kept)+len(char) > longestName {
			break
		}
		kept, name = append(kept, char...), name[size:]
	}
	return string(kept)
}
