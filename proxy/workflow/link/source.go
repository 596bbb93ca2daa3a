package link

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/proxy/workflow/binlog"
)

// binlogSettings pairs each setting that a source needs with its value, as SHOW VARIABLES spells it.
var binlogSettings = [][2]string{
	{"log_bin", "ON"}, {"binlog_format", "ROW"}, {"binlog_row_image", "FULL"}, {"gtid_mode", "ON"}, {"binlog_row_value_options", ""},
}

// CheckBinlog makes sure that the shard logs all that a workflow needs, and lets us read it.
func (l *Link) CheckBinlog() error {
	var fixes []string
	for _, setting := range binlogSettings {
		value, err := l.Query("SHOW GLOBAL VARIABLES WHERE variable_name = '" + setting[0] + "'")
		if err != nil {
			return err
		}
		if len(value.Rows) == 0 {
			return fmt.Errorf("server %s has no setting %s; workflows need MySQL 8", l.Shard.Primary, setting[0])
		}
		if string(value.Rows[0][1]) != setting[1] {
			fixes = append(fixes, fmt.Sprintf("%s = '%s'", setting[0], setting[1]))
		}
	}
	if fixes != nil {
		return fmt.Errorf("workflows need a row binlog with GTIDs; on server %s, set %s", l.Shard.Primary, strings.Join(fixes, " and "))
	}
	err := l.Run("SHOW REPLICAS") // which takes the same privilege as reading the binlog does
	if err == nil {
		err = l.checkFilters()
	}
	if wire.HasCode(err, mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR) {
		return fmt.Errorf("the backend user cannot read the binlog; on server %s, grant it REPLICATION SLAVE and REPLICATION CLIENT", l.Shard.Primary)
	}
	return err
}

// checkFilters refuses a database whose writes get no GTID. Its targets would seem current without them.
func (l *Link) checkFilters() error {
	status, err := l.Query("SHOW BINARY LOG STATUS")
	if wire.HasCode(err, mysql.ER_PARSE_ERROR) { // before MySQL 8.2
		status, err = l.Query("SHOW MASTER STATUS")
	}
	if err != nil {
		return err
	}
	ignoresCase, err := l.IgnoresCase()
	lists := func(databases string) bool {
		return slices.ContainsFunc(strings.Split(databases, ","), func(name string) bool {
			return name == l.Shard.Database || ignoresCase && strings.EqualFold(name, l.Shard.Database)
		})
	}
	if only, ignored := string(status.Rows[0][2]), string(status.Rows[0][3]); only != "" && !lists(only) || only == "" && lists(ignored) {
		return fmt.Errorf("server %s leaves database %s out of its binlog; restart it without binlog-do-db and binlog-ignore-db", l.Shard.Primary, l.Shard.Database)
	}
	return err
}

// IgnoresCase reports whether the server takes the names of databases and tables in any case.
func (l *Link) IgnoresCase() (bool, error) {
	setting, err := l.Value("SELECT @@lower_case_table_names")
	return setting != "0", err
}

// Lacks returns those of a position's transactions that the server has not inherited from other servers.
// Its own may be in its binlog a moment before they count as executed.
func (l *Link) Lacks(position binlog.Position) (string, error) {
	return l.Value("SELECT GTID_SUBTRACT(GTID_SUBTRACT(" + lexer.QuoteString(position.String(), 0) +
		", @@global.gtid_executed), CONCAT(@@server_uuid, ':1-9223372036854775806'))")
}
