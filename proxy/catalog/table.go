package catalog

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// lookUp finds the table that a statement names. One of information_schema has a name only.
func (o *outlook) lookUp(ctx context.Context, written routing.Name) (entry, error) {
	if written.Keyspace == "" && o.session.Keyspace == "" {
		resolution, err := o.router.Resolve(written, "", o.session.Tablet)
		if err != nil {
			return entry{}, err
		}
		written.Keyspace = resolution.Targets[0].Keyspace.Name
	}
	keyspace, err := o.keyspace(written.Keyspace)
	if err != nil {
		return entry{}, err
	}
	name := routing.Name{Keyspace: keyspace, Table: written.Table}
	if table := o.session.Temporary[name]; table != nil || keyspace == informationSchema {
		return entry{name, table}, nil
	}
	e, err := o.find(name)
	if wire.HasCode(err, mysql.ER_NO_SUCH_TABLE) && o.Schemas.Refresh(ctx) == nil { // it may have been made straight on a shard
		if o.router = o.Schemas.Router(); o.router.VSchema.Keyspaces[keyspace] != nil {
			return o.find(name)
		}
	}
	return e, err
}

// askHolder runs a statement about an entry, with its physical name between the given texts.
func (o *outlook) askHolder(ctx context.Context, e entry, before, after string) (Answer, error) {
	if e.table == nil {
		conn, err := o.session.AnyShard(ctx)
		if err != nil {
			return Answer{}, err
		}
		return o.relay(conn, before+informationSchema+"."+lexer.QuoteName(e.name.Table)+after)
	}
	borrow := o.session.Scratch
	if o.session.Temporary[e.name] != nil {
		borrow = func(ctx context.Context, shard *vschema.Shard) (*backend.Conn, error) {
			return o.session.Conn(ctx, shard, txn.NoTable)
		}
	}
	conn, err := borrow(ctx, o.shardsOf(e.table)[0])
	if err != nil {
		return Answer{}, err
	}
	answer, err := o.relay(conn, before+lexer.QuoteName(e.table.Name)+after)
	if wire.HasCode(err, mysql.ER_NO_SUCH_TABLE) {
		return Answer{}, errNoTable(e.name)
	}
	return answer, err
}

func (sh *show) tableName() (name routing.Name, err error) {
	var ok bool
	if name.Keyspace, name.Table, ok = sh.cur.QualifiedName(); !ok {
		return name, sh.cur.SyntaxError()
	}
	return name, nil
}

// tableAndFilter reads: {FROM | IN} table [{FROM | IN} database] [LIKE ... | WHERE ...]
func (sh *show) tableAndFilter(ctx context.Context) (e entry, f filter, err error) {
	if !sh.cur.Accept("from") && !sh.cur.Accept("in") {
		return e, f, sh.cur.SyntaxError()
	}
	name, err := sh.tableName()
	if err != nil {
		return e, f, err
	}
	keyspace, err := sh.from()
	if err != nil {
		return e, f, err
	}
	if f, err = parseFilter(sh.cur); err != nil {
		return e, f, err
	}
	e, err = sh.lookUp(ctx, routing.Name{Keyspace: cmp.Or(keyspace, name.Keyspace), Table: name.Table})
	return e, f, err
}

// ofTable asks a shard where it can, since only that sees temporary tables.
func (sh *show) ofTable(ctx context.Context, what string, l listing, e entry, f filter) (Answer, error) {
	mode := sh.stmt.Mode
	if e.storedView() || !session.IsPlain([]byte(f.condition), mode) {
		return Answer{Select: l.where("table_schema", e.name.Keyspace, mode).where("table_name", e.name.Table, mode).sql(f, mode)}, nil
	}
	if sh.extended {
		what = "extended " + what
	}
	return sh.askHolder(ctx, e, "show "+what+" from ", f.sql(mode))
}

func (sh *show) columns(ctx context.Context) (Answer, error) {
	e, f, err := sh.tableAndFilter(ctx)
	if err != nil {
		return Answer{}, err
	}
	if sh.full {
		return sh.ofTable(ctx, "full columns", fullColumnsListing, e, f)
	}
	return sh.ofTable(ctx, "columns", columnsListing, e, f)
}

// describe reads what follows DESCRIBE: table [column | pattern]
func (sh *show) describe(ctx context.Context) (Answer, error) {
	name, err := sh.tableName()
	if err != nil {
		return Answer{}, err
	}
	var f filter
	if pattern, ok := sh.cur.NameOrString(); ok {
		f.pattern = &pattern
	}
	if err := expectEnd(sh.cur); err != nil {
		return Answer{}, err
	}
	e, err := sh.lookUp(ctx, name)
	if err != nil {
		return Answer{}, err
	}
	return sh.ofTable(ctx, "columns", columnsListing, e, f)
}

func (sh *show) index(ctx context.Context) (Answer, error) {
	e, f, err := sh.tableAndFilter(ctx)
	if err != nil {
		return Answer{}, err
	}
	answer, err := sh.ofTable(ctx, "index", indexListing, e, f)
	if answer.Result != nil {
		for _, row := range answer.Result.Rows {
			row[0] = []byte(e.name.Table)
		}
	}
	return answer, err
}

// Fields answers COM_FIELD_LIST. The pattern is that of a LIKE, or empty for all columns.
func (c *Catalog) Fields(ctx context.Context, s *session.Session, table, pattern string) ([]wire.Column, error) {
	columns, err := c.Describe(ctx, s, "select * from "+lexer.QuoteName(table))
	if err != nil || pattern == "" {
		return columns, err
	}
	wanted := regexp.MustCompile("(?is)^" + strings.NewReplacer(`\\_`, "_", `\\%`, "%", "_", ".", "%", ".*").Replace(
		regexp.QuoteMeta(strings.ToValidUTF8(pattern, "_"))) + "$")
	return slices.DeleteFunc(columns, func(column wire.Column) bool { return !wanted.MatchString(column.Name) }), nil
}
