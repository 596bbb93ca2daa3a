package session

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/backend"
)

// maxConditions is how many warnings are kept for SHOW WARNINGS, as by MySQL's max_error_count.
const maxConditions = 1024

// Condition is one row of SHOW WARNINGS.
type Condition struct {
	Level   string // Note, Warning or Error
	Code    uint16
	Message string
}

// Conditions is what one statement raised.
type Conditions struct {
	List          []Condition
	Count, Errors int // also those that List has no room for
}

type diagnostics struct{ current, previous Conditions }

func (d *diagnostics) start() { d.previous, d.current = d.current, Conditions{} }

func (d *diagnostics) add(c Condition) {
	d.current.Count++
	if len(d.current.List) < maxConditions {
		d.current.List = append(d.current.List, c)
	}
}

func (d *diagnostics) addError(failure *mysql.MyError) {
	d.add(Condition{"Error", failure.Code, failure.Message})
	d.current.Errors++
}

// Warn adds a warning to the running statement.
func (s *Session) Warn(code uint16, message string) {
	s.diagnostics.add(Condition{"Warning", code, message})
}

// Note adds a note to the running statement.
func (s *Session) Note(code uint16, message string) {
	s.diagnostics.add(Condition{"Note", code, message})
}

// ForgetDeprecations drops the running statement's warnings about syntax that start with the prefix.
func (s *Session) ForgetDeprecations(prefix string) {
	current := &s.diagnostics.current
	kept := slices.DeleteFunc(current.List, func(c Condition) bool {
		return c.Code == mysql.ER_WARN_DEPRECATED_SYNTAX && strings.HasPrefix(c.Message, prefix)
	})
	current.List, current.Count = kept, current.Count-len(current.List)+len(kept)
}

// WarningCount is the running statement's count for an OK packet.
func (s *Session) WarningCount() uint16 {
	return uint16(min(s.diagnostics.current.Count, math.MaxUint16))
}

// KeepConditions returns the conditions of the previous statement, and keeps them for the next, as SHOW WARNINGS does.
func (s *Session) KeepConditions() Conditions {
	s.diagnostics.current = s.diagnostics.previous
	return s.diagnostics.current
}

// statementWarnings are about a statement's text, not its rows. Every shard raises them, and one server would once.
var statementWarnings = []uint16{
	mysql.ER_WARN_DEPRECATED_SYNTAX, mysql.ER_WARN_DEPRECATED_SYNTAX_NO_REPLACEMENT, mysql.ER_TABLE_EXISTS_ERROR,
	mysql.ER_BAD_TABLE_ERROR, mysql.ER_SP_DOES_NOT_EXIST, mysql.ER_SP_ALREADY_EXISTS, mysql.ER_DUP_INDEX,
	mysql.ER_NOT_SUPPORTED_YET,                                                                             /* sorting JSON arrays */
	mysql.ER_ILLEGAL_HA, mysql.ER_PARSE_ERROR /* a bad hint */, 3719 /* utf8 */, 3720 /* NATIONAL */, 3778, /* utf8mb3 collation */
}

// isAboutOurSQL is true of a complaint about utf8mb3 that the client did not cause. MySQL gives names
// that deprecated character set, so we spell it out in what we write for DATABASE() or information_schema.
func (s *Session) isAboutOurSQL(c Condition) bool {
	return slices.Contains(statementWarnings, c.Code) && strings.HasPrefix(c.Message, "'utf8mb3") &&
		!bytes.Contains(bytes.ToLower(s.activity.SQL), []byte("utf8"))
}

// CollectWarnings takes the warnings of the connection's last reply, before another statement clears them.
func (s *Session) CollectWarnings(conn *backend.Conn) {
	count := int(conn.TakeWarnings())
	if count == 0 {
		return
	}
	if table, err := conn.Query("SHOW WARNINGS"); err == nil { // Otherwise the count alone must do.
		earlier := s.diagnostics.current.List
		for _, row := range table.Rows {
			code, _ := strconv.ParseUint(string(row[1]), 10, 16)
			c := Condition{string(row[0]), uint16(code), conn.LogicalText(string(row[2]))}
			repeated := slices.Contains(statementWarnings, c.Code) && slices.Contains(earlier, c)
			if !repeated && !s.isAboutOurSQL(c) {
				s.diagnostics.add(c)
			}
		}
		count -= len(table.Rows)
		conn.TakeWarnings()
	}
	s.diagnostics.current.Count += max(count, 0)
}
