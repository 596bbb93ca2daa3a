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

// refreshVariables puts right the variables that the statement names, since a trigger or a stored function
// may have assigned them for another client. MySQL does not report that, unless they use SET.
func (s *Session) refreshVariables(h hold) {
	names := s.mentionedVariables()
	if len(names) == 0 || slices.ContainsFunc(s.holds, func(other hold) bool { return other.conn == h.conn }) {
		return
	}
	stray := s.strayVariables(h.conn, names)
	// Only a reset unsets a variable. Where that would lose state, a NULL must do, though it has another type.
	if len(stray) > 0 && (h.scratch || s.Txn.Unattached()) && h.conn.Renew() {
		return
	}
	for _, name := range names {
		if s.settings.Literal(name) != "" || slices.Contains(stray, name) {
			h.conn.Distrust(name)
		}
	}
}

// strayVariables picks those that the session has never set, but the connection may have.
func (s *Session) strayVariables(conn *backend.Conn, names []string) (stray []string) {
	unset := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return s.settings.Literal(name) != "" })
	if len(unset) == 0 {
		return nil
	}
	values, err := readVariables(conn, unset)
	for i, name := range unset {
		if err != nil || values[i] != neverSet {
			stray = append(stray, name)
		}
	}
	return stray
}

// ReadBack takes user variables, named without their @, into the session after a statement on conn assigned them.
func (s *Session) ReadBack(conn *backend.Conn, userVariables []string) error {
	if len(userVariables) == 0 {
		return nil
	}
	conn.Taint()
	s.CollectWarnings(conn)
	names := make([]string, len(userVariables))
	for i, name := range userVariables {
		names[i] = "@" + strings.ToLower(name)
	}
	values, err := readVariables(conn, names)
	if err != nil {
		return err
	}
	before := s.settings
	for i, name := range names {
		s.forward(name, values[i])
		conn.Assigned(name, s.settings.Literal(name))
	}
	return s.checkSize(before)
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
