package stats

import (
	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// longestWording bounds what is kept of a statement, in bytes.
const longestWording = 4 << 10

// Wording is a statement without its values and comments. Of a list it keeps one item, and of VALUES one row.
type Wording struct {
	// Text has a question mark for each value.
	Text string `json:"text"`
	// Example has a stand-in of the value's type, such as 1 or '1', so that it can be planned.
	// It is empty if the statement was too long, and Text was cut.
	Example string `json:"example,omitempty"`
}

var (
	literalStandIns = map[lexer.Kind]string{
		lexer.String: "'1'", lexer.Int: "1", lexer.Decimal: "1.0", lexer.Float: "1e0", lexer.Hex: "0x31", lexer.Bit: "b'1'",
	}
	paramStandIns = map[vschema.ValueKind]string{
		vschema.Null: "null", vschema.Int: "1", vschema.Decimal: "1.0", vschema.Float: "1e0",
		vschema.String: "'1'", vschema.Binary: "_binary '1'", vschema.Hex: "0x31",
	}
)

type wordingWriter struct {
	bindings      *plan.Bindings
	text, example []byte
	// end is where the last token ended, and param the number of the next parameter.
	end, param int
}

// TextOf spells a statement without its values.
func TextOf(statement *lexer.Statement) string {
	return wordingOf(&plan.Bindings{Statement: statement}).Text
}

func wordingOf(bindings *plan.Bindings) Wording {
	w, statement := wordingWriter{bindings: bindings}, bindings.Statement
	from := 0
	for _, slot := range statement.Slots {
		if slot.Kind != lexer.List && slot.Kind != lexer.Rows {
			continue
		}
		w.copyTokens(from, slot.Start, "")
		w.param = slot.Param
		if from = slot.End(); slot.Kind == lexer.List {
			w.copyTokens(slot.Start, from, ",")
		} else {
			w.copyTokens(slot.Start, from, ")")
			w.add(")", ")")
		}
		w.end, w.param = from, slot.Param+countParams(slot, statement)
	}
	w.copyTokens(from, len(statement.SQL), "")
	if len(w.text) > longestWording {
		return Wording{Text: string(w.text[:longestWording]) + "..."}
	}
	return Wording{Text: string(w.text), Example: string(w.example)}
}

func countParams(slot lexer.Slot, statement *lexer.Statement) (count int) {
	if statement.Params > 0 {
		for range lexer.ParamOffsets(slot.Text, statement.Mode) {
			count++
		}
	}
	return count
}

// copyTokens copies a part of the statement, up to the operator stop if that comes.
func (w *wordingWriter) copyTokens(from, to int, stop string) {
	statement := w.bindings.Statement
	cursor := lexer.NewCursor(statement.SQL[from:to], statement.Mode)
	for t := cursor.Next(); t.Kind != lexer.End && t.Kind != lexer.Invalid && !t.Is(stop) && len(w.text) <= longestWording; t = cursor.Next() {
		if t.Kind == lexer.Hint {
			continue
		}
		if len(w.text) > 0 && from+t.Start > w.end {
			w.add(" ", " ")
		}
		switch w.end = from + t.End(); {
		case t.Kind == lexer.Param:
			w.add("?", w.paramStandIn())
		case t.Kind.IsValue():
			w.add("?", literalStandIns[t.Kind])
		default:
			w.add(string(t.Text), string(t.Text))
		}
	}
}

func (w *wordingWriter) paramStandIn() string {
	w.param++
	if w.bindings.Outside != nil {
		if value, bound := w.bindings.Outside.Param(w.param - 1); bound {
			return paramStandIns[value.Kind]
		}
	}
	return "?"
}

func (w *wordingWriter) add(text, example string) {
	w.text, w.example = append(w.text, text...), append(w.example, example...)
}
