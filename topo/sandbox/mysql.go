package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// MySQLOptions adjusts a server. The zero value gives a small one with row
// binlogs and GTIDs, no performance schema, and a root without a password.
type MySQLOptions struct {
	Dir          string   // keeps the data here, from run to run; by default it is thrown away
	Addr         string   // by default a free port on loopback
	RootPassword string   // letters and digits
	Flags        []string // override the defaults, such as "--performance-schema=1"
}

// MySQL is a running mysqld or mariadbd.
type MySQL struct {
	*Process
	Login
	DataDir   string
	MariaDB   bool
	removeDir func()
}

// StartMySQL runs the server found on PATH.
func StartMySQL(ctx context.Context, options MySQLOptions) (_ *MySQL, err error) {
	server, err := findInstallation(ctx)
	if err != nil {
		return nil, err
	}
	if options.Addr == "" {
		if options.Addr, err = FreeAddr(); err != nil {
			return nil, err
		}
	}
	removeDir := func() {}
	if options.Dir == "" {
		if options.Dir, removeDir, err = TempDir("mysql"); err != nil {
			return nil, err
		}
	}
	m := &MySQL{
		Login:     Login{Addr: options.Addr, User: "root", Password: options.RootPassword},
		MariaDB:   server.isMariaDB(),
		removeDir: sync.OnceFunc(removeDir),
	}
	if err := m.start(ctx, server, options); err != nil {
		removeDir()
		return nil, err
	}
	return m, nil
}

func (m *MySQL) start(ctx context.Context, server installation, options MySQLOptions) error {
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, "tmp"), 0o700); err != nil {
		return err
	}
	m.DataDir = filepath.Join(dir, "data")
	if _, err := os.Stat(m.DataDir); errors.Is(err, fs.ErrNotExist) {
		if err := server.createDataDir(ctx, m.DataDir); err != nil {
			return err
		}
	}
	flags, err := m.serverFlags(dir)
	if err != nil {
		return err
	}
	m.Process, err = Start(ctx, Command{
		Path:    server.path,
		Args:    append(append(server.storageFlags(m.DataDir), flags...), options.Flags...),
		LogFile: filepath.Join(dir, "mysqld.log"),
		Ready:   m.Ping,
	})
	return err
}

func (m *MySQL) serverFlags(dir string) ([]string, error) {
	host, port, err := net.SplitHostPort(m.Addr)
	if err != nil {
		return nil, err
	}
	flags := []string{
		"--bind-address=" + host, "--port=" + port, "--server-id=" + port,
		// Relative to the data directory, since a socket's path may not be long.
		"--socket=mysqld.sock", "--pid-file=mysqld.pid",
		"--tmpdir=" + filepath.Join(dir, "tmp"),
		"--performance-schema=0", "--max-connections=2000",
		"--log-bin=binlog", "--relay-log=relay",
		// Commits survive the death of the process, though not of the machine.
		"--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2",
	}
	if m.MariaDB {
		flags = append(flags, "--binlog-format=row")
	} else {
		flags = append(flags, "--gtid-mode=on", "--enforce-gtid-consistency=on")
	}
	if m.Password == "" {
		return flags, nil
	}
	initFile := filepath.Join(dir, "init.sql")
	return append(flags, "--init-file="+initFile), os.WriteFile(initFile, []byte(m.passwordScript()), 0o600)
}

// passwordScript runs before the server accepts its first connection.
func (m *MySQL) passwordScript() string {
	var script strings.Builder
	script.WriteString("set sql_log_bin = 0;\n")
	for _, host := range []string{"localhost", "127.0.0.1", "::1"} {
		fmt.Fprintf(&script, "alter user if exists root@'%s' identified by '%s';\n", host, m.Password)
	}
	return script.String()
}

// StartReplica runs a read-only server that replays this one's binlog from its start.
func (m *MySQL) StartReplica(ctx context.Context) (*MySQL, error) {
	host, port, err := net.SplitHostPort(m.Addr)
	if err != nil {
		return nil, err
	}
	replica, err := StartMySQL(ctx, MySQLOptions{RootPassword: m.Password, Flags: []string{"--replica-parallel-workers=1"}})
	if err != nil {
		return nil, err
	}
	err = replica.Exec(ctx, "", fmt.Sprintf(`
		change replication source to source_host = '%s', source_port = %s, source_user = '%s', source_password = '%s',
			source_auto_position = 1, source_connect_retry = 1, source_retry_count = 86400, get_source_public_key = 1;
		start replica;
		set persist super_read_only = 1`, host, port, m.User, m.Password))
	if err != nil {
		replica.Close()
		return nil, fmt.Errorf("start replication: %w", err)
	}
	return replica, nil
}

// CatchUp waits until this replica has applied all that source has committed.
func (m *MySQL) CatchUp(ctx context.Context, source *MySQL) error {
	from, to := source.Open(""), m.Open("")
	defer from.Close()
	defer to.Close()
	var position string
	if err := from.QueryRowContext(ctx, "select @@global.gtid_executed").Scan(&position); err != nil {
		return fmt.Errorf("read the source's position: %w", err)
	}
	var timedOut bool
	if err := to.QueryRowContext(ctx, "select wait_for_executed_gtid_set(?, 60)", position).Scan(&timedOut); err != nil {
		return fmt.Errorf("wait for the replica: %w", err)
	}
	if timedOut {
		return fmt.Errorf("replica %s did not reach %s", m.Addr, position)
	}
	return nil
}

// Close kills the server and removes its data, unless a Dir was given.
func (m *MySQL) Close() {
	m.Kill()
	m.removeDir()
}
