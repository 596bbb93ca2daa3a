package proxy

import (
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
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
	return c.aimAt(target.String())
}

func (c *client) aimAt(target string) error {
	c.afterUse = c.commands.Load() + 1
	return c.session.Use(target)
}

// confirmsUse recognizes the query that the mysql client sends after use `shop@replica`. It passes the answer
// to COM_INIT_DB, where the bare keyspace would lead back to the primaries.
func (c *client) confirmsUse(text []byte) bool {
	return c.session.Tablet != vschema.Primary && c.commands.Load() == c.afterUse && string(text) == "SELECT DATABASE()"
}

func (c *client) sendTarget() error {
	c.wire.StartResult(false)
	table := wire.Table{Header: []wire.Column{wire.TextColumn("DATABASE()")}, Rows: []wire.Row{wire.TextRow(c.session.Target())}}
	if err := table.CopyTo(c.wire); err != nil {
		return err
	}
	return c.wire.Finish(wire.OK{})
}
