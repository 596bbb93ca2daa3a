package txn

import (
	"errors"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/vschema"
)

// erLockNowait is missing from go-mysql's list.
const erLockNowait = 3572

func errDeadlock() error { return mysql.NewDefaultError(mysql.ER_LOCK_DEADLOCK) }

// errRolledBack tells a client that nothing of its transaction remains.
func errRolledBack(cause error) error {
	return mysql.NewError(mysql.ER_XA_RBROLLBACK, "The transaction was rolled back on all shards: "+describe(cause))
}

// errOutcomeUnknown carries the SQLSTATE that the standard gives to "transaction resolution unknown".
func errOutcomeUnknown(cause error) error {
	return &mysql.MyError{
		Code:    mysql.ER_ERROR_DURING_COMMIT,
		State:   "08007",
		Message: "The outcome of the commit is unknown; the transaction took effect on all its shards or on none: " + describe(cause),
	}
}

func errNewPrimary(shard *vschema.Shard) error {
	return fmt.Errorf("shard %s has a new primary", shard)
}

func errNoSavepoint(name string) error {
	return mysql.NewError(mysql.ER_SP_DOES_NOT_EXIST, fmt.Sprintf("SAVEPOINT %s does not exist", name))
}

// describe leaves out the number that a MySQL error prints before its message.
func describe(err error) string {
	if sqlErr, ok := errors.AsType[*mysql.MyError](err); ok {
		return sqlErr.Message
	}
	return err.Error()
}
