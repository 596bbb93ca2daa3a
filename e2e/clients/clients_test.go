//go:build clients

// Package clients drives the proxy with real drivers, ORMs and tools. Run it with `make test-clients`.
//
// Each program migrates, changes and inspects an empty database and prints what it sees,
// once on plain MySQL and once on a keyspace of four shards. The transcripts must agree.
package clients

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

func TestMain(m *testing.M) { harness.Main(m) }

// target is a database, on the proxy or on plain MySQL.
type target struct {
	sandbox.Login
	database string
}

func proxyOf(keyspace *harness.Keyspace) target {
	return target{keyspace.Cluster.Proxy.Login, keyspace.Name}
}

func oracleOf(keyspace *harness.Keyspace) target {
	return target{keyspace.Oracle.Server, keyspace.Oracle.Physical}
}

// run gives a program its target in DB_* variables, which its arguments may mention too, and returns its output.
func (to target) run(t *testing.T, input string, command ...string) string {
	t.Helper()
	host, port, err := net.SplitHostPort(to.Addr)
	harness.Check(t, err)
	variables := map[string]string{
		"DB_HOST": host, "DB_PORT": port, "DB_USER": to.User, "DB_PASSWORD": to.Password, "DB_NAME": to.database, "MYSQL_PWD": to.Password,
	}
	cmd := exec.CommandContext(t.Context(), command[0])
	for _, arg := range command[1:] {
		cmd.Args = append(cmd.Args, os.Expand(arg, func(name string) string { return variables[name] }))
	}
	cmd.Env = os.Environ()
	for name, value := range variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = "testdata", strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s on %s: %v\n%s%s", cmd, to.database, err, &stdout, &stderr)
	}
	return stdout.String()
}

// library is an empty keyspace that is ready for the two tables that all the programs create.
func library(t *testing.T) *harness.Keyspace {
	return harness.Shared(t).Keyspace(t, harness.Spec{Shards: 4, VSchema: harness.HashVSchema("author.id", "book.author_id")})
}

// compareTranscripts runs a program on both sides, then checks what it left on the shards.
func compareTranscripts(t *testing.T, program func(target) string) {
	t.Helper()
	keyspace := library(t)
	transcript := func(to target) string { return strings.ReplaceAll(program(to), to.database, "DATABASE") }
	want := transcript(oracleOf(keyspace))
	if got := transcript(proxyOf(keyspace)); got != want || want == "" {
		t.Errorf("through the proxy:\n%s\non MySQL:\n%s", got, want)
	}
	keyspace.Compare(t).Check(t, "select a.name, b.title from author a left join book b on b.author_id = a.id")
	keyspace.CheckPlacement(t, "author", "id")
	keyspace.CheckPlacement(t, "book", "author_id")
}

func commandLine(program string, flags ...string) []string {
	return append([]string{program, "--no-defaults", "--host=$DB_HOST", "--port=$DB_PORT", "--user=$DB_USER"}, flags...)
}

func TestPrograms(t *testing.T) {
	const debianPython = "/usr/bin/python3" // the one that sees Debian's packages
	script := harness.ReadFile(t, "e2e/clients/testdata/shell.sql")
	for _, program := range []struct {
		name, input string
		command     []string
	}{
		{"mysql", script, commandLine("mysql", "--table", "--show-warnings", "$DB_NAME")},
		{"mariadb", script, commandLine("mariadb", "--table", "--show-warnings", "$DB_NAME")},
		{"Sequelize", "", []string{"node", "node/sequelize.js"}},
		{"Knex", "", []string{"node", "node/knex.js"}},
		{"Django", "", []string{debianPython, "-B", "python/with_django.py"}},
		{"SQLAlchemy", "", []string{debianPython, "-B", "python/with_sqlalchemy.py"}},
		{"JDBC", "", []string{"java", "-XX:TieredStopAtLevel=1", "-cp", "/usr/share/java/mariadb-java-client.jar", "Jdbc.java"}},
		{"PDO emulated", "", []string{"php", "pdo.php", "emulated"}},
		{"PDO native", "", []string{"php", "pdo.php", "native"}},
	} {
		t.Run(program.name, func(t *testing.T) {
			t.Parallel()
			compareTranscripts(t, func(to target) string { return to.run(t, program.input, program.command...) })
		})
	}
}

func TestDumpAndRestore(t *testing.T) {
	t.Parallel()
	source := library(t)
	for _, to := range []target{proxyOf(source), oracleOf(source)} {
		to.run(t, harness.ReadFile(t, "e2e/clients/testdata/shell.sql"), commandLine("mysql", "$DB_NAME")...)
	}
	for _, flags := range [][]string{{"$DB_NAME"}, {"--single-transaction", "--routines", "$DB_NAME"}} {
		dump := proxyOf(source).run(t, "", commandLine("mysqldump", flags...)...)
		restored := library(t)
		for _, to := range []target{proxyOf(restored), oracleOf(restored)} {
			to.run(t, dump, commandLine("mysql", "$DB_NAME")...)
			harness.Pair{Proxy: harness.Connect(t, to.Login, to.database), Oracle: source.Oracle.Connect(t)}.Script(t, `
				select * from author;
				select * from book;
				insert into author (name) values ('after the restore');
				delete from author where name = 'after the restore';`)
		}
		restored.CheckPlacement(t, "author", "id")
		restored.CheckPlacement(t, "book", "author_id")
	}
}

func TestSysbench(t *testing.T) {
	t.Parallel()
	keyspace := harness.Shared(t).Keyspace(t, harness.Spec{Shards: 4, VSchema: harness.HashVSchema("sbtest1.id")})
	sysbench := func(args ...string) {
		proxyOf(keyspace).run(t, "", append([]string{
			"sysbench", "oltp_read_write", "--table-size=5000", "--mysql-host=$DB_HOST", "--mysql-port=$DB_PORT",
			"--mysql-user=$DB_USER", "--mysql-password=$DB_PASSWORD", "--mysql-db=$DB_NAME",
		}, args...)...)
	}
	conn := keyspace.Connect(t)
	sysbench("prepare")
	loaded := conn.Must(t, "select sum(crc32(c)) from sbtest1").String()
	for _, mode := range []string{"auto", "disable"} {
		sysbench("--db-ps-mode="+mode, "--threads=2", "--events=40", "--time=0", "--rand-type=uniform", "run")
	}
	conn.Expect(t, "select count(*), min(id), max(id), sum(crc32(c)) <> "+loaded+" from sbtest1", "5000 1 5000 1")
	keyspace.CheckPlacement(t, "sbtest1", "id")
	sysbench("cleanup")
	conn.Expect(t, "show tables", "")
}
