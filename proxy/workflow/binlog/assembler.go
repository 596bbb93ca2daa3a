package binlog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// assembler gathers events into transactions.
type assembler struct {
	Source
	deliver func(Transaction)

	current Transaction
	// open says that a BEGIN or XA START has come, and xid names the latter.
	open bool
	xid  string
	// savepoints maps a name to the number of changes before it.
	savepoints map[string]int
	// prepared holds the XA transactions that wait for their outcome, by xid.
	prepared map[string]Transaction
}

func (a *assembler) take(event *replication.BinlogEvent) error {
	switch e := event.Event.(type) {
	case *replication.GTIDEvent:
		return a.start(e)
	case *replication.GtidTaggedLogEvent:
		return a.start(&e.GTIDEvent)
	case *replication.RowsEvent:
		return a.rows(e)
	case *replication.QueryEvent:
		return a.statement(string(e.Schema), string(e.Query))
	case *replication.XIDEvent:
		a.commit()
	case *replication.TransactionPayloadEvent:
		for _, inner := range e.Events {
			if err := a.take(inner); err != nil {
				return err
			}
		}
	case *replication.GenericEvent:
		return a.undecoded(event.Header.EventType, e.Data)
	}
	return nil
}

func (a *assembler) undecoded(kind replication.EventType, data []byte) error {
	switch {
	case kind == replication.INCIDENT_EVENT:
		return fmt.Errorf("%w: the server says that it lacks some changes", ErrBroken)
	case kind != replication.XA_PREPARE_LOG_EVENT:
	case data[0] != 0 || len(a.current.Changes) == 0: // ONE PHASE, or nothing to wait for
		a.commit()
	default:
		a.prepared[a.xid] = a.current
	}
	return nil
}

func (a *assembler) start(event *replication.GTIDEvent) error {
	if event.GNO == 0 {
		return fmt.Errorf("%w: a transaction has no GTID; gtid_mode must stay ON", ErrBroken)
	}
	ids := mysql.NewMysqlGTIDSet()
	ids.AddGTIDWithTag([16]byte(event.SID), event.Tag, event.GNO)
	a.current, a.open, a.savepoints = Transaction{IDs: Position{ids}}, false, map[string]int{}
	return nil
}

func (a *assembler) commit() { a.deliver(a.current) }

func (a *assembler) statement(database, sql string) error {
	if xid, ok := strings.CutPrefix(sql, "XA START "); ok || sql == "BEGIN" {
		a.open, a.xid = true, xid
	} else if xid, ok := strings.CutPrefix(sql, "XA COMMIT "); ok {
		a.current.Changes = a.conclude(xid)
		a.commit()
	} else if xid, ok := strings.CutPrefix(sql, "XA ROLLBACK "); ok {
		a.conclude(xid)
		a.commit()
	} else if name, ok := strings.CutPrefix(sql, "SAVEPOINT "); ok {
		a.savepoints[strings.ToLower(name)] = len(a.current.Changes)
	} else if name, ok := strings.CutPrefix(sql, "ROLLBACK TO "); ok {
		a.current.Changes = a.current.Changes[:min(a.savepoints[strings.ToLower(name)], len(a.current.Changes))]
	} else {
		return a.otherStatement(database, sql)
	}
	return nil
}

// conclude takes over a prepared transaction. One that is not known changed nothing of interest.
func (a *assembler) conclude(xid string) []Change {
	prepared := a.prepared[xid]
	delete(a.prepared, xid)
	a.current.IDs.Add(prepared.IDs)
	return prepared.Changes
}

func (a *assembler) otherStatement(database, sql string) error {
	switch {
	case sql == "ROLLBACK":
		a.current.Changes = nil
		a.commit()
	case a.touchedBy(database, sql):
		return fmt.Errorf("%w past this statement on a source table: %.200s", ErrBroken, sql)
	case strings.HasSuffix(sql, " START TRANSACTION"): // CREATE TABLE .. SELECT, whose rows follow
		a.open = true
	case sql == "COMMIT" || !a.open:
		a.commit()
	}
	return nil
}

func (a *assembler) rows(event *replication.RowsEvent) error {
	table := a.followed(event.Table)
	if table == "" {
		return nil
	}
	if slices.ContainsFunc(event.SkippedColumns, func(skipped []int) bool { return len(skipped) > 0 }) {
		return fmt.Errorf("%w: a row of %s lacks columns; binlog_row_image must stay FULL", ErrBroken, table)
	}
	rows, err := convertRows(a.Tables[table], event.Rows)
	if err != nil {
		return fmt.Errorf("%w: table %s: %w", ErrBroken, table, err)
	}
	for i := 0; i < len(rows); i++ {
		change := Change{Table: table}
		switch event.Type() {
		case replication.EnumRowsEventTypeInsert:
			change.After = rows[i]
		case replication.EnumRowsEventTypeDelete:
			change.Before = rows[i]
		case replication.EnumRowsEventTypeUpdate:
			change.Before, change.After = rows[i], rows[i+1]
			i++
		default:
			return fmt.Errorf("%w: a row of %s is logged in part; binlog_row_value_options must stay empty", ErrBroken, table)
		}
		a.current.Changes = append(a.current.Changes, change)
	}
	return nil
}
