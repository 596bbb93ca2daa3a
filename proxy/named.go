package proxy

import (
	"context"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/engine"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// prepareNamed runs PREPARE name FROM text.
func (c *client) prepareNamed(ctx context.Context, stmt *lexer.Statement) error {
	cur := stmt.Cursor()
	cur.Next()
	name, ok := cur.Name()
	if !ok || !cur.Accept("from") {
		return cur.SyntaxError()
	}
	text, err := c.textToPrepare(ctx, cur)
	if err != nil {
		return err
	}
	if !cur.AtEnd() {
		return cur.SyntaxError()
	}
	name = strings.ToLower(name)
	delete(c.named, name)
	p, _, err := c.prepare(ctx, text)
	if err != nil {
		return err
	}
	if c.named == nil {
		c.named = map[string]*prepared{}
	}
	c.named[name] = p
	return nil
}

func (c *client) textToPrepare(ctx context.Context, cur *lexer.Cursor) (text []byte, err error) {
	switch cur.Peek().Kind {
	case lexer.UserVariable:
		params, err := c.session.Params(ctx, []string{cur.Next().Name()})
		if err != nil {
			return nil, err
		}
		if text = params[0].Value(nil).Bytes; text == nil {
			return nil, lexer.SyntaxError([]byte("NULL"), 0)
		}
	case lexer.String:
		for cur.Peek().Kind == lexer.String {
			text = append(text, lexer.Unquote(nil, cur.Next().Text, c.session.Mode)...)
		}
	default:
		return nil, cur.SyntaxError()
	}
	return text, nil
}

// executeNamed runs EXECUTE name USING @a, @b.
func (c *client) executeNamed(ctx context.Context, stmt *lexer.Statement, out wire.Sink) (wire.OK, error) {
	name, variables, err := parseExecute(stmt.Cursor())
	if err != nil {
		return wire.OK{}, err
	}
	p := c.named[strings.ToLower(name)]
	if p == nil {
		return wire.OK{}, unknownStatement(name, "EXECUTE")
	}
	if len(variables) != p.Params {
		return wire.OK{}, mysql.NewDefaultError(mysql.ER_WRONG_ARGUMENTS, "EXECUTE")
	}
	if err := c.followMode(p); err != nil {
		return wire.OK{}, err
	}
	q := engine.Query{Statement: &p.Statement}
	if p.Verb == "call" { // A variable may stand for an OUT parameter.
		q.Statement, err = substitute(&p.Statement, func(dst []byte, i int) []byte {
			return append(append(dst, '@'), lexer.QuoteName(variables[i])...)
		})
	} else {
		q.Params, err = c.session.Params(ctx, variables)
		q.Binary = len(q.Params) > 0
	}
	if err != nil {
		return wire.OK{}, err
	}
	c.session.Becomes(q.Statement.SQL)
	c.swapTarget(p)
	defer c.swapTarget(p)
	return c.dispatch(ctx, q, out)
}

func parseExecute(cur *lexer.Cursor) (name string, variables []string, err error) {
	cur.Next()
	name, ok := cur.Name()
	for more := ok && cur.Accept("using"); more; more = cur.Accept(",") {
		if cur.Peek().Kind != lexer.UserVariable {
			return "", nil, cur.SyntaxError()
		}
		variables = append(variables, cur.Next().Name())
	}
	if !ok || !cur.AtEnd() {
		return "", nil, cur.SyntaxError()
	}
	return name, variables, nil
}

// deallocate runs DEALLOCATE PREPARE and DROP PREPARE.
func (c *client) deallocate(stmt *lexer.Statement) error {
	cur := stmt.Cursor()
	if cur.Next(); !cur.Accept("prepare") {
		return cur.SyntaxError()
	}
	name, ok := cur.Name()
	if !ok || !cur.AtEnd() {
		return cur.SyntaxError()
	}
	if c.named[strings.ToLower(name)] == nil {
		return unknownStatement(name, "DEALLOCATE PREPARE")
	}
	delete(c.named, strings.ToLower(name))
	return nil
}
