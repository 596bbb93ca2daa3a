package engine

import (
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

// columns lists what the statement fills, and how each is made from a record's fields.
// Assigned columns come last, since a value of an INSERT sees only those before it.
func (s *loadStatement) columns(mode lexer.Mode) (names []string, cells []plan.Template, err error) {
	made := map[loadField]plan.Template{}
	var order []loadField
	fill := func(field loadField, cell plan.Template) {
		if made[field] = cell; !field.variable {
			order = append(slices.DeleteFunc(order, func(earlier loadField) bool { return earlier == field }), field)
		}
	}
	for i, field := range s.fields {
		fill(field.key(), plan.Template{{Kind: plan.FillPart, Index: i}})
	}
	for i, assignment := range s.assignments {
		for _, later := range s.assignments[i:] {
			if made[loadField{name: later.column}.key()] != nil && readsColumn(assignment.value, later.column, mode) {
				return nil, nil, notSupported("LOAD DATA that reads column %s and then sets it; read the field into a variable, "+
					"as in (@v) SET %[1]s = TRIM(@v)", later.column)
			}
		}
		fill(loadField{name: assignment.column}.key(), substituteFields(assignment.value, mode, made))
	}
	for _, field := range order {
		names, cells = append(names, lexer.QuoteName(field.name)), append(cells, made[field])
	}
	return names, cells, nil
}

func readsColumn(expression []byte, column string, mode lexer.Mode) bool {
	for cursor := lexer.NewCursor(expression, mode); !cursor.AtEnd(); {
		if token := cursor.Next(); token.IsName() && strings.EqualFold(token.Name(), column) && !cursor.Peek().Is("(") {
			return true
		}
	}
	return false
}

// substituteFields puts a record's fields in place of the variables that they are read into.
func substituteFields(expression []byte, mode lexer.Mode, made map[loadField]plan.Template) plan.Template {
	var b plan.Builder
	copied := 0
	for _, token := range lexer.Tokens(expression, mode) {
		if field := made[loadField{token.Name(), true}.key()]; token.Kind == lexer.UserVariable && field != nil {
			b.Write(string(expression[copied:token.Start]) + " ")
			b.Add(field...)
			copied = token.End()
		}
	}
	b.Write(string(expression[copied:]))
	return b.Template()
}
