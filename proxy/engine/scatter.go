package engine

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
)

// allowScatter is the directive, as Vitess spells it, with which one statement overrides refuse_scatters.
const allowScatter = "ALLOW_SCATTER"

// checkScatters refuses a plan that asks all shards of a keyspace, if the user or the keyspace is set to.
func (x *execution) checkScatters() error {
	for _, keyspace := range x.plan.Scatters {
		if x.inner || !keyspace.RefuseScatters && !x.session.RefusesScatters() || allowsScatter(x.query.Statement) {
			continue
		}
		refuser := "user " + x.session.User
		if keyspace.RefuseScatters {
			refuser = "the keyspace"
		}
		return mysql.NewError(mysql.ER_TOO_BIG_SELECT, fmt.Sprintf(
			"The statement would scatter over all shards of %s, and %s has refuse_scatters; filter by a sharding column, or add /*vt+ %s */",
			keyspace.Name, refuser, allowScatter))
	}
	return nil
}

func allowsScatter(statement *lexer.Statement) bool {
	return slices.ContainsFunc(statement.Slots, func(slot lexer.Slot) bool {
		directives, isDirective := bytes.CutPrefix(slot.Text, []byte("/*vt+"))
		return isDirective && slices.ContainsFunc(bytes.Fields(bytes.TrimSuffix(directives, []byte("*/"))), func(word []byte) bool {
			return bytes.EqualFold(word, []byte(allowScatter)) || bytes.EqualFold(word, []byte(allowScatter+"=true"))
		})
	})
}
