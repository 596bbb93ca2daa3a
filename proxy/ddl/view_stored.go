package ddl

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// store checks a view that no shard can hold, and queues it for etcd.
func (r *request) store(ctx context.Context, view *vschema.Table, columns []string, q query) error {
	if view.Declared || !vschema.ValidName(view.Name) || q.unqualified && r.session.Keyspace != view.Keyspace.Name {
		return unsupported("A view across keyspaces needs a plain name that the VSchema does not list, and its tables qualified or USE %s first", view.Keyspace.Name)
	}
	sql, err := r.portable(q.statement.SQL)
	if err != nil {
		return err
	}
	described, err := r.Describe(ctx, r.session, q.statement)
	if err != nil {
		return err
	}
	names := columnNames(described)
	if columns == nil {
		columns = names
	}
	if len(columns) != len(names) {
		return mysql.NewDefaultError(mysql.ER_VIEW_WRONG_LIST)
	}
	if name := firstDuplicate(columns); name != "" {
		return mysql.NewDefaultError(mysql.ER_DUP_FIELDNAME, name)
	}
	if r.selectsStar(q.statement.SQL) && firstDuplicate(names) == "" {
		// As in MySQL, the view keeps its columns when its tables gain some.
		for i, name := range names {
			names[i] = lexer.QuoteName(name)
		}
		sql = fmt.Sprintf("select %s from (%s) as %s", strings.Join(names, ", "), sql, quoted(view))
	}
	r.viewEdits = append(r.viewEdits, func(change *topo.Change) {
		change.SetView(routing.NameOf(view), vschema.View{SQL: sql, Columns: columns})
	})
	return nil
}

func columnNames(columns []wire.Column) []string {
	const longestName = 64
	names := make([]string, len(columns))
	for i, column := range columns {
		if names[i] = column.Name; names[i] == "" || utf8.RuneCountInString(names[i]) > longestName {
			names[i] = fmt.Sprint("Name_exp_", i+1)
		}
	}
	return names
}

func firstDuplicate(names []string) string {
	seen := map[string]bool{}
	for _, name := range names {
		if seen[strings.ToLower(name)] {
			return name
		}
		seen[strings.ToLower(name)] = true
	}
	return ""
}

func (r *request) selectsStar(sql []byte) bool {
	t := r.tokens(sql)
	for i, token := range t {
		if token.Is("*") && (t.at(i+1).IsAny("from", ",") || t.at(i-1).Is(".")) {
			return true
		}
	}
	return t.at(0).Is("table")
}

// portable spells a query so that it means the same under the default sql_mode.
func (r *request) portable(sql []byte) (string, error) {
	var text []byte
	t := r.tokens(sql)
	for i, token := range t {
		if i > 0 && token.Start > t[i-1].End() {
			text = append(text, ' ')
		}
		switch {
		case token.Kind == lexer.UserVariable || token.Kind == lexer.SystemVariable:
			return "", mysql.NewDefaultError(mysql.ER_VIEW_SELECT_VARIABLE)
		case token.Is("||") && r.mode&lexer.PipesAsConcat != 0, token.Is("not") && r.mode&lexer.HighNotPrecedence != 0, !utf8.Valid(token.Text):
			return "", unsupported("A view across keyspaces is kept as UTF-8 text under the default sql_mode, where %q would mean something else", token.Text)
		case token.Kind == lexer.QuotedName:
			text = append(text, lexer.QuoteName(token.Name())...)
		case token.Kind == lexer.String && r.mode&lexer.NoBackslashEscapes != 0:
			text = lexer.AppendString(text, lexer.Unquote(nil, token.Text, r.mode), 0)
		default:
			text = append(text, token.Text...)
		}
	}
	return string(text), nil
}
