package wire

import (
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// OK is what a server says of a statement that succeeded.
type OK struct {
	AffectedRows, LastInsertID uint64
	Warnings                   uint16
	Info                       string
}

// IsEnd tells the packet that ends a series of rows from a row.
func IsEnd(packet []byte) bool {
	return len(packet) > 0 && packet[0] == mysql.EOF_HEADER && len(packet) < maxFrame
}

// ParseOK decodes an OK packet, or the one that ends rows, with its status flags.
// The start or end of a transaction does not count as SERVER_SESSION_STATE_CHANGED.
func ParseOK(packet []byte) (ok OK, status uint16, err error) {
	d := decoder{rest: packet}
	d.take(1)
	ok.AffectedRows, ok.LastInsertID = d.number(), d.number()
	status, ok.Warnings = uint16(d.fixed(2)), uint16(d.fixed(2))
	if len(d.rest) > 0 {
		ok.Info = string(d.text())
	}
	if status&mysql.SERVER_SESSION_STATE_CHANGED != 0 && len(d.rest) > 0 && onlyTransactionState(d.text()) {
		status &^= mysql.SERVER_SESSION_STATE_CHANGED
	}
	return ok, status, d.err()
}

// onlyTransactionState spots the report that MySQL 8.4 sends on BEGIN and COMMIT, though nobody asked for it.
func onlyTransactionState(changes []byte) bool {
	d := decoder{rest: changes}
	kind, _ := d.fixed(1), d.text()
	return kind == mysql.SESSION_TRACK_TRANSACTION_STATE && len(d.rest) == 0
}

// ParseError decodes an error packet.
func ParseError(packet []byte) *mysql.MyError {
	d := decoder{rest: packet}
	d.take(1)
	failure := mysql.NewError(uint16(d.fixed(2)), "")
	if len(d.rest) > 0 && d.rest[0] == '#' {
		d.take(1)
		failure.State = string(d.take(5))
	}
	if d.short {
		return ErrMalformed
	}
	failure.Message = string(d.rest)
	return failure
}

// ParseColumnCount decodes the packet that starts a result set.
func ParseColumnCount(packet []byte) (int, error) {
	d := decoder{rest: packet}
	count := d.number()
	if len(d.rest) > 0 || count > 1<<16 {
		return 0, ErrMalformed
	}
	return int(count), d.err()
}

// Prepared is the start of a server's reply to COM_STMT_PREPARE.
type Prepared struct {
	ID              uint32
	Columns, Params int
}

// ParsePrepared decodes the first packet of a successful reply to COM_STMT_PREPARE.
func ParsePrepared(packet []byte) (Prepared, error) {
	d := decoder{rest: packet}
	d.take(1)
	prepared := Prepared{ID: uint32(d.fixed(4)), Columns: int(d.fixed(2)), Params: int(d.fixed(2))}
	return prepared, d.err()
}

// SQLError is err as a client sees it: the MySQL error inside it, or else error 1105 with its text.
func SQLError(err error) *mysql.MyError {
	if failure, ok := errors.AsType[*mysql.MyError](err); ok {
		return failure
	}
	return mysql.NewError(mysql.ER_UNKNOWN_ERROR, err.Error())
}

// HasCode tells whether err is a MySQL error with one of the numbers.
func HasCode(err error, codes ...uint16) bool {
	failure, ok := errors.AsType[*mysql.MyError](err)
	return ok && slices.Contains(codes, failure.Code)
}

func appendError(dst []byte, failure *mysql.MyError) []byte {
	state := failure.State
	if len(state) != len(mysql.DEFAULT_MYSQL_STATE) {
		state = mysql.DEFAULT_MYSQL_STATE
	}
	dst = appendFixed(append(dst, mysql.ERR_HEADER), uint64(failure.Code), 2)
	return append(append(append(dst, '#'), state...), failure.Message...)
}

func appendOK(dst []byte, header byte, ok OK, status uint16) []byte {
	dst = mysql.AppendLengthEncodedInteger(append(dst, header), ok.AffectedRows)
	dst = mysql.AppendLengthEncodedInteger(dst, ok.LastInsertID)
	dst = appendFixed(appendFixed(dst, uint64(status), 2), uint64(ok.Warnings), 2)
	if ok.Info != "" {
		dst = appendText(dst, ok.Info)
	}
	return dst
}
