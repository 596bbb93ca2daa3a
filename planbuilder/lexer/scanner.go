package lexer

import (
	"bytes"
)

var wordBytes = func() (table [256]bool) {
	for c := range table {
		letter := lower(byte(c))
		table[c] = 'a' <= letter && letter <= 'z' || isDigit(byte(c)) || c == '_' || c == '$' || c >= 0x80
	}
	return table
}()

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isBitDigit(c byte) bool { return c == '0' || c == '1' }
func isHexDigit(c byte) bool { return isDigit(c) || 'a' <= lower(c) && lower(c) <= 'f' }
func isSpace(c byte) bool    { return c == ' ' || '\t' <= c && c <= '\r' }
func isQuote(c byte) bool    { return c == '\'' || c == '"' || c == '`' }

// scanner yields tokens one by one. Copying it saves its place.
type scanner struct {
	sql  []byte
	pos  int
	mode Mode

	inVersionComment bool
	// sawConditional is set by any comment that some server would run as SQL.
	sawConditional bool
}

// at is the byte at offset i, or 0 past the end.
func (s *scanner) at(i int) byte {
	if i < len(s.sql) {
		return s.sql[i]
	}
	return 0
}

// next returns the next token that is not a comment or a hint.
func (s *scanner) next() Token {
	kind, start := s.skim()
	return Token{Kind: kind, Start: start, Text: s.sql[start:s.pos]}
}

// skim is next without a Token, for long lists of values.
func (s *scanner) skim() (kind Kind, start int) {
	for {
		if c := s.at(s.pos); c == ',' || c == '(' || c == ')' {
			s.pos++
			return Operator, s.pos - 1
		} else if !wordBytes[c] && c != '\'' {
			s.skipBlanks()
		}
		start = s.pos
		if kind = s.scan(); kind != Comment && kind != Hint {
			return kind, start
		}
	}
}

func (s *scanner) nextWithComments() Token {
	s.skipBlanks()
	start := s.pos
	kind := s.scan()
	return Token{Kind: kind, Start: start, Text: s.sql[start:s.pos]}
}

// skipBlanks passes white space and the markers around a version comment's SQL.
func (s *scanner) skipBlanks() {
	for s.pos < len(s.sql) {
		switch c := s.sql[s.pos]; {
		case isSpace(c):
			s.pos++
		case c == '*' && s.inVersionComment && s.at(s.pos+1) == '/':
			s.pos += 2
			s.inVersionComment = false
		case c == '/' && s.at(s.pos+1) == '*' && s.at(s.pos+2) == '!':
			s.sawConditional = true
			version, end := s.commentVersion(s.pos + 3)
			if version > serverVersion {
				return
			}
			s.pos, s.inVersionComment = end, true
		default:
			return
		}
	}
}

func (s *scanner) run(from int, accept func(byte) bool) int {
	for from < len(s.sql) && accept(s.sql[from]) {
		from++
	}
	return from
}

func (s *scanner) scan() Kind {
	if s.pos >= len(s.sql) {
		if s.inVersionComment {
			s.inVersionComment = false
			return Invalid
		}
		return End
	}
	c, following := s.sql[s.pos], s.at(s.pos+1)
	switch {
	case wordBytes[c]:
		return s.wordOrNumber(c, following)
	case isQuote(c):
		return s.quoted()
	case c == '.' && isDigit(following) && !s.followsWord(s.pos):
		return s.number()
	case c == '#', c == '-' && following == '-' && (s.at(s.pos+2) <= ' ' || s.at(s.pos+2) == 0x7f):
		s.pos = s.run(s.pos, func(c byte) bool { return c != '\n' && c != 0 })
		return Comment
	case c == '/' && following == '*':
		return s.blockComment()
	case c == '@':
		return s.variable()
	case c == '?':
		s.pos++
		return Param
	case c == 0:
		s.pos++
		return Invalid
	}
	s.pos += s.operatorLength(c, following)
	return Operator
}

func (s *scanner) followsWord(i int) bool { return i > 0 && wordBytes[s.sql[i-1]] }

func (s *scanner) operatorLength(c, following byte) int {
	switch c {
	case '<':
		if following == '=' && s.at(s.pos+2) == '>' {
			return 3
		}
		if following == '=' || following == '>' || following == '<' {
			return 2
		}
	case '>':
		if following == '=' || following == '>' {
			return 2
		}
	case '-':
		if following == '>' && s.at(s.pos+2) == '>' {
			return 3
		}
		if following == '>' {
			return 2
		}
	case '!', ':':
		if following == '=' {
			return 2
		}
	case '|', '&':
		if following == c {
			return 2
		}
	}
	return 1
}

func (s *scanner) wordOrNumber(c, following byte) Kind {
	// After "t." even 1e5 or x' starts a name.
	if s.pos > 1 && s.sql[s.pos-1] == '.' && s.followsWord(s.pos-1) {
		return s.word()
	}
	switch {
	case c == '0' && following == 'x':
		return s.prefixedNumber(Hex, isHexDigit)
	case c == '0' && following == 'b':
		return s.prefixedNumber(Bit, isBitDigit)
	case isDigit(c):
		return s.number()
	case following == '\'' && lower(c) == 'x':
		return s.quotedNumber(Hex, isHexDigit)
	case following == '\'' && lower(c) == 'b':
		return s.quotedNumber(Bit, isBitDigit)
	}
	return s.word()
}

func (s *scanner) word() Kind {
	for s.pos < len(s.sql) && wordBytes[s.sql[s.pos]] {
		s.pos++
	}
	return Word
}

func (s *scanner) prefixedNumber(kind Kind, digit func(byte) bool) Kind {
	end := s.run(s.pos+2, digit)
	if end == s.pos+2 || wordBytes[s.at(end)] {
		return s.word()
	}
	s.pos = end
	return kind
}

func (s *scanner) quotedNumber(kind Kind, digit func(byte) bool) Kind {
	end := s.run(s.pos+2, digit)
	if s.at(end) != '\'' || kind == Hex && (end-s.pos)%2 != 0 {
		s.pos = end
		return Invalid
	}
	s.pos = end + 1
	return kind
}

func (s *scanner) number() Kind {
	kind, end := Int, s.run(s.pos, isDigit)
	if s.at(end) == '.' {
		kind, end = Decimal, s.run(end+1, isDigit)
	}
	if lower(s.at(end)) == 'e' {
		digits := end + 1
		if sign := s.at(digits); sign == '+' || sign == '-' {
			digits++
		}
		if isDigit(s.at(digits)) {
			s.pos = s.run(digits, isDigit)
			return Float
		}
	}
	if kind == Int && wordBytes[s.at(end)] {
		return s.word()
	}
	s.pos = end
	return kind
}

func (s *scanner) quoted() Kind {
	quote, kind := s.sql[s.pos], String
	if quote == '`' || quote == '"' && s.mode&ANSIQuotes != 0 {
		kind = QuotedName
	}
	escapes := kind == String && s.mode&NoBackslashEscapes == 0
	for body := s.pos + 1; ; {
		n := bytes.IndexByte(s.sql[body:], quote)
		if n < 0 {
			s.pos = len(s.sql)
			return Invalid
		}
		end := body + n + 1
		switch {
		case escapes && s.sql[end-2] == '\\' && (n-len(bytes.TrimRight(s.sql[body:end-1], `\`)))%2 == 1:
			body = end
		case s.at(end) == quote:
			body = end + 1
		default:
			s.pos = end
			return kind
		}
	}
}

func (s *scanner) variable() Kind {
	kind := UserVariable
	if s.pos++; s.at(s.pos) == '@' {
		kind = SystemVariable
		s.pos++
	}
	start := s.pos
	s.pos = s.run(s.pos, func(c byte) bool { return wordBytes[c] || c == '.' })
	quotedPart := s.pos == start || kind == SystemVariable && s.sql[s.pos-1] == '.'
	if quotedPart && isQuote(s.at(s.pos)) && s.quoted() == Invalid {
		return Invalid
	}
	return kind
}

// Tokens returns the tokens of sql, without comments and hints.
func Tokens(sql []byte, mode Mode) []Token {
	s := scanner{sql: sql, mode: mode}
	var tokens []Token
	for t := s.next(); t.Kind != End; t = s.next() {
		tokens = append(tokens, t)
	}
	return tokens
}
