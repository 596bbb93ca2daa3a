package link

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/proxy/workflow/binlog"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	checkpoints       = vschema.InternalPrefix + "checkpoints_v1"
	createCheckpoints = "CREATE TABLE IF NOT EXISTS " + checkpoints + ` (
		workflow varbinary(64) NOT NULL PRIMARY KEY,
		checkpoint mediumblob NOT NULL,
		saved datetime(6) NOT NULL
	) ENGINE = InnoDB`
)

// Heartbeat is the longest that an owner lets a checkpoint rest.
const Heartbeat = time.Second

// Checkpoint is how far one target shard has come. It is a row on that shard.
type Checkpoint struct {
	// Cut holds exactly the source transactions whose changes the shard has. It is nil during the first copy.
	Cut binlog.Cut `json:"cut"`
	// Copied counts the rows of the first copy, and Applied the changes since.
	Copied  int64 `json:"copied"`
	Applied int64 `json:"applied"`
	// Rate is rows or changes a second, of late.
	Rate float64 `json:"rate"`
	// Lag is how far the shard is behind its sources, at most.
	Lag time.Duration `json:"lag"`
}

// PrepareCheckpoints creates their table.
func (l *Link) PrepareCheckpoints() error { return l.Run(createCheckpoints) }

// Save stores a checkpoint, as part of the link's transaction if it has one.
func (l *Link) Save(workflow string, checkpoint Checkpoint) error {
	text, err := json.Marshal(checkpoint)
	if err != nil {
		return err
	}
	return l.Run(fmt.Sprintf("REPLACE INTO %s VALUES (%s, %s, UTC_TIMESTAMP(6))",
		checkpoints, lexer.QuoteString(workflow, 0), lexer.QuoteString(string(text), 0)))
}

// SaveUnlogged is for a checkpoint that comes with no rows. Were it logged, a source on the same
// server would move on by it, and call for another without end. Replicas can do without it.
func (l *Link) SaveUnlogged(workflow string, checkpoint Checkpoint) error {
	if err := l.Run("SET sql_log_bin = 0"); err != nil {
		return l.Save(workflow, checkpoint) // the user lacks the privilege
	}
	if err := l.Save(workflow, checkpoint); err != nil {
		l.Sever()
		return err
	}
	return l.Run("SET sql_log_bin = 1")
}

// Forget removes a checkpoint.
func (l *Link) Forget(workflow string) error {
	err := l.Run("DELETE FROM " + checkpoints + " WHERE workflow = " + lexer.QuoteString(workflow, 0))
	if wire.HasCode(err, mysql.ER_NO_SUCH_TABLE) {
		return nil
	}
	return err
}

// Load returns the zero Checkpoint if there is none. Time without a heartbeat counts as lag.
func Load(conn *backend.Conn, workflow string) (checkpoint Checkpoint, err error) {
	result, err := conn.Query("SELECT checkpoint, TIMESTAMPDIFF(MICROSECOND, saved, UTC_TIMESTAMP(6)) FROM " + checkpoints +
		" WHERE workflow = " + lexer.QuoteString(workflow, 0))
	if wire.HasCode(err, mysql.ER_NO_SUCH_TABLE) || err == nil && len(result.Rows) == 0 {
		return checkpoint, nil
	} else if err != nil {
		return checkpoint, err
	}
	if err := json.Unmarshal(result.Rows[0][0], &checkpoint); err != nil {
		return checkpoint, fmt.Errorf("read the checkpoint: %w", err)
	}
	microseconds, err := strconv.ParseInt(string(result.Rows[0][1]), 10, 64)
	if age := time.Duration(microseconds) * time.Microsecond; age > 2*Heartbeat {
		checkpoint.Lag, checkpoint.Rate = checkpoint.Lag+age, 0
	}
	return checkpoint, err
}
