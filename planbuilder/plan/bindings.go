package plan

import (
	"bytes"
	"math"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Bindings are the values that one execution brings to a plan.
type Bindings struct {
	Statement *lexer.Statement
	// Charset is that of the client's strings.
	Charset string
	Outside Outside
	// Scalars are the results of the plan's scalar subqueries, as SQL.
	Scalars [][]byte

	keyspaceID [32]byte
}

// Outside supplies the values that are not in the statement's text.
type Outside interface {
	// Param returns false while the parameter is not bound. The value is valid until the next call.
	Param(index int) (vschema.Value, bool)
	AppendParam(dst []byte, index int) []byte
	AppendSession(dst []byte, name string) []byte
}

// Value names a literal, a parameter or a list of them in the statement.
type Value struct {
	Slot int
	// Prefix is a sign or an introducer before a literal.
	Prefix string
}

// Value returns the literal or parameter v.
func (b *Bindings) Value(v Value) (vschema.Value, bool) {
	slot := b.Statement.Slots[v.Slot]
	if v.Prefix != "" {
		cell := lexer.CellIn(append([]byte(v.Prefix+" "), slot.Text...), b.Statement.Mode)
		return cell.Value(b.Statement.Mode, b.Charset)
	}
	cell := lexer.CellOf(slot)
	return b.CellValue(&cell, slot.Param)
}

// CellValue returns the value of a cell in a list whose first parameter is number param.
func (b *Bindings) CellValue(cell *lexer.Cell, param int) (vschema.Value, bool) {
	if !cell.IsParam() {
		return cell.Value(b.Statement.Mode, b.Charset)
	}
	value, bound := b.Outside.Param(param + cell.Param)
	if value.Kind == vschema.String {
		value.Charset = b.Charset
	}
	return value, bound
}

// Locate returns the keyspace id of all rows that can equal value. It is valid until the next call.
func (b *Bindings) Locate(vindex *vschema.ColumnVindex, value vschema.Value) ([]byte, bool) {
	return vindex.Locate(b.keyspaceID[:0], value)
}

// RowCount reads an argument of LIMIT.
func (b *Bindings) RowCount(count Template) (uint64, error) {
	if len(count) == 0 {
		return 0, nil
	}
	value := vschema.Value{Kind: vschema.Int, Bytes: []byte(count[0].Text)}
	if count[0].Kind == SlotPart {
		value, _ = b.Value(Value{Slot: count[0].Index})
	}
	if n, err := strconv.ParseUint(string(value.Bytes), 10, 64); err == nil || value.Kind == vschema.Null {
		return n, nil
	}
	// Some drivers bind every number as a double.
	if n, err := strconv.ParseFloat(string(value.Bytes), 64); err == nil && n >= 0 && n < math.MaxUint64 {
		return uint64(math.Round(n)), nil
	}
	return 0, mysql.NewDefaultError(mysql.ER_WRONG_ARGUMENTS, "LIMIT")
}

// Guard is a question that the planner asked about the statement's values,
// with the answer that it built on.
type Guard struct {
	Question Question
	Value    Value
	Other    Value
	Text     string
	Vindex   *vschema.ColumnVindex
	Answer   bool
}

// Question is what a Guard asks.
type Question uint8

// The questions of guards.
const (
	// Spelled asks whether Value is written as Text.
	Spelled Question = iota
	// Same asks whether Value and Other are the same.
	Same
	// Locatable asks whether Vindex knows where the rows equal to Value lie.
	Locatable
)

// Ask answers the guard's question for this execution.
func (b *Bindings) Ask(g *Guard) bool {
	switch g.Question {
	case Spelled:
		return string(b.Statement.Slots[g.Value.Slot].Text) == g.Text
	case Same:
		return b.same(g.Value, g.Other)
	default:
		value, ok := b.Value(g.Value)
		if !ok || g.Vindex.Column == nil {
			return false
		}
		if g.Vindex.Vindex.Lookup != nil {
			// A value of another kind is converted, and may then equal several.
			return value.Kind == vschema.Int && g.Vindex.Column.Class == vschema.ClassInt ||
				value.Kind == vschema.String && g.Vindex.Column.Class != vschema.ClassInt
		}
		_, ok = b.Locate(g.Vindex, value)
		return ok
	}
}

func (b *Bindings) same(first, second Value) bool {
	x, y := b.Statement.Slots[first.Slot], b.Statement.Slots[second.Slot]
	if first.Prefix != second.Prefix || !bytes.Equal(x.Text, y.Text) {
		return false
	}
	if x.Kind != lexer.Param {
		return x.Kind != lexer.List || b.Statement.Params == 0
	}
	one, bound := b.Value(first)
	text := string(one.Bytes)
	other, _ := b.Value(second)
	return bound && one.Kind == other.Kind && text == string(other.Bytes)
}

// Serves reports whether all the plan's guards hold for this execution.
func (p *Plan) Serves(b *Bindings) bool {
	for i := range p.Guards {
		if b.Ask(&p.Guards[i]) != p.Guards[i].Answer {
			return false
		}
	}
	return true
}
