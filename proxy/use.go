package proxy

import (
	"context"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
)

// use takes its target as text, because "shop:-80@replica" is no SQL name.
func (c *client) use(stmt *lexer.Statement) error {
	cur := stmt.Cursor()
	cur.Next()
	if cur.AtEnd() {
		return cur.SyntaxError()
	}
	var target strings.Builder
	for end := cur.Peek().Start; !cur.AtEnd(); {
		if cur.Peek().Start != end {
			return cur.SyntaxError()
		}
		t := cur.Next()
		if end = t.End(); t.Kind == lexer.QuotedName {
			target.WriteString(t.Name())
		} else {
			target.Write(t.Text)
		}
	}
	c.usedAt = c.commands.Load()
	return c.session.Use(target.String())
}

// The mysql client turns use `shop@replica` into three commands: that USE, SELECT DATABASE(), and COM_INIT_DB
// with the answer. Taken at its word, the third would undo the first.

// noteEcho is told of each query, and recognizes the second command.
func (c *client) noteEcho(text []byte) {
	if now := c.commands.Load(); c.usedAt > 0 && now == c.usedAt+1 && string(text) == "SELECT DATABASE()" {
		c.echoAt = now + 1
	}
}

func (c *client) initDB(target string) error {
	return c.acknowledge(func(context.Context) error {
		if c.commands.Load() == c.echoAt && target == c.session.Keyspace && c.session.Shard == "" {
			return nil
		}
		return c.session.Use(target)
	})
}
