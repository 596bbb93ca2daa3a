package session

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/txn"
)

// fixedVariables may only be set to the value that they have anyway, as dumps and frameworks do.
var fixedVariables = map[string]string{
	"sql_log_bin": "1", "sql_log_off": "0", "sql_auto_is_null": "0", "auto_increment_increment": "1", "auto_increment_offset": "1",
	"optimizer_trace": "enabled=off,one_line=off", "profiling": "0",
}

// change is a variable's value after a SET.
type change struct {
	name            string
	value           value
	unset, nextOnly bool
}

// Set runs a SET statement. A real MySQL evaluates and checks it, once; the session keeps the values that result.
func (s *Session) Set(ctx context.Context, stmt *lexer.Statement, selector Selector) error {
	cur := stmt.Cursor()
	cur.Next()
	switch {
	case cur.Accept("transaction"):
		return s.setTransaction(cur, s.Txn.SetNext)
	case cur.Accept("session", "transaction"), cur.Accept("local", "transaction"):
		return s.setTransaction(cur, s.setCharacteristics)
	}
	list, err := parseAssignments(cur)
	if err != nil {
		return err
	}
	for i, a := range list {
		if list[i].expression, err = s.makePlain(ctx, a, selector); err != nil {
			return err
		}
	}
	changes, err := s.changesOf(ctx, list)
	if err != nil {
		return err
	}
	return s.apply(ctx, changes)
}

func (s *Session) setTransaction(cur *lexer.Cursor, set func(txn.Characteristics) error) error {
	characteristics, err := txn.ParseCharacteristics(cur)
	if err != nil {
		return err
	}
	return set(characteristics)
}

func (s *Session) setCharacteristics(c txn.Characteristics) error {
	if c.Isolation != "" {
		s.setText("transaction_isolation", c.Isolation)
	}
	if c.ReadOnly {
		s.settings = s.settings.With("transaction_read_only", "1")
	} else if c.ReadWrite {
		s.settings = s.settings.With("transaction_read_only", "0")
	}
	return nil
}

// makePlain evaluates an expression that needs routing or authorizing. It also evaluates one for timestamp,
// where 0 means the real time and cannot be told from the variable afterwards.
func (s *Session) makePlain(ctx context.Context, a assignment, selector Selector) (string, error) {
	if a.name == "" || IsPlain([]byte(a.expression), s.Mode) && (a.name != "timestamp" || a.isConstant(s.Mode)) {
		return a.expression, nil
	}
	if isUserVariable(a.name) {
		return s.Evaluate(ctx, []byte(a.expression), selector)
	}
	return s.evaluateSetting(ctx, a.expression, selector)
}

func (s *Session) changesOf(ctx context.Context, list []assignment) ([]change, error) {
	var changes []change
	items, constant := make([]string, len(list)), true
	for i, a := range list {
		items[i], constant = a.String(), constant && a.isConstant(s.Mode)
		for _, name := range a.affected() {
			changes = append(changes, change{name: name, unset: a.restoresDefault(), nextOnly: a.nextOnly})
		}
	}
	key := setKey{sql: "SET " + strings.Join(items, ", "), before: s.settings.SystemKey()}
	values := s.env.sets.find(key)
	if values == nil {
		var err error
		if values, err = s.tryOnShard(ctx, key.sql, changes); err != nil {
			return nil, err
		}
		if constant && s.WarningCount() == 0 {
			s.env.sets.add(key, values)
		}
	}
	for i := range changes {
		changes[i].value = values[i]
	}
	return changes, nil
}

// tryOnShard runs the SET on a connection that is reset afterwards, and reads the variables.
func (s *Session) tryOnShard(ctx context.Context, sql string, changes []change) ([]value, error) {
	conn, err := s.AnyShard(ctx)
	if err != nil {
		return nil, err
	}
	defer s.Release(conn)
	conn.Taint()
	if _, err := conn.Exec(sql); err != nil {
		return nil, err
	}
	s.CollectWarnings(conn)
	names := make([]string, len(changes))
	for i, c := range changes {
		names[i] = c.name
	}
	return readVariables(conn, names)
}

// apply makes all changes, or none if one is refused.
func (s *Session) apply(ctx context.Context, changes []change) error {
	before := s.settings
	for _, c := range changes {
		if err := c.check(); err != nil {
			return err
		}
	}
	for _, c := range changes {
		if err := s.applyToTransaction(ctx, c); err != nil {
			return err
		}
	}
	for _, c := range changes {
		s.store(c)
	}
	defer s.variablesChanged()
	return s.checkSize(before)
}

func (c change) check() error {
	if c.name == "character_set_client" {
		return checkClientCharset(c.value.text)
	}
	if fixed, ok := fixedVariables[c.name]; ok && !c.unset && c.value.text != fixed {
		return mysql.NewError(mysql.ER_WRONG_VALUE_FOR_VAR,
			fmt.Sprintf("Variable '%s' can't be set to the value of '%s': through Switchyard it is always %s", c.name, c.value.text, fixed))
	}
	return nil
}

func (s *Session) applyToTransaction(ctx context.Context, c change) error {
	on := c.value.text == "1"
	switch {
	case c.name == "autocommit":
		return s.Txn.SetAutocommit(ctx, on || c.unset)
	case c.nextOnly && c.name == "transaction_isolation":
		return s.Txn.SetNext(txn.Characteristics{Isolation: c.value.text})
	case c.nextOnly:
		return s.Txn.SetNext(txn.Characteristics{ReadOnly: on, ReadWrite: !on})
	}
	return nil
}

func (s *Session) store(c change) {
	switch {
	case c.nextOnly, c.name == "autocommit", fixedVariables[c.name] != "":
	case c.name == "last_insert_id", c.name == "identity":
		s.LastInsertID, _ = strconv.ParseUint(c.value.text, 10, 64) // MySQL has checked it.
	case OwnsVariable(c.name) && c.unset:
		delete(s.own, c.name)
	case OwnsVariable(c.name):
		if s.own == nil {
			s.own = map[string]string{}
		}
		s.own[c.name] = c.value.text
	case c.unset:
		s.settings = s.settings.With(c.name, s.defaults.settings.Literal(c.name))
	default:
		s.forward(c.name, c.value)
	}
}
