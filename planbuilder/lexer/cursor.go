package lexer

// Cursor reads a statement token by token, for the statements that are simple
// enough to parse by hand. It skips comments. Copying it saves its place.
type Cursor struct {
	scanner scanner
	current Token
	// consumed is the offset past the last token taken.
	consumed int
}

// NewCursor returns a cursor at the start of sql.
func NewCursor(sql []byte, mode Mode) *Cursor {
	c := &Cursor{scanner: scanner{sql: sql, mode: mode}}
	c.current = c.scanner.next()
	return c
}

// Peek returns the next token without taking it.
func (c *Cursor) Peek() Token { return c.current }

// Next takes the next token. At the end it returns tokens of kind End.
func (c *Cursor) Next() Token {
	t := c.current
	c.consumed, c.current = t.End(), c.scanner.next()
	return t
}

// AtEnd reports whether all tokens are taken.
func (c *Cursor) AtEnd() bool { return c.current.Kind == End }

// Accept takes the given lower-case keywords or operators if all come next, in order.
func (c *Cursor) Accept(texts ...string) bool {
	ahead := *c
	for _, text := range texts {
		if !ahead.Next().Is(text) {
			return false
		}
	}
	*c = ahead
	return true
}

// Name takes a bare or quoted name.
func (c *Cursor) Name() (string, bool) {
	if !c.current.IsName() {
		return "", false
	}
	return c.Next().Name(), true
}

// NameOrString takes a name or a string, as in SET NAMES 'utf8mb4'.
func (c *Cursor) NameOrString() (string, bool) {
	if c.current.Kind == String {
		return string(Unquote(nil, c.Next().Text, c.scanner.mode)), true
	}
	return c.Name()
}

// QualifiedName takes "name" or "qualifier.name".
func (c *Cursor) QualifiedName() (qualifier, name string, ok bool) {
	if name, ok = c.Name(); ok && c.Accept(".") {
		qualifier = name
		name, ok = c.Name()
	}
	return qualifier, name, ok
}

// Until takes tokens up to the end, an unmatched closing parenthesis, or one
// of the given keywords or operators outside parentheses, and returns their text.
func (c *Cursor) Until(stops ...string) []byte {
	start := c.current.Start
	for depth := 0; !c.AtEnd(); c.Next() {
		if depth == 0 && (c.current.Is(")") || c.current.IsAny(stops...)) {
			break
		}
		if c.current.Is("(") {
			depth++
		} else if c.current.Is(")") {
			depth--
		}
	}
	return c.scanner.sql[start:max(start, c.consumed)]
}

// Rest is the text from the next token on.
func (c *Cursor) Rest() []byte { return c.scanner.sql[c.current.Start:] }

// SyntaxError is MySQL's error for a statement that makes no sense from the next token on.
func (c *Cursor) SyntaxError() error { return SyntaxError(c.scanner.sql, c.current.Start) }
