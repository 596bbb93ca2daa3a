package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// finishingSwitches turn off what gains little on reduced inputs and has faults in MySQL 8.4:
//   - pushing a condition with parameters into a union can crash the server;
//   - a condition pushed into an index meets a row of NULLs after an aggregate of no rows;
//   - weeding out a semijoin's duplicates misses some under an outer join.
const finishingSwitches = "'default,derived_condition_pushdown=off,index_condition_pushdown=off,duplicateweedout=off'"

// openFinish reads all inputs, on the transaction's connections if there is
// one. Only then does it take a connection of its own, outside any transaction,
// and send it the temporary tables and the final query in one go.
func (x *execution) openFinish(finish *plan.Finish) (*stream, error) {
	before := x.charged
	tables, err := x.readInputs(finish)
	if err != nil {
		return nil, err
	}
	conn, err := x.ship(finish, tables)
	if err != nil {
		return nil, err
	}
	s := x.newStream(finish.Keyspace.Shards[0], conn)
	s.finish = finish
	binary := x.query.Binary && !x.raw && (finish.NeedsBinary || x.query.Statement.Params > 0)
	query := finish.Query
	if binary {
		// The tables are new each time, so the statement must be prepared anew.
		query = query.Join(plan.Text(fmt.Sprintf("\n/* %d */", x.turn.Add(1))))
	}
	if err := s.send(finish, x.render(query, binary, 0, &call{})); err != nil {
		return nil, err
	}
	err = s.start()
	x.refund(x.charged - before)
	return s, err
}

func (x *execution) readInputs(finish *plan.Finish) ([]*shipment, error) {
	tables := make([]*shipment, len(finish.Inputs))
	for i, input := range finish.Inputs {
		tables[i] = &shipment{Input: input, x: x, keys: map[int]*keySet{}, hasNull: map[int]bool{}}
		if input.Route != nil {
			for _, filter := range input.Route.Filters {
				tables[filter.Input].keys[filter.Cell] = &keySet{}
			}
		}
	}
	return tables, x.rawly(func() error {
		for _, table := range tables {
			if err := x.readInput(table, tables); err != nil {
				return err
			}
		}
		return nil
	})
}

func (x *execution) readInput(table *shipment, all []*shipment) error {
	if table.Select != nil {
		return nil
	}
	if table.System != nil {
		return x.readSystemTable(table)
	}
	var keys []*keySet
	for _, filter := range table.Route.Filters {
		keys = append(keys, all[filter.Input].keys[filter.Cell])
	}
	return x.fetchByKeys(table.Route, keys, table)
}

func (x *execution) readSystemTable(table *shipment) error {
	hints := map[string]string{}
	for column, hint := range table.System.Hints {
		if hint[0].Text == "database" && hint[0].Kind == plan.SessionPart {
			hints[column] = x.session.Keyspace
		} else if value, ok := x.valueOf(x.text(hint)); ok && value.Kind == vschema.String {
			hints[column] = string(value.Bytes)
		}
	}
	rows, err := x.system.Rows(x.ctx, x.session, table.System.Table, hints)
	if err != nil {
		return err
	}
	header := make([]wire.Column, len(table.System.Cells))
	for i, column := range table.Input.Columns {
		if header[i] = wire.TextColumn(column.Name); column.Declared.Class == vschema.ClassTimestamp {
			header[i].Type = mysql.MYSQL_TYPE_TIMESTAMP
		}
	}
	if err := table.Columns(header); err != nil {
		return err
	}
	table.local = true
	picked := make(wire.Row, len(header))
	for _, row := range rows {
		for i, cell := range table.System.Cells {
			picked[i] = row[cell]
		}
		if err := table.Row(picked); err != nil {
			return err
		}
	}
	return nil
}

// valueOf reads SQL text that is a literal.
func (x *execution) valueOf(text []byte) (vschema.Value, bool) {
	cell := lexer.CellIn(text, x.session.Mode)
	return cell.Value(x.session.Mode, x.session.Charset)
}

// exactSettings are those under which values that came from a table go into another unchanged.
func exactSettings(s *backend.Settings) *backend.Settings {
	return s.With("sql_mode", "'STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO'").With("time_zone", "'+00:00'").
		With("character_set_client", "")
}

// ship queues the temporary tables on a finishing connection, and leaves it ready for the final query.
func (x *execution) ship(finish *plan.Finish, tables []*shipment) (*backend.Conn, error) {
	conn, err := x.finisher(finish.Keyspace)
	if err != nil {
		return nil, err
	}
	x.adjust(conn)
	final := conn.Settings().With("max_heap_table_size", fmt.Sprint(4*largestInMemory))
	if !conn.IsMariaDB() {
		final = final.With("optimizer_switch", finishingSwitches)
	}
	if modes := strings.Split(x.session.Variable("sql_mode"), ","); finish.Relaxed {
		// ANSI would bring it back; the modes that it stands for are listed too.
		modes = slices.DeleteFunc(modes, func(mode string) bool { return mode == "ONLY_FULL_GROUP_BY" || mode == "ANSI" })
		final = final.With("sql_mode", "'"+strings.Join(modes, ",")+"'")
	}
	for _, table := range tables {
		if conn.Use(final); table.Select != nil {
			conn.Defer(fmt.Sprintf("create temporary table %s %s", table.Table, x.text(table.Select)))
			continue
		}
		if conn.Use(exactSettings(final)); table.local {
			conn.Use(conn.Settings().With("time_zone", final.Literal("time_zone")))
		}
		conn.Defer(table.definition())
		for _, insert := range table.inserts() {
			conn.Defer(insert)
		}
	}
	if finish.ReadOnly {
		final = final.With("transaction_read_only", "1")
	}
	conn.Use(final)
	return conn, nil
}

// finisher takes the keyspace's servers in turn, and passes over any that is down.
func (x *execution) finisher(keyspace *vschema.Keyspace) (conn *backend.Conn, err error) {
	first := int(x.turn.Add(1) % uint64(len(keyspace.Shards)))
	for i := range keyspace.Shards {
		if conn, err = x.session.Scratch(x.ctx, keyspace.Shards[(first+i)%len(keyspace.Shards)]); err == nil {
			break
		}
	}
	return conn, err
}

func (x *execution) releaseFinisher(conn *backend.Conn, finish *plan.Finish) {
	if len(finish.Inputs) > 0 && conn.Abandon() == nil {
		if !x.quiet {
			x.session.CollectWarnings(conn)
		}
		tables := make([]string, len(finish.Inputs))
		for i, input := range finish.Inputs {
			tables[i] = input.Table
		}
		if finish.ReadOnly {
			conn.Use(conn.Settings().With("transaction_read_only", ""))
		}
		conn.Defer("drop temporary table " + strings.Join(tables, ", "))
	}
	x.release(conn)
}

// nameOrigins hides the temporary tables from the client.
func nameOrigins(columns []wire.Column, origins []plan.Origin) {
	for i := range columns {
		switch c := &columns[i]; {
		case len(origins) == len(columns):
			c.Schema, c.Table, c.OrgTable, c.OrgName = origins[i].Keyspace, origins[i].Alias, origins[i].Table, origins[i].Column
		case strings.HasPrefix(c.OrgTable, vschema.InternalPrefix):
			c.OrgTable = c.Table
		}
	}
}
