package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// shardWrite is a statement for one shard, and then its outcome.
type shardWrite struct {
	shard   *vschema.Shard
	request backend.Request
	// exact has it run under exactSettings.
	exact bool
	ok    wire.OK
}

func writeOf(shard *vschema.Shard, sql []byte) shardWrite {
	return shardWrite{shard: shard, request: backend.Request{SQL: sql}}
}

// writeCopies runs the same statement on every copy of a reference table.
// The first goes ahead, so that rival writers queue there and cannot deadlock over the rest.
func (x *execution) writeCopies(writes []shardWrite, tracksID bool) error {
	return x.atomically(func() error {
		if err := x.writeAll(writes[:1], tracksID); err != nil {
			return err
		}
		defer func(was bool) { x.quiet = was }(x.quiet)
		x.quiet = true
		return x.writeAll(writes[1:], false)
	})
}

// writeTable runs statements on different shards of a table.
func (x *execution) writeTable(table *vschema.Table, writes []shardWrite, tracksID bool) error {
	if table.Kind == vschema.Reference && len(writes) > 1 {
		return x.writeCopies(writes, tracksID)
	}
	return x.writeAll(writes, tracksID)
}

// writeAll runs statements on different shards in parallel, all or none.
// With tracksID, it follows what they do to LAST_INSERT_ID().
func (x *execution) writeAll(writes []shardWrite, tracksID bool) error {
	if len(writes) > 1 && !x.atomic {
		return x.atomically(func() error { return x.writeAll(writes, tracksID) })
	}
	conns := make([]*backend.Conn, 0, len(writes))
	defer func() {
		for _, conn := range conns {
			x.release(conn)
		}
	}()
	for _, w := range writes {
		conn, err := x.conn(w.shard, txn.Write)
		if err != nil {
			return err
		}
		if conns = append(conns, conn); w.exact {
			conn.Use(exactSettings(conn.Settings()))
		}
		if tracksID {
			x.lendInsertID(conn)
		}
		x.trace.sent(x.plan.Root, w.shard, w.request.SQL)
		if err := cmp.Or(conn.Send(w.request), conn.Flush()); err != nil {
			return err
		}
	}
	for i, conn := range conns {
		if err := x.receiveWrite(conn, &writes[i], tracksID); err != nil {
			x.session.Tally.Blame(writes[i].shard)
			return err
		}
	}
	return nil
}

func (x *execution) receiveWrite(conn *backend.Conn, w *shardWrite, tracksID bool) error {
	result, err := conn.Receive()
	if err != nil {
		return err
	}
	// The OK packet has an id for explicit values too, which LAST_INSERT_ID() ignores.
	if w.ok = result.OK(); tracksID && (w.ok.LastInsertID != 0 || x.plan.Effects.SetsInsertID && w.ok.AffectedRows > 0) {
		if err := x.readNumber(conn, "last_insert_id()", &x.session.LastInsertID); err != nil {
			return err
		}
	}
	if assigns := x.plan.Effects.Assigns; len(assigns) > 0 {
		x.session.CollectWarnings(conn)
		return x.session.ReadBack(conn, assigns)
	}
	return nil
}

// write runs a statement that each shard can apply by itself.
func (x *execution) write(node *plan.Write) (wire.OK, error) {
	if route := node.Route; route.Vindex != nil && route.Vindex.Vindex.Lookup != nil && !x.atomic {
		// The lookup's rows stay locked until the write is done.
		var ok wire.OK
		err := x.atomically(func() (err error) {
			ok, err = x.write(node)
			return err
		})
		return ok, err
	}
	calls, err := x.callsFor(node.Route)
	if err != nil {
		return wire.OK{}, err
	}
	writes := make([]shardWrite, len(calls))
	for i := range calls {
		request := x.requestFor(node.Route, &calls[i])
		if len(calls) > 1 {
			request.SQL, request.Params = slices.Clone(request.SQL), slices.Clone(request.Params)
		}
		writes[i] = shardWrite{shard: calls[i].shard, request: request}
	}
	verb, run := x.query.Statement.Verb, x.writeAll
	if node.Everywhere {
		run = x.writeCopies
	}
	if err := run(writes, x.plan.Effects.SetsInsertID || verb == "insert" || verb == "replace"); err != nil {
		return wire.OK{}, err
	}
	if len(writes) == 1 || node.Everywhere {
		return writes[0].ok, nil
	}
	var total updateCounts
	for _, w := range writes {
		total.add(w.ok)
	}
	return total.ok(x.session, writes[0].ok.Info != ""), nil
}

// updateCounts adds up the outcomes of UPDATEs or DELETEs.
type updateCounts struct {
	affected, matched, changed, insertID uint64
}

const updateInfo = "Rows matched: %d  Changed: %d  Warnings: %d"

func (c *updateCounts) add(ok wire.OK) {
	numbers := infoNumbers(ok.Info)
	c.affected, c.insertID = c.affected+ok.AffectedRows, cmp.Or(ok.LastInsertID, c.insertID)
	c.matched, c.changed = c.matched+numbers[0], c.changed+numbers[1]
}

func (c *updateCounts) ok(s *session.Session, isUpdate bool) wire.OK {
	ok := wire.OK{AffectedRows: c.affected, LastInsertID: c.insertID}
	if isUpdate {
		ok.Info = fmt.Sprintf(updateInfo, c.matched, c.changed, s.WarningCount())
	}
	return ok
}

// infoNumbers reads the three counts of an OK packet's text, in whatever language it is.
func infoNumbers(info string) (numbers [3]uint64) {
	at, inNumber := -1, false
	for _, c := range []byte(info) {
		isDigit := '0' <= c && c <= '9'
		if isDigit && !inNumber {
			at++
		}
		if inNumber = isDigit; isDigit && at < len(numbers) {
			numbers[at] = 10*numbers[at] + uint64(c-'0')
		}
	}
	return numbers
}
