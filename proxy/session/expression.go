package session

import (
	"cmp"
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

// resultVariable holds the value of an expression for the length of Evaluate.
const resultVariable = "@_switchyard_result"

// Evaluate returns a literal with the value and type that an expression gives a user variable. MySQL makes the
// assignment, since a result row lacks a quotient's hidden digits, and the collation that a date or JSON takes on.
func (s *Session) Evaluate(ctx context.Context, expression []byte, selector Selector) (string, error) {
	_, err := s.selectAside(ctx, fmt.Sprintf("SELECT (%s) LIMIT 1 INTO %s", expression, resultVariable), selector)
	literal := cmp.Or(s.settings.Literal(resultVariable), "NULL")
	s.settings = s.settings.With(resultVariable, "")
	return literal, err
}

// evaluateSetting is Evaluate for a system variable, which has a type of its own. It spares the reset
// of a connection that an assignment costs, since drivers send such expressions at every login.
func (s *Session) evaluateSetting(ctx context.Context, expression string, selector Selector) (string, error) {
	// The derived table makes MySQL evaluate the expression once, though the probe names it three times.
	table, err := s.selectAside(ctx, fmt.Sprintf("SELECT %s FROM (SELECT (%s) AS v) AS t LIMIT 1", probe("v"), expression), selector)
	if err != nil {
		return "", err
	}
	values, err := probedValues(table, 1)
	if err != nil {
		return "", err
	}
	return values[0].settingLiteral(), nil
}

// selectAside runs a query of ours, which FOUND_ROWS() must not count.
func (s *Session) selectAside(ctx context.Context, sql string, selector Selector) (*wire.Table, error) {
	defer func(found uint64) { s.FoundRows = found }(s.FoundRows)
	return selector(ctx, sql)
}
