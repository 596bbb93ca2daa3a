package session

import (
	"context"
	"fmt"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// Selector runs a SELECT as if the client had sent it: routed and authorized.
type Selector func(ctx context.Context, sql string) (*wire.Table, error)

// IsPlain tells whether any MySQL that has the session's settings may be handed an expression as it is:
// it reads no table, calls no function, assigns nothing, and asks for nothing that the proxy owns.
func IsPlain(expression []byte, mode lexer.Mode) bool {
	var previous lexer.Token
	for _, t := range lexer.Tokens(expression, mode) {
		calls := t.Is("(") && previous.IsName() && !previous.IsAny("in", "and", "or", "not", "like")
		if calls || t.IsAny("select", "table", "values", ".", ":=", "current_user") {
			return false
		}
		if _, name := cutScope(t.Name()); t.Kind == lexer.SystemVariable && OwnsVariable(name) {
			return false
		}
		previous = t
	}
	return true
}

// Evaluate returns a literal with the value and type of an expression.
func (s *Session) Evaluate(ctx context.Context, expression []byte, selector Selector) (string, error) {
	v, err := s.evaluate(ctx, expression, selector)
	return v.literal(), err
}

func (s *Session) evaluate(ctx context.Context, expression []byte, selector Selector) (value, error) {
	defer func(found uint64) { s.FoundRows = found }(s.FoundRows)
	// The derived table makes MySQL evaluate the expression once, though the probe names it three times.
	table, err := selector(ctx, fmt.Sprintf("SELECT %s FROM (SELECT (%s) AS v) AS t LIMIT 1", probe("v"), expression))
	if err != nil {
		return value{}, err
	}
	values, err := probedValues(table, 1)
	if err != nil {
		return value{}, err
	}
	return values[0], nil
}
