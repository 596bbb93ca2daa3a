package session

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// mentions lists the user variables that the running statement names, once it has been asked for.
type mentions struct {
	names []string
	known bool
}

func (s *Session) mentionedVariables() []string {
	if sql := s.activity.SQL; !s.mentions.known && bytes.IndexByte(sql, '@') >= 0 {
		for cur := lexer.NewCursor(sql, s.Mode); !cur.AtEnd(); {
			if t := cur.Next(); t.Kind == lexer.UserVariable {
				s.mentions.names = append(s.mentions.names, "@"+strings.ToLower(t.Name()))
			}
		}
		slices.Sort(s.mentions.names)
		s.mentions.names = slices.Compact(s.mentions.names)
	}
	s.mentions.known = true
	return s.mentions.names
}

// refreshVariables has the variables that the statement names set anew, since a trigger or a stored function
// may have assigned them for another client. MySQL does not report that, unless they use SET.
func (s *Session) refreshVariables(h hold) {
	names := s.mentionedVariables()
	// Only a reset unsets a variable. One that is set to NULL has another type.
	if slices.ContainsFunc(names, func(name string) bool { return s.settings.Literal(name) == "" }) &&
		(h.scratch || s.Txn.Unattached()) && h.conn.Renew() {
		return
	}
	for _, name := range names {
		h.conn.Distrust(name)
	}
}

// ReadBack takes user variables, named without their @, into the session after a statement on conn assigned them.
func (s *Session) ReadBack(conn *backend.Conn, userVariables []string) error {
	if len(userVariables) == 0 {
		return nil
	}
	conn.Taint()
	s.CollectWarnings(conn)
	expressions := make([]string, len(userVariables))
	for i, name := range userVariables {
		expressions[i] = "@" + lexer.QuoteName(name)
	}
	values, err := readValues(conn, expressions)
	if err != nil {
		return err
	}
	before := s.settings
	for i, name := range userVariables {
		name = "@" + strings.ToLower(name)
		s.forward(name, values[i])
		conn.Assigned(name, s.settings.Literal(name))
	}
	return s.checkSize(before)
}

// ReadBackAll is ReadBack after a stored procedure, which may also have assigned variables that its call does not name.
func (s *Session) ReadBackAll(conn *backend.Conn, named []string) error {
	s.CollectWarnings(conn)
	routines, err := conn.Query("SELECT CAST(routine_definition AS BINARY), CAST(sql_mode AS BINARY) FROM information_schema.routines " +
		"WHERE routine_schema = DATABASE() AND routine_definition LIKE '%@%' LIMIT 100000")
	if err != nil {
		return err
	}
	for _, routine := range routines.Rows { // All of them, since one may call another.
		for _, t := range lexer.Tokens(routine[0], lexer.ParseMode(string(routine[1]))) {
			if t.Kind == lexer.UserVariable {
				named = append(named, t.Name())
			}
		}
	}
	slices.Sort(named)
	return s.ReadBack(conn, slices.Compact(named))
}

// Params gives user variables, named without their @, as a client would bind them: strings are in its character set.
func (s *Session) Params(ctx context.Context, userVariables []string) ([]wire.Param, error) {
	if len(userVariables) == 0 {
		return nil, nil
	}
	conn, err := s.AnyShard(ctx)
	if err != nil {
		return nil, err
	}
	defer s.Release(conn)
	var expressions []string
	for _, name := range userVariables {
		variable := variableSQL("@" + name)
		expressions = append(expressions, variable, fmt.Sprintf("CONVERT(%s USING %s)", variable, lexer.QuoteName(s.Charset)))
	}
	values, err := readValues(conn, expressions)
	if err != nil {
		return nil, err
	}
	params := make([]wire.Param, len(userVariables))
	for i := range params {
		if params[i], err = paramOf(values[2*i], values[2*i+1].text); err != nil {
			return nil, fmt.Errorf("read @%s: %w", userVariables[i], err)
		}
	}
	return params, nil
}

func paramOf(v value, converted string) (wire.Param, error) {
	switch {
	case v.kind == nullValue:
		return wire.StringParam(nil), nil
	case v.kind == signedValue:
		n, err := strconv.ParseInt(v.text, 10, 64)
		return wire.IntParam(n), err
	case v.kind == unsignedValue:
		n, err := strconv.ParseUint(v.text, 10, 64)
		return wire.UintParam(n), err
	case v.kind == doubleValue:
		x, err := strconv.ParseFloat(v.text, 64)
		return wire.DoubleParam(x), err
	case v.kind == decimalValue:
		return wire.DecimalParam([]byte(v.text)), nil
	case v.collation == "binary":
		return wire.BinaryParam([]byte(v.text)), nil
	}
	return wire.StringParam([]byte(converted)), nil
}
