package syntax

import (
	"regexp"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
)

// statementHint matches a hint for the whole statement. The others name its tables and blocks, which a part of it lacks.
var statementHint = regexp.MustCompile(`(?i)\b(?:set_var|max_execution_time|resource_group)\s*\(\s*(\w*)(?:'[^']*'|"[^"]*"|[^()])*\)`)

// StatementHints returns the hints of the first hinted SELECT that each part of the statement must obey too.
// capsRows says that a further one sets sql_select_limit, which holds for the whole result alone.
func (o *Outline) StatementHints() (hints []string, capsRows bool) {
	for i, t := range o.all {
		if t.Kind != lexer.Hint || i == 0 || !o.all[i-1].Is("select") {
			continue
		}
		for _, hint := range statementHint.FindAllStringSubmatch(string(t.Text), -1) {
			if strings.EqualFold(hint[1], "sql_select_limit") {
				capsRows = !o.Limited
			} else {
				hints = append(hints, hint[0])
			}
		}
		break
	}
	return hints, capsRows
}
