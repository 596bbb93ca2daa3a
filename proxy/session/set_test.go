package session

import (
	"fmt"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

func TestParseAssignments(t *testing.T) {
	for text, want := range map[string]string{
		"Time_Zone = '+00:00', LOCAL `a` := f(1, 2)":    "@@session.time_zone = '+00:00' | @@session.a = f(1, 2)",
		"@A = 1 /* , b */, @'x`y' = @@session.a -- end": "@`a` = 1 | @`x``y` = @@session.a",
		"names 'latin1' collate latin1_bin, charset b":  "NAMES 'latin1' COLLATE latin1_bin | CHARACTER SET b",
		"@a = 1, global b = 2":                          "error 1227",
		"@@Persist_Only.b = 2":                          "error 1227",
		"@@session.binlog_format = 'statement'":         "error 1227",
		"`a = 1, global b` = 2":                         "error 1193",
		"@@cache.key_buffer_size = 1":                   "error 1193",
		"statement a = 1 for select 1":                  "error 1064",
		"@a = 1), @b = (2":                              "error 1064",
	} {
		list, err := parseAssignments(lexer.NewCursor([]byte(text), 0))
		var items []string
		for _, a := range list {
			items = append(items, a.String())
		}
		if err != nil {
			items = []string{fmt.Sprint("error ", wire.SQLError(err).Code)}
		}
		if got := strings.Join(items, " | "); got != want {
			t.Errorf("SET %s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestIsPlain(t *testing.T) {
	for expression, want := range map[string]bool{
		"1 / (2 + @a)": true, "@@sql_mode": true, "'select f(1)'": true, "a in ('b', 'c')": true,
		"(select 1)": false, "(table t)": false, "f (1)": false, "`f`(1)": false, "db.f/**/(1)": false, "db.in(1)": false,
		"@@session.Autocommit": false, "current_user": false, "@a := 1": false,
	} {
		if got := IsPlain([]byte(expression), 0); got != want {
			t.Errorf("%s: got %t", expression, got)
		}
	}
}
