package lexer

import (
	"bytes"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Slot is a part of a statement that its shape leaves out: a literal, a
// parameter, a list or rows of them, or a comment.
type Slot struct {
	Token
	// Param counts the parameters before the slot.
	Param int
}

// Statement is one scanned statement. Scan reuses its memory.
type Statement struct {
	// SQL is the text without its final semicolon, version comments resolved.
	// It may point into the text given to Scan.
	SQL  []byte
	Mode Mode
	// Verb is the first keyword in lower case: "select" for a statement that
	// opens with a parenthesis, and empty for one that holds only comments.
	Verb string
	// Shape is equal for two statements that differ only in their slots.
	Shape  []byte
	Slots  []Slot
	Params int
}

// Scan reads one statement.
func (st *Statement) Scan(sql []byte, mode Mode) error {
	sql = bytes.TrimRight(sql, "; \t\n\v\f\r") // as MySQL does, so that "--;" starts a comment
	*st = Statement{SQL: sql, Mode: mode, Shape: st.Shape[:0], Slots: st.Slots[:0]}
	s := scanner{sql: sql, mode: mode}
	if err := st.readShape(&s); err != nil {
		return err
	}
	if s.sawConditional {
		return st.Scan(withoutConditionals(sql, mode), mode)
	}
	return nil
}

func (st *Statement) readShape(s *scanner) error {
	var previous Token
	copied, end := 0, 0
	for {
		t := s.nextWithComments()
		if t.Is(";") && st.Verb != "create" && st.Verb != "alter" || t.Is(";") && endsHere(*s) {
			if t = s.nextStatement(); t.Kind != End {
				return SyntaxError(st.SQL, t.Start)
			}
		}
		switch {
		case t.Kind == End && previous.Is("-") && bytes.HasSuffix(st.SQL[:end], []byte("--")): // Cut off here, they would pass for a comment.
			return SyntaxError(st.SQL, end)
		case t.Kind == End:
			st.SQL = st.SQL[:end]
			st.Shape = append(st.Shape, st.SQL[copied:]...)
			return nil
		case t.Kind == Invalid:
			return SyntaxError(st.SQL, t.Start)
		case t.Kind == Comment || t.Kind == Hint:
		case st.Verb == "":
			st.Verb = verbOf(t)
		}
		params := 0
		if t.Kind == Param {
			params = 1
		}
		if previous.Kind == Word && t.Is("(") {
			t, params = st.groupAfter(previous, t, s)
		}
		if t.Kind >= Comment {
			// NUL cannot stand between tokens, so no text can pass for a marker.
			st.Shape = append(append(st.Shape, st.SQL[copied:t.Start]...), 0, byte(t.Kind))
			st.Slots = append(st.Slots, Slot{Token: t, Param: st.Params})
			st.Params += params
			copied = t.End()
		}
		previous, end = t, t.End()
	}
}

// groupAfter widens an opening parenthesis to a List or Rows slot where it
// can, so that the shape does not depend on how many values there are.
func (st *Statement) groupAfter(keyword, open Token, s *scanner) (slot Token, params int) {
	ahead := *s
	switch {
	case keyword.Is("in"):
		if ahead.skipValues(&params) {
			*s = ahead
			s.pos-- // The closing parenthesis belongs to the shape.
			return Token{Kind: List, Start: open.End(), Text: st.SQL[open.End():s.pos]}, params
		}
	case keyword.IsAny("values", "value") && (st.Verb == "insert" || st.Verb == "replace"):
		if ahead.skipRows(&params) {
			*s = ahead
			return Token{Kind: Rows, Start: open.Start, Text: st.SQL[open.Start:s.pos]}, params
		}
	}
	return open, 0
}

// skipValues passes "1, -2, 'a', NULL, ?)" and reports whether that is all there is.
func (s *scanner) skipValues(params *int) bool {
	for {
		kind, start := s.skim()
		if !kind.IsValue() {
			switch t := (Token{Kind: kind, Text: s.sql[start:s.pos]}); {
			case t.Is("-") || kind == Word && t.Text[0] == '_':
				if kind, _ = s.skim(); !kind.IsValue() {
					return false
				}
			case !t.IsAny("null", "default", "true", "false"):
				return false
			}
		}
		if kind == Param {
			*params++
		}
		if _, start = s.skim(); s.at(start) != ',' {
			return s.at(start) == ')'
		}
	}
}

func (s *scanner) skipRows(params *int) bool {
	for s.skipValues(params) {
		afterRow := *s
		if _, start := s.skim(); s.at(start) != ',' {
			*s = afterRow
			return true
		}
		if _, start := s.skim(); s.at(start) != '(' {
			break
		}
	}
	return false
}

// nextStatement returns the first token after any further semicolons.
func (s *scanner) nextStatement() Token {
	t := s.next()
	for t.Is(";") {
		t = s.next()
	}
	return t
}

func endsHere(s scanner) bool { return s.nextStatement().Kind == End }

var commonVerbs = []string{"select", "insert", "update", "delete", "begin", "commit", "set", "rollback", "start"}

func verbOf(first Token) string {
	if first.Is("(") {
		return "select"
	}
	for _, verb := range commonVerbs {
		if first.Is(verb) {
			return verb
		}
	}
	return strings.ToLower(string(first.Text))
}

// Cursor returns a cursor at the start of the statement.
func (st *Statement) Cursor() *Cursor { return NewCursor(st.SQL, st.Mode) }

// SyntaxError is MySQL's error for text that makes no sense from offset on.
func SyntaxError(sql []byte, offset int) error {
	const shown = 80
	near := sql[offset:min(len(sql), offset+shown)]
	line := 1 + bytes.Count(sql[:offset], []byte("\n"))
	return mysql.NewDefaultError(mysql.ER_PARSE_ERROR,
		"You have an error in your SQL syntax; check the manual that corresponds to your MySQL server version for the right syntax to use",
		near, line)
}

// Tokens returns the statement's tokens, hints and comments included, with each slot as one token.
func (st *Statement) Tokens() []Token {
	s, slots := scanner{sql: st.SQL, mode: st.Mode}, st.Slots
	var tokens []Token
	for {
		before := s.pos
		t := s.nextWithComments()
		if len(slots) > 0 && before <= slots[0].Start && slots[0].Start <= t.Start {
			t, slots = slots[0].Token, slots[1:]
			s.pos = t.End()
		}
		if t.Kind == End {
			return tokens
		}
		tokens = append(tokens, t)
	}
}
