package session

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
)

// maxSettingsSize bounds the SET that carries a session's variables to a shard. Strings travel in hexadecimal.
const maxSettingsSize = 32 << 20

// ownVariable is a system variable that the proxy answers itself, because a pooled connection's would mislead.
type ownVariable struct {
	kind    valueKind
	initial string
	read    func(*Session) string // for one that is not simply stored
}

var ownVariables = map[string]ownVariable{
	"autocommit":         {kind: flagValue, read: (*Session).autocommitText},
	"last_insert_id":     {kind: unsignedValue, read: (*Session).lastInsertIDText},
	"identity":           {kind: unsignedValue, read: (*Session).lastInsertIDText},
	"warning_count":      {kind: unsignedValue, read: func(s *Session) string { return strconv.Itoa(s.diagnostics.previous.Count) }},
	"error_count":        {kind: unsignedValue, read: func(s *Session) string { return strconv.Itoa(s.diagnostics.previous.Errors) }},
	"max_allowed_packet": {kind: unsignedValue, read: func(s *Session) string { return strconv.Itoa(s.defaults.maxPacket) }},
	"pseudo_thread_id":   {kind: unsignedValue, read: func(s *Session) string { return fmt.Sprint(s.ID) }},

	"sql_select_limit":    {kind: unsignedValue, initial: strconv.FormatUint(math.MaxUint64, 10)},
	"completion_type":     {kind: textValue, initial: "NO_CHAIN"},
	"wait_timeout":        {kind: unsignedValue, initial: "28800"},
	"interactive_timeout": {kind: unsignedValue, initial: "28800"},
	"net_read_timeout":    {kind: unsignedValue, initial: "30"},
	"net_write_timeout":   {kind: unsignedValue, initial: "60"},
	"version_comment":     {kind: textValue, initial: "Switchyard"},

	// The shards have no transaction history in common. Told otherwise, mysqldump would try to record it.
	"gtid_mode":     {kind: textValue, initial: "OFF"},
	"gtid_executed": {kind: textValue},
	"gtid_purged":   {kind: textValue},

	// Drivers set these, and do without the reports.
	"session_track_gtids":            {kind: textValue, initial: "OFF"},
	"session_track_schema":           {kind: flagValue, initial: "0"},
	"session_track_state_change":     {kind: flagValue, initial: "0"},
	"session_track_system_variables": {kind: textValue},
	"session_track_transaction_info": {kind: textValue, initial: "OFF"},
}

func (s *Session) autocommitText() string {
	if s.Txn.Autocommit() {
		return "1"
	}
	return "0"
}

func (s *Session) lastInsertIDText() string { return strconv.FormatUint(s.LastInsertID, 10) }

// OwnsVariable tells whether the proxy answers a system variable itself. The name is in lower case.
func OwnsVariable(name string) bool {
	_, owned := ownVariables[name]
	return owned
}

// OwnsGlobal tells whether the proxy also answers an owned variable's global value.
func OwnsGlobal(name string) bool {
	return name == "version_comment" || name == "max_allowed_packet" || OwnsVariable(name) && strings.HasPrefix(name, "gtid_")
}

// Settings gives the variables that shard connections must have, user variables included.
func (s *Session) Settings() *backend.Settings { return s.settings }

// Variable gives the value of a system variable that the client has set or the proxy knows, and otherwise "".
// Known are the owned variables, sql_mode, time_zone, div_precision_increment, group_concat_max_len,
// character_set_client, character_set_results ("NULL" for none) and collation_connection.
func (s *Session) Variable(name string) string {
	variable, owned := ownVariables[name]
	if !owned {
		return cmp.Or(strings.Trim(s.settings.Literal(name), "'"), baseNames[name])
	}
	if variable.read != nil {
		return variable.read(s)
	}
	if text, set := s.own[name]; set {
		return text
	}
	return variable.initial
}

// ShownVariable gives an owned variable as SHOW VARIABLES spells it.
func (s *Session) ShownVariable(name string) string {
	if ownVariables[name].kind == flagValue {
		return map[string]string{"0": "OFF", "1": "ON"}[s.Variable(name)]
	}
	return s.Variable(name)
}

// SelectLimit gives sql_select_limit, if it limits anything.
func (s *Session) SelectLimit() (n uint64, set bool) {
	text, set := s.own["sql_select_limit"]
	if !set {
		return 0, false
	}
	n, err := strconv.ParseUint(text, 10, 64)
	return n, err == nil && n != math.MaxUint64
}

// Timeout gives wait_timeout or net_write_timeout.
func (s *Session) Timeout(name string) time.Duration {
	seconds, _ := strconv.Atoi(s.Variable(name)) // MySQL has checked it.
	return time.Duration(seconds) * time.Second
}

// AppendValue appends an SQL expression with the value and type of "@@name", for an owned variable, or of
// the function last_insert_id, row_count, found_rows, database, user, current_user or connection_id.
func (s *Session) AppendValue(dst []byte, name string) []byte {
	v := s.valueOf(name)
	switch v.kind {
	case nullValue:
		return append(dst, "CONVERT(NULL USING utf8mb3)"...)
	case textValue:
		return append(append(dst, "_utf8mb3 "...), stringLiteral(v.text)...)
	case unsignedValue:
		return append(dst, v.literal()...)
	default: // A bare number would be a position in ORDER BY.
		return fmt.Appendf(dst, "CAST(%s AS SIGNED)", v.text)
	}
}

func (s *Session) valueOf(name string) value {
	switch name {
	case "row_count":
		return value{kind: signedValue, text: strconv.FormatInt(s.rowCount, 10)}
	case "found_rows":
		return value{kind: signedValue, text: strconv.FormatUint(s.FoundRows, 10)}
	case "connection_id":
		return s.valueOf("pseudo_thread_id")
	case "user":
		return value{kind: textValue, text: s.User + "@" + s.Host}
	case "current_user":
		return value{kind: textValue, text: s.User + "@%"}
	case "database":
		if s.Keyspace == "" {
			return value{}
		}
		return value{kind: textValue, text: s.databaseName()}
	}
	name = strings.TrimPrefix(name, "@@")
	return value{kind: ownVariables[name].kind, text: s.Variable(name)}
}

// forward records a variable that shard connections must have.
func (s *Session) forward(name string, v value) {
	literal := v.settingLiteral()
	switch {
	case isUserVariable(name) && v == neverSet, v.kind == textValue && v.text != "" && v.text == baseNames[name]:
		literal = ""
	case isUserVariable(name):
		literal = v.literal()
	}
	s.settings = s.settings.With(name, literal)
}

func isUserVariable(name string) bool { return strings.HasPrefix(name, "@") }

// variablesChanged updates what follows from the variables.
func (s *Session) variablesChanged() {
	s.Mode, s.Charset = lexer.ParseMode(s.Variable("sql_mode")), s.Variable("character_set_client")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.activity.IdleLimit = s.Timeout("wait_timeout")
}

// checkSize goes back to the earlier settings if the present ones are too large.
func (s *Session) checkSize(before *backend.Settings) error {
	if s.settings.Size() <= maxSettingsSize {
		return nil
	}
	s.settings = before
	return mysql.NewError(mysql.ER_OUT_OF_RESOURCES,
		fmt.Sprintf("A connection's user variables may hold %d MB in all", maxSettingsSize/2>>20))
}
