package ddl

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// MySQL's numbers that go-mysql has no names for.
const (
	errCheckNotFound      = 3821
	errDuplicateCheck     = 3822
	errConstraintNotFound = 3940
)

// alreadyDone holds the errors of a shard that a statement has run on before.
var alreadyDone = []uint16{
	mysql.ER_TABLE_EXISTS_ERROR, mysql.ER_BAD_TABLE_ERROR, mysql.ER_DUP_FIELDNAME, mysql.ER_DUP_KEYNAME, mysql.ER_CANT_DROP_FIELD_OR_KEY,
	mysql.ER_FK_DUP_NAME, errCheckNotFound, errDuplicateCheck, errConstraintNotFound,
	mysql.ER_SP_ALREADY_EXISTS, mysql.ER_SP_DOES_NOT_EXIST, mysql.ER_TRG_ALREADY_EXISTS, mysql.ER_TRG_DOES_NOT_EXIST,
}

// codeOf returns 0 for an error that is not MySQL's.
func codeOf(err error) uint16 {
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok {
		return refusal.Code
	}
	return 0
}

func messageOf(err error) string {
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok {
		return refusal.Message
	}
	return err.Error()
}

// report is how far a statement got.
type report struct {
	outcomes []outcome
	untried  []*vschema.Shard
}

func (o outcome) failed() bool {
	return o.err != nil && (o.conflicts || !slices.Contains(alreadyDone, codeOf(o.err)))
}

func (p report) failure() error {
	if at := slices.IndexFunc(p.outcomes, outcome.failed); at >= 0 {
		return p.outcomes[at].err
	}
	return nil
}

func (p report) changed() bool {
	return slices.ContainsFunc(p.outcomes, func(o outcome) bool { return o.err == nil })
}

var recordCount = regexp.MustCompile(`^Records: \d+`)

// result is the answer that one MySQL would give, unless the statement stopped half-way.
func (p report) result() (ok wire.OK, err error) {
	switch failure := p.failure(); {
	case failure != nil && (p.changed() || len(p.outcomes) > 1):
		return ok, mysql.NewError(cmp.Or(codeOf(failure), mysql.ER_UNKNOWN_ERROR), "The statement stopped half-way; mend the cause and run it again to finish. "+p.String())
	case !p.changed():
		return ok, cmp.Or(failure, p.outcomes[0].err)
	}
	for _, answer := range p.outcomes {
		ok.AffectedRows += answer.ok.AffectedRows
		ok.Info = cmp.Or(ok.Info, answer.ok.Info)
	}
	ok.Info = recordCount.ReplaceAllString(ok.Info, fmt.Sprint("Records: ", ok.AffectedRows))
	return ok, nil
}

// String puts the failures first, since clients cut long messages short.
func (p report) String() string {
	var failures, done, untried []string
	for _, answer := range p.outcomes {
		switch {
		case errors.Is(answer.err, backend.ErrLost):
			failures = append(failures, fmt.Sprintf("outcome unknown on %s: %s", answer.shard, messageOf(answer.err)))
		case answer.failed():
			failures = append(failures, fmt.Sprintf("failed on %s: %s", answer.shard, messageOf(answer.err)))
		default:
			done = append(done, answer.shard.String())
		}
	}
	for _, shard := range p.untried {
		untried = append(untried, shard.String())
	}
	return "It " + strings.Join(failures, "; ") +
		optional(len(done) > 0, "; done on "+strings.Join(done, ", ")) +
		optional(len(untried) > 0, "; not run on "+strings.Join(untried, ", "))
}
