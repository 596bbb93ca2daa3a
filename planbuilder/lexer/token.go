// Package lexer cuts SQL into tokens where MySQL cuts it, under the session's
// sql_mode. From the tokens it takes a statement's shape, which keys the plan
// cache, and its literals, which a cached plan routes by.
package lexer

import (
	"strings"
)

// Kind says what a token, or a slot of a statement, is.
type Kind uint8

// The kinds of token. List and Rows are slots that span several tokens.
const (
	End            Kind = iota
	Word                // a keyword or a bare name
	QuotedName          // `a`, or "a" under ANSI_QUOTES
	Operator            // punctuation too
	UserVariable        // @a
	SystemVariable      // @@a, @@session.a
	Hint                // /*+ ... */
	Invalid             // a string, name or comment left open, or a stray NUL
	Comment
	String
	Int
	Decimal
	Float
	Hex
	Bit
	Param // ?
	List  // the literals of IN (1, 2, 3)
	Rows  // the rows of INSERT ... VALUES (1, 2), (3, 4)
)

// IsValue reports whether the kind is a literal or a parameter.
func (k Kind) IsValue() bool { return k >= String && k <= Param }

// IsNumber reports whether the kind is a numeric literal.
func (k Kind) IsNumber() bool { return k >= Int && k <= Float }

// Token is a piece of a statement. Text points into the statement.
type Token struct {
	Text  []byte
	Start int
	Kind  Kind
}

// End is the offset just past the token.
func (t Token) End() int { return t.Start + len(t.Text) }

// Is reports whether the token is the given operator or lower-case keyword.
func (t Token) Is(text string) bool {
	if len(t.Text) != len(text) || (t.Kind != Word && t.Kind != Operator) {
		return false
	}
	for i, c := range t.Text {
		if lower(c) != text[i] {
			return false
		}
	}
	return true
}

// IsAny reports whether the token is one of the given operators or keywords.
func (t Token) IsAny(texts ...string) bool {
	for _, text := range texts {
		if t.Is(text) {
			return true
		}
	}
	return false
}

// IsName reports whether the token can name a table or a column.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == QuotedName }

// Name is the token's text without its quotes. For a variable it is the name
// without the at signs; a system variable keeps its scope, as in "session.a".
func (t Token) Name() string {
	switch t.Kind {
	case QuotedName:
		return unquoteName(t.Text)
	case UserVariable:
		if name := t.Text[1:]; len(name) > 0 && isQuote(name[0]) {
			return unquoteName(name)
		}
		return string(t.Text[1:])
	case SystemVariable:
		return strings.ReplaceAll(string(t.Text[2:]), "`", "")
	default:
		return string(t.Text)
	}
}

func unquoteName(quoted []byte) string {
	quote := string(quoted[:1])
	return strings.ReplaceAll(string(quoted[1:len(quoted)-1]), quote+quote, quote)
}

// Mode is the part of sql_mode that changes how text is read.
type Mode uint8

// The modes that the lexer or the parser must know of.
const (
	ANSIQuotes Mode = 1 << iota
	NoBackslashEscapes
	PipesAsConcat
	HighNotPrecedence
)

// ParseMode reads a value of sql_mode.
func ParseMode(sqlMode string) Mode {
	var mode Mode
	for name := range strings.SplitSeq(strings.ToUpper(sqlMode), ",") {
		switch name {
		case "ANSI":
			mode |= ANSIQuotes | PipesAsConcat
		case "ANSI_QUOTES":
			mode |= ANSIQuotes
		case "NO_BACKSLASH_ESCAPES":
			mode |= NoBackslashEscapes
		case "PIPES_AS_CONCAT":
			mode |= PipesAsConcat
		case "HIGH_NOT_PRECEDENCE":
			mode |= HighNotPrecedence
		}
	}
	return mode
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
