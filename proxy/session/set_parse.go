package session

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
)

// assignment is one item of a SET statement.
type assignment struct {
	name       string // in lower case, with its @ for a user variable; empty for NAMES and CHARACTER SET
	expression string // for those two, the whole item
	nextOnly   bool   // a characteristic of the next transaction alone
}

var (
	systemVariableName = regexp.MustCompile(`^[a-z0-9_]+$`)
	// serverVariables reach beyond a session, are used up by one statement on one connection, or change the protocol.
	serverVariables = regexp.MustCompile(`^(binlog_|gtid_|pseudo_|debug|original_|immediate_|rand_seed|group_replication_|wsrep_|` +
		`(insert_id|rbr_exec_mode|require_row_format|resultset_metadata|xa_detach_on_prepare|character_set_database|` +
		`collation_database|server_id|skip_replication)$)`)
)

// cutScope splits a system variable's name, as in "session.sql_mode", and lowers both parts.
func cutScope(variable string) (scope, name string) {
	variable = strings.ToLower(variable)
	if scope, name, ok := strings.Cut(variable, "."); ok {
		return scope, name
	}
	return "", variable
}

func parseAssignments(cur *lexer.Cursor) ([]assignment, error) {
	if t := cur.Peek(); t.IsAny("password", "role", "default", "resource") {
		return nil, ServerWideError("SET " + strings.ToUpper(t.Name()))
	}
	var list []assignment
	for more := true; more; more = cur.Accept(",") {
		a, err := parseAssignment(cur)
		if err != nil {
			return nil, err
		}
		list = append(list, a)
	}
	if !cur.AtEnd() {
		return nil, cur.SyntaxError()
	}
	return list, nil
}

func parseAssignment(cur *lexer.Cursor) (assignment, error) {
	switch {
	case cur.Accept("names"):
		return parseNames(cur, "NAMES")
	case cur.Accept("character", "set"), cur.Accept("char", "set"), cur.Accept("charset"):
		return parseNames(cur, "CHARACTER SET")
	}
	a, err := parseVariable(cur)
	if err != nil {
		return a, err
	}
	if !cur.Accept("=") && !cur.Accept(":=") {
		return a, cur.SyntaxError()
	}
	if a.expression = string(cur.Until(",")); a.expression == "" {
		return a, cur.SyntaxError()
	}
	return a, nil
}

func parseNames(cur *lexer.Cursor, keyword string) (assignment, error) {
	item := keyword
	for more := true; more; {
		if t := cur.Peek(); !t.IsName() && t.Kind != lexer.String {
			return assignment{}, cur.SyntaxError()
		}
		item += " " + string(cur.Next().Text)
		if more = cur.Accept("collate"); more {
			item += " COLLATE"
		}
	}
	return assignment{expression: item}, nil
}

func parseVariable(cur *lexer.Cursor) (a assignment, err error) {
	var scope string
	switch t := cur.Peek(); t.Kind {
	case lexer.UserVariable:
		return assignment{name: "@" + strings.ToLower(cur.Next().Name())}, nil
	case lexer.SystemVariable:
		scope, a.name = cutScope(cur.Next().Name())
		a.nextOnly = scope == "" && (a.name == "transaction_isolation" || a.name == "transaction_read_only")
	default:
		if t.IsAny("session", "local", "global", "persist", "persist_only") {
			scope = strings.ToLower(cur.Next().Name())
		}
		name, ok := cur.Name()
		if !ok {
			return a, cur.SyntaxError()
		}
		a.name = strings.ToLower(name)
	}
	return a, checkVariable(scope, a.name)
}

func checkVariable(scope, name string) error {
	switch {
	case scope == "global" || scope == "persist" || scope == "persist_only":
		return ServerWideError("SET " + strings.ToUpper(scope))
	case scope != "" && scope != "session" && scope != "local":
		return mysql.NewDefaultError(mysql.ER_UNKNOWN_SYSTEM_VARIABLE, scope+"."+name)
	case !systemVariableName.MatchString(name):
		return mysql.NewDefaultError(mysql.ER_UNKNOWN_SYSTEM_VARIABLE, name)
	case serverVariables.MatchString(name):
		return ServerWideError("SET " + name)
	}
	return nil
}

// String is the item as it goes to MySQL, where it can only mean the session's variable.
func (a assignment) String() string {
	if a.name == "" {
		return a.expression
	}
	return fmt.Sprintf("%s = %s", variableSQL(a.name), a.expression)
}

func variableSQL(name string) string {
	if isUserVariable(name) {
		return "@" + lexer.QuoteName(name[1:])
	}
	return "@@session." + name
}

// affected lists the variables that hold the outcome.
func (a assignment) affected() []string {
	switch a.name {
	case "":
		return []string{"character_set_client", "character_set_results", "collation_connection"}
	case "max_join_size":
		return []string{a.name, "sql_big_selects"}
	case "character_set_connection":
		return []string{"collation_connection"}
	}
	return []string{a.name}
}

// isConstant tells whether the item has the same outcome for every client with the same system variables, at any time.
func (a assignment) isConstant(mode lexer.Mode) bool {
	if a.name == "" {
		return strings.HasPrefix(a.expression, "NAMES") && !strings.Contains(strings.ToLower(a.expression), "default")
	}
	tokens := lexer.Tokens([]byte(a.expression), mode)
	return !isUserVariable(a.name) && len(tokens) == 1 && (tokens[0].Kind.IsValue() || tokens[0].IsName())
}

// restoresDefault tells whether the variable stops being set, rather than taking the value that MySQL shows.
func (a assignment) restoresDefault() bool {
	if a.name == "timestamp" && strings.Trim(a.expression, "0.e") == "" {
		return true
	}
	return strings.EqualFold(a.expression, "default") && baseNames[a.affected()[0]] == ""
}
