package engine

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// answer runs a query and sends its result to out.
func (x *execution) answer(out wire.Sink) (ok wire.OK, err error) {
	if limit, set := x.session.SelectLimit(); set && x.plan.Unlimited && !x.inner {
		out = &cappedSink{Sink: out, left: limit}
	}
	var rows uint64
	switch root := x.plan.Root.(type) {
	case *plan.Route:
		ok, rows, err = x.relay(root, out)
	case *plan.Finish:
		ok, rows, err = x.relayFinish(root, out)
	default:
		rows, err = x.stream(root, out)
	}
	if errors.Is(err, errCapped) {
		err = nil
	}
	if err == nil && !x.inner && !x.countedRows {
		x.session.FoundRows = rows
	}
	return ok, err
}

// relay copies the shards' replies to out, one after another.
func (x *execution) relay(route *plan.Route, out wire.Sink) (ok wire.OK, rows uint64, err error) {
	calls, err := x.callsFor(route)
	if err == nil && x.plan.Effects.UsesLocks {
		err = x.session.Txn.Pin(x.ctx, route.Shard, x.session.Settings())
	}
	switch {
	case err != nil:
		return ok, 0, err
	case route.ShortRead != nil && x.trace == nil && !x.raw:
		return x.relayShort(route, calls, out)
	}
	return x.relayCalls(route, calls, out)
}

func (x *execution) relayCalls(route *plan.Route, calls []call, out wire.Sink) (ok wire.OK, rows uint64, err error) {
	streams, err := x.scatter(route, calls, x.readAccess())
	if err != nil {
		return ok, 0, err
	}
	x.answered = true
	if err := streams[0].result.CopyHeader(out, route.Renames); err != nil {
		return ok, 0, err
	}
	for _, s := range streams {
		var copied uint64
		if ok, copied, err = x.copyReply(s, out); err != nil {
			return ok, rows + copied, err
		}
		rows += copied
	}
	return ok, rows, nil
}

func (x *execution) relayFinish(finish *plan.Finish, out wire.Sink) (ok wire.OK, rows uint64, err error) {
	s, err := x.openFinish(finish)
	if err != nil {
		return ok, 0, err
	}
	if x.answered = true; s.result.HasRows() {
		if err := out.Columns(s.columns()); err != nil {
			return ok, 0, err
		}
	}
	return x.copyReply(s, out)
}

func (x *execution) copyReply(s *stream, out wire.Sink) (ok wire.OK, rows uint64, err error) {
	if s.retyped {
		out = struct{ wire.Sink }{out} // hides the client, so that the rows are decoded and encoded anew
	}
	rows, err = s.result.CopyRows(s.actual.counting(out))
	if err != nil {
		return ok, rows, s.blame(err)
	}
	ok = s.result.OK()
	err = x.afterEffects(s.conn)
	s.release()
	return ok, rows, err
}

func (x *execution) stream(root plan.Node, out wire.Sink) (uint64, error) {
	rows, err := x.open(root)
	if err != nil {
		return 0, err
	}
	x.answered = true
	if err := out.Columns(rows.columns()); err != nil {
		return 0, err
	}
	return drain(rows, out)
}

// runScalars evaluates the subqueries that the rest of the plan needs as values.
func (x *execution) runScalars() error {
	x.bindings.Scalars = nil
	for _, node := range x.plan.Scalars {
		rows, err := x.spooled(node)
		if err != nil {
			return err
		}
		row, err := rows.next()
		if err != nil {
			return err
		}
		if row == nil {
			row = wire.Row{nil}
		}
		x.bindings.Scalars = append(x.bindings.Scalars, appendLiteral(nil, &rows.header[0], row[0]))
	}
	return nil
}

// beforeEffects hides what other clients left on a connection from the questions of afterEffects.
func (x *execution) beforeEffects(conn *backend.Conn) {
	if x.plan.Effects.SetsInsertID {
		x.lendInsertID(conn)
	}
	if x.plan.Effects.UsesLocks {
		conn.Taint()
	}
}

func (x *execution) lendInsertID(conn *backend.Conn) {
	conn.Defer(fmt.Sprintf("do last_insert_id(%d)", x.session.LastInsertID))
}

// afterEffects takes into the session what the statement left on its connection.
func (x *execution) afterEffects(conn *backend.Conn) error {
	effects := &x.plan.Effects
	if effects.CountsRows {
		x.countedRows = true
		if err := x.readNumber(conn, "found_rows()", &x.session.FoundRows); err != nil {
			return err
		}
	}
	if effects.SetsInsertID {
		if err := x.readNumber(conn, "last_insert_id()", &x.session.LastInsertID); err != nil {
			return err
		}
	}
	if len(effects.Assigns) > 0 {
		x.session.CollectWarnings(conn)
		return x.session.ReadBack(conn, effects.Assigns)
	}
	return nil
}

func (x *execution) readNumber(conn *backend.Conn, function string, into *uint64) error {
	x.session.CollectWarnings(conn)
	table, err := conn.Query("select " + function)
	if err != nil {
		return err
	}
	*into, err = strconv.ParseUint(string(table.Rows[0][0]), 10, 64)
	return err
}

var errCapped = errors.New("sql_select_limit is reached")

// cappedSink applies sql_select_limit.
type cappedSink struct {
	wire.Sink
	left uint64
}

func (c *cappedSink) Row(row wire.Row) error {
	if c.left == 0 {
		return errCapped
	}
	c.left--
	return c.Sink.Row(row)
}
