package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// batchWait is how long the rows of a slow file wait for their batch to fill.
const batchWait = 100 * time.Millisecond

// errLocalFilesDisabled has MySQL's number for a client that does not allow LOAD DATA LOCAL.
var errLocalFilesDisabled = mysql.NewError(3948, "Loading local data is disabled; this must be enabled on both the client and server sides")

// loader turns the records of a file into rows of an INSERT.
type loader struct {
	*inserter
	*loadStatement
	// cells gives each of the INSERT's columns as SQL, with a fill for each field that it is made from.
	cells   []plan.Template
	records int
}

// loadData runs LOAD DATA LOCAL INFILE as a stream of INSERT IGNOREs or REPLACEs, all in one atomic statement.
func (x *execution) loadData() (wire.OK, error) {
	statement, err := parseLoad(x.query.Statement)
	if err != nil {
		return wire.OK{}, err
	}
	if x.query.LocalFile == nil {
		return wire.OK{}, errLocalFilesDisabled
	}
	l, err := x.newLoader(statement)
	if err != nil {
		return wire.OK{}, err
	}
	file, err := x.query.LocalFile(statement.file)
	if err != nil {
		return wire.OK{}, err
	}
	err = x.atomically(func() error {
		// Closing reads the rest of the file, and fails if the client broke off.
		return cmp.Or(l.load(file), file.Close())
	})
	deleted, skipped := uint64(0), l.duplicates
	if l.Conflict == plan.Replace {
		deleted, skipped = skipped, deleted
	}
	return wire.OK{
		AffectedRows: l.affected, LastInsertID: l.ids.finish(l.inserter),
		Info: fmt.Sprintf("Records: %d  Deleted: %d  Skipped: %d  Warnings: %d", l.records, deleted, skipped, x.session.WarningCount()),
	}, err
}

// planLoad plans the INSERT that stands for a LOAD DATA, with the given columns or else all.
func (x *execution) planLoad(statement *loadStatement, columns []string) (*plan.Insert, error) {
	sql := fmt.Sprintf("%s into %s (%s) values (%s)", statement.verb, statement.table,
		strings.Join(columns, ", "), strings.Join(slices.Repeat([]string{"default"}, len(columns)), ", "))
	if err := x.rescan([]byte(sql)); err != nil {
		return nil, err
	}
	if err := x.prepare(x.schemas.Router()); err != nil {
		return nil, err
	}
	node, ok := x.plan.Root.(*plan.Insert)
	if !ok {
		return nil, notSupported("LOAD DATA into %s, which is not a table that it knows", statement.table)
	}
	return node, nil
}

func (x *execution) newLoader(statement *loadStatement) (*loader, error) {
	if len(statement.fields) == 0 {
		all, err := x.planLoad(statement, nil)
		if err != nil {
			return nil, err
		}
		for _, c := range all.Columns {
			statement.fields = append(statement.fields, loadField{name: c.Name})
		}
	}
	columns, cells, err := statement.columns(x.session.Mode)
	if err != nil {
		return nil, err
	}
	node, err := x.planLoad(statement, columns)
	if err != nil {
		return nil, err
	}
	volatile := *node
	volatile.Volatile = len(statement.assignments) > 0
	in, err := x.newInserter(&volatile)
	return &loader{inserter: in, loadStatement: statement, cells: cells}, err
}

// load reads the file on a goroutine of its own, so that a batch can go out while the client is silent.
func (l *loader) load(file io.Reader) error {
	blocks, stop := make(chan []byte), make(chan struct{})
	var readErr error
	go func() {
		defer close(blocks)
		for readErr == nil {
			block := make([]byte, 64<<10)
			var n int
			n, readErr = file.Read(block)
			select {
			case blocks <- block[:n]:
			case <-stop:
				return
			}
		}
	}()
	err := l.consume(blocks)
	close(stop)
	for range blocks { // waits for the reader to let go of the client's connection
	}
	if err == nil && !errors.Is(readErr, io.EOF) {
		return readErr
	}
	return err
}

func (l *loader) consume(blocks <-chan []byte) error {
	flush := time.NewTicker(batchWait)
	defer flush.Stop()
	reader := recordReader{format: l.format}
	for open := true; open; {
		var block []byte
		select {
		case block, open = <-blocks:
		case <-flush.C:
			if err := l.flush(); err != nil {
				return err
			}
			continue
		}
		if err := reader.feed(block, !open, l.record); err != nil {
			return err
		}
		if int64(len(reader.rest)) > l.config.QueryMemory {
			return overBudget("One line of the file needs", l.config.QueryMemory, "limits.query_memory")
		}
	}
	return l.flush()
}

func (l *loader) record(fields [][]byte) error {
	if l.skipLines > 0 {
		l.skipLines--
		return nil
	}
	l.records++
	if len(fields) > len(l.fields) {
		l.session.Warn(mysql.ER_WARN_TOO_MANY_RECORDS, mysql.NewDefaultError(mysql.ER_WARN_TOO_MANY_RECORDS, l.records).Message)
	}
	fills := make([][]byte, len(l.fields))
	for i, field := range l.fields {
		switch {
		case i >= len(fields) && !field.variable:
			l.session.Warn(mysql.ER_WARN_TOO_FEW_RECORDS, mysql.NewDefaultError(mysql.ER_WARN_TOO_FEW_RECORDS, l.records).Message)
			fills[i] = defaultCell
		case i >= len(fields) || fields[i] == nil:
			fills[i] = []byte("NULL")
		default:
			fills[i] = appendText(nil, l.charsetFor(field), fields[i])
		}
	}
	row := make([][]byte, len(l.cells), len(l.inserter.columns))
	for i, cell := range l.cells {
		if len(cell) == 1 && cell[0].Kind == plan.FillPart {
			row[i] = fills[cell[0].Index]
		} else {
			row[i] = l.text(cell, fills...)
		}
	}
	return l.add(row)
}

// charsetFor lets bytes into a binary column as they are, whatever the file's character set.
func (l *loader) charsetFor(field loadField) string {
	c := l.Table.Schema.Column(field.name)
	if !field.variable && (c.Class == vschema.ClassBinary || c.Class == vschema.ClassBit || c.Class == vschema.ClassGeometry) {
		return "binary"
	}
	return cmp.Or(l.charset, "utf8mb4")
}
