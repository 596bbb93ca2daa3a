package lexer

import (
	"cmp"
	"iter"
	"strings"

	"github.com/switchyard-sql/switchyard/vschema"
)

// Cell is one expression of a comma-separated list.
type Cell struct {
	Text []byte
	// Param counts the list's parameters before the cell.
	Param int
	// first and last are the cell's outer tokens; tokens counts them all.
	first, last Token
	tokens      int
}

// CellOf returns a slot that holds one literal or parameter as a cell.
func CellOf(slot Slot) Cell {
	return Cell{Text: slot.Text, first: slot.Token, last: slot.Token, tokens: 1}
}

// CellIn returns the first expression of text.
func CellIn(text []byte, mode Mode) Cell {
	var c Cell
	s := scanner{sql: text, mode: mode}
	s.cell(&c, new(int))
	return c
}

// IsParam reports whether the cell is a lone parameter.
func (c *Cell) IsParam() bool { return c.tokens == 1 && c.first.Kind == Param }

// Value returns the cell's value if it is a literal. A string without an
// introducer is in the given character set.
func (c *Cell) Value(mode Mode, charset string) (vschema.Value, bool) {
	switch {
	case c.tokens == 1:
		return literalValue(c.first, mode, charset)
	case c.tokens != 2 || !c.last.Kind.IsValue():
		return vschema.Value{}, false
	}
	v, ok := literalValue(c.last, mode, charset)
	switch {
	case c.first.Is("-") && c.last.Kind.IsNumber():
		v.Bytes = append([]byte{'-'}, v.Bytes...)
	case c.last.Kind.IsNumber():
		ok = c.first.Is("+")
	case c.first.Is("_binary"):
		v.Kind = vschema.Binary
	case c.first.Is("n"):
		v.Charset = "utf8mb3"
	case c.first.Kind == Word && c.first.Text[0] == '_':
		v.Kind, v.Charset = vschema.String, strings.ToLower(string(c.first.Text[1:]))
	default:
		ok = false
	}
	return v, ok
}

func literalValue(t Token, mode Mode, charset string) (vschema.Value, bool) {
	switch {
	case t.Kind == Int:
		return vschema.Value{Kind: vschema.Int, Bytes: t.Text}, true
	case t.Kind == Decimal:
		return vschema.Value{Kind: vschema.Decimal, Bytes: t.Text}, true
	case t.Kind == Float:
		return vschema.Value{Kind: vschema.Float, Bytes: t.Text}, true
	case t.Kind == String:
		return vschema.Value{Kind: vschema.String, Bytes: Unquote(nil, t.Text, mode), Charset: charset}, true
	case t.Kind == Hex, t.Kind == Bit:
		return vschema.Value{Kind: vschema.Hex, Bytes: decodeDigits(t)}, true
	case t.Is("null"):
		return vschema.Value{Kind: vschema.Null}, true
	case t.Is("true"):
		return vschema.Value{Kind: vschema.Int, Bytes: []byte("1")}, true
	case t.Is("false"):
		return vschema.Value{Kind: vschema.Int, Bytes: []byte("0")}, true
	}
	return vschema.Value{}, false
}

// cell reads one expression and the comma, parenthesis or end that closes it.
func (s *scanner) cell(c *Cell, params *int) (closing Token) {
	*c = Cell{Param: *params}
	for depth := 0; ; c.tokens++ {
		t := s.next()
		switch {
		case t.Kind == End, depth == 0 && (t.Is(",") || t.Is(")")):
			c.Text = s.sql[c.first.Start:c.last.End()]
			return t
		case t.Kind == Param:
			*params++
		case t.Is("("):
			depth++
		case t.Is(")"):
			depth--
		}
		if c.last = t; c.tokens == 0 {
			c.first = t
		}
	}
}

// Cells yields the expressions of a comma-separated list, such as a List slot.
// The cell is valid until the next one.
func Cells(list []byte, mode Mode) iter.Seq[*Cell] {
	return func(yield func(*Cell) bool) {
		s, params := scanner{sql: list, mode: mode}, 0
		var c Cell
		for more := true; more; {
			more = s.cell(&c, &params).Is(",")
			if !yield(&c) {
				return
			}
		}
	}
}

// ValueRows yields the expressions of each row of "(1, 2), (3, 4)". A row is valid until the next one.
func ValueRows(rows []byte, mode Mode) iter.Seq[[][]byte] {
	return func(yield func([][]byte) bool) {
		s := scanner{sql: rows, mode: mode}
		var row [][]byte
		// from and to enclose the tokens of the current expression. from is 0 while there are none.
		depth, from, to := 0, 0, 0
		for kind, start := s.skim(); kind != End; kind, start = s.skim() {
			c := s.at(start)
			if depth == 1 && (c == ',' || c == ')') && from > 0 {
				row, from = append(row, rows[from:to]), 0
			} else if depth > 1 || depth == 1 && c != ',' && c != ')' {
				from, to = cmp.Or(from, start), s.pos
			}
			switch c {
			case '(':
				depth++
			case ')':
				if depth--; depth == 0 {
					if !yield(row) {
						return
					}
					row = row[:0]
				}
			}
		}
	}
}

// ParamOffsets yields the offset of each parameter in text.
func ParamOffsets(text []byte, mode Mode) iter.Seq[int] {
	return func(yield func(int) bool) {
		s := scanner{sql: text, mode: mode}
		for t := s.next(); t.Kind != End; t = s.next() {
			if t.Kind == Param && !yield(t.Start) {
				return
			}
		}
	}
}
