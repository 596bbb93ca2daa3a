package session

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
)

// routinesWithVariables lists all of the database's, since one may call another.
const routinesWithVariables = "SELECT CAST(routine_definition AS BINARY), CAST(sql_mode AS BINARY) FROM information_schema.routines " +
	"WHERE routine_schema = DATABASE() AND routine_definition LIKE '%@%' LIMIT 100000"

// BeforeCall readies a connection for a stored procedure, which may read and change any of its state.
func (s *Session) BeforeCall(conn *backend.Conn) {
	s.writes.add(anyTable)
	conn.Taint()
	conn.Defer(fmt.Sprintf("DO LAST_INSERT_ID(%d)", s.LastInsertID))
}

// AfterCall takes into the session what a stored procedure left on conn: the counters, the user variables
// among its arguments, which are named without their @, and those in its text.
func (s *Session) AfterCall(conn *backend.Conn, userVariables []string) error {
	s.CollectWarnings(conn)
	counters, err := readValues(conn, []string{"LAST_INSERT_ID()", "FOUND_ROWS()"})
	if err != nil {
		return err
	}
	s.LastInsertID, _ = strconv.ParseUint(counters[0].text, 10, 64) // Neither is ever NULL.
	s.FoundRows, _ = strconv.ParseUint(counters[1].text, 10, 64)

	routines, err := conn.Query(routinesWithVariables)
	if err != nil {
		return err
	}
	for _, routine := range routines.Rows {
		for _, t := range lexer.Tokens(routine[0], lexer.ParseMode(string(routine[1]))) {
			if t.Kind == lexer.UserVariable {
				userVariables = append(userVariables, t.Name())
			}
		}
	}
	slices.Sort(userVariables)
	return s.ReadBack(conn, slices.Compact(userVariables))
}
