package lexer

import "bytes"

// Split cuts the first statement off a multi-statement query. The rest is nil
// when nothing but white space and semicolons follows.
func Split(sql []byte, mode Mode) (first, rest []byte) {
	if bytes.IndexByte(sql, ';') < 0 {
		return sql, nil
	}
	s := scanner{sql: sql, mode: mode}
	t := s.next()
	if t.IsAny("create", "alter") && definesProgram(s) {
		t = s.endOfProgram()
	}
	for t.Kind != End && !t.Is(";") {
		t = s.next()
	}
	if t.Kind == End || s.inVersionComment {
		return sql, nil
	}
	if rest = sql[t.End():]; len(bytes.Trim(rest, "; \t\r\n")) == 0 {
		rest = nil
	}
	return sql[:t.Start], rest
}

// definesProgram reports whether a CREATE has a body that may hold semicolons.
func definesProgram(s scanner) bool {
	for t := s.next(); t.Kind != End; t = s.next() {
		if t.IsAny("table", "view", "index", "database", "schema", "user", ";") {
			return false
		}
		if t.IsAny("trigger", "procedure", "function", "event") {
			return true
		}
	}
	return false
}

// endOfProgram returns the semicolon after a stored program's body. A body
// that is a bare IF or loop, with no BEGIN around it, takes all that is left.
func (s *scanner) endOfProgram() Token {
	depth, bare := 0, false
	for {
		t := s.next()
		switch {
		case t.Kind == End, t.Is(";") && depth <= 0 && !bare:
			return t
		case t.IsAny("begin", "case"):
			depth++
		case t.IsAny("then", "while", "loop", "repeat") && depth == 0:
			bare = true
		case t.Is("end"):
			ahead := *s
			closes := ahead.next()
			if closes.IsAny("if", "while", "loop", "repeat", "case") {
				*s = ahead
			}
			if !closes.IsAny("if", "while", "loop", "repeat") {
				depth--
			}
		}
	}
}
