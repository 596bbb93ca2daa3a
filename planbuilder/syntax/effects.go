package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
)

// The parser and every walk of its tree recurse, and a stack overflow ends the process.
const (
	maxNesting   = 500
	maxTreeDepth = 100_000
)

var (
	sessionFunctions = map[string]string{
		"last_insert_id": "last_insert_id", "row_count": "row_count", "found_rows": "found_rows",
		"database": "database", "schema": "database", "connection_id": "connection_id",
		"user": "user", "session_user": "user", "system_user": "user", "current_user": "current_user",
	}
	clockKeywords = []string{
		"current_timestamp", "current_date", "current_time", "localtime", "localtimestamp",
		"utc_timestamp", "utc_date", "utc_time",
	}
	lockFunctions = []string{"get_lock", "release_lock", "release_all_locks", "is_free_lock", "is_used_lock"}
)

// sessionValue returns the name of the session's value that tokens start with, and how many spell it.
func sessionValue(tokens []lexer.Token, owns func(string) bool) (name string, length int) {
	first := tokens[0]
	if first.Kind == lexer.SystemVariable {
		variable := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(first.Name()), "session."), "local.")
		if owns(variable) {
			return "@@" + variable, 1
		}
		return "", 0
	}
	if first.IsName() && len(tokens) >= 3 && tokens[1].Is("(") && tokens[2].Is(")") {
		function := strings.ToLower(first.Name())
		if function == "version" && owns(function) {
			return "@@version", 3
		}
		if name = sessionFunctions[function]; name != "" {
			return name, 3
		}
	}
	if first.Is("current_user") {
		return "current_user", 1
	}
	return "", 0
}

// UsesSession reports whether the statement asks for a value that only the proxy knows.
func (o *Outline) UsesSession() bool {
	return slices.ContainsFunc(o.tokens, func(t token) bool { return t.session != "" })
}

// calls reports whether token i calls one of the built-in functions, which answer to quoted names too.
func (o *Outline) calls(i int, functions ...string) bool {
	return o.tokens[i].IsName() && o.is(i+1, "(") && slices.Contains(functions, strings.ToLower(o.tokens[i].Name()))
}

// noteEffects finds what the statement needs from, or does to, the server that runs it.
func (o *Outline) noteEffects() error {
	into := false
	for i, t := range o.tokens {
		into = o.is(i-1, "into") || into && (o.is(i, ",") || o.is(i-1, ","))
		switch {
		case t.Kind == lexer.UserVariable && (into || o.is(i+1, ":=")):
			o.Effects.Assigns = append(o.Effects.Assigns, t.Name())
		case !t.IsName():
		case o.is(i, "outfile", "dumpfile") && o.is(i-1, "into") && o.token(i+1).Kind == lexer.String, o.calls(i, "load_file"):
			return mysql.NewError(mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, fmt.Sprintf(
				"Access denied; %s reaches the files of a shard's server, which all clients share", strings.ToUpper(t.Name())))
		case o.is(i, clockKeywords...), o.calls(i, "now", "curdate", "curtime"), o.calls(i, "unix_timestamp") && o.is(i+2, ")"):
			o.UsesClock = true
		case o.calls(i, lockFunctions...):
			o.Effects.UsesLocks = true
		case o.calls(i, "last_insert_id"):
			o.Effects.SetsInsertID = true
		case o.is(i, "sql_calc_found_rows"):
			o.Effects.CountsRows = true
		case o.is(i, "for") && o.is(i+1, "update", "share"), o.is(i, "lock") && o.is(i+1, "in"):
			o.Locks = true
		}
	}
	return nil
}

// checkSize bounds the depth of the tree by the tokens of the expressions that are open at once.
func (o *Outline) checkSize() error {
	open, depth := []int{0}, 0
	for i := range o.tokens {
		last := len(open) - 1
		switch {
		case o.is(i, "(", "case"):
			open = append(open, depth)
		case o.is(i, ")", "end") && last > 0:
			open, depth = open[:last], open[last]
		case o.is(i, ","):
			depth = open[last]
		default:
			depth++
		}
		if len(open) > maxNesting {
			return tooComplex("nests more than %d levels deep", maxNesting)
		}
		if depth > maxTreeDepth {
			return tooComplex("has an expression of more than %d tokens", maxTreeDepth)
		}
	}
	return nil
}

func tooComplex(format string, limit int) error {
	return mysql.NewError(mysql.ER_STACK_OVERRUN_NEED_MORE, "The statement "+fmt.Sprintf(format, limit)+", which is Switchyard's limit")
}
