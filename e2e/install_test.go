package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

// runIn runs a command that must succeed, and returns all that it prints.
func runIn(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(append(os.Environ(), harness.Env()...), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

func TestInstalledProgramsRunAnywhere(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	runIn(t, harness.Root(), []string{"GOBIN=" + bin}, "go", "install", "./cmd/...")
	checkInstallation(t, bin, harness.ReadFile(t, "docs/switchyard.example.yaml"))
}

// checkInstallation runs both programs from an empty directory, with nothing but the example configuration.
func checkInstallation(t *testing.T, bin, example string) {
	dir := t.TempDir()
	switchyard, yardctl := filepath.Join(bin, "switchyard"), filepath.Join(bin, "yardctl")
	for _, program := range []string{switchyard, yardctl} {
		name := filepath.Base(program)
		mustMention(t, runIn(t, dir, nil, program, "--version"), name+" version ", runtime.GOOS+"/"+runtime.GOARCH)
		mustMention(t, runIn(t, dir, nil, program, "completion", "bash"), "__start_"+name)
	}
	start := func(login sandbox.Login, env []string, command string) {
		process, err := sandbox.Start(t.Context(), sandbox.Command{
			Path: switchyard, Args: []string{command, "--listen", login.Addr}, Env: append(harness.Env(), env...),
			Dir: dir, LogFile: filepath.Join(dir, command+".log"), Ready: harness.Listening(login.Addr),
		})
		harness.Check(t, err)
		t.Cleanup(func() { _ = process.Stop() })
	}

	demo := sandbox.Login{Addr: harness.FreeAddr(t), User: "demo", Password: "demo"}
	start(demo, nil, "demo")
	harness.Connect(t, demo, "store").Expect(t, "select count(*) from orders", "10")

	database := harness.NewDatabase(t, harness.Servers(t)[0], "installed", "create table t (n int); insert into t values (7)")
	harness.Check(t, os.WriteFile(filepath.Join(dir, "switchyard.yaml"), []byte(example), 0o600))
	env := []string{
		"SWITCHYARD_CONFIG=switchyard.yaml", "SWITCHYARD_USERS=[{name: app, password: secret}]",
		"SWITCHYARD_HTTP=" + harness.FreeAddr(t), "SWITCHYARD_BACKEND_PASSWORD=" + database.Server.Password,
	}
	app := sandbox.Login{Addr: harness.FreeAddr(t), User: "app", Password: "secret"}
	start(app, env, "serve")
	runIn(t, dir, env, yardctl, "ApplyKeyspace", "-k", fmt.Sprintf("shards: {'-': {primary: '%s', database: %s}}", database.Server.Addr, database.Physical), "ks")
	harness.Connect(t, app, "ks").Expect(t, "select n from t", "7")
}

func TestDocumentedGrantsAreEnough(t *testing.T) {
	t.Parallel()
	server := harness.StartMySQL(t)
	_, grants, _ := strings.Cut(harness.ReadFile(t, "docs/installing.md"), "```sql\n")
	grants, _, _ = strings.Cut(grants, "\n```")
	harness.Check(t, server.Exec(t.Context(), "", strings.ReplaceAll(grants, `shop\_%`, `shard\_%`)))
	c := harness.New(t, sandbox.Login{Addr: server.Addr, User: "switchyard", Password: "change me"})
	ks := c.Keyspace(t, harness.Spec{
		Name: "ks", Shards: 2, VSchema: harness.HashVSchema("t.k"), Replicas: map[string][]string{server.Addr: {server.Addr}},
	})
	conn, other := ks.Connect(t), ks.Connect(t)
	for _, sql := range []string{
		"create table t (id int auto_increment, k int, n int, primary key (id), key (k))", "alter table t add note text",
		"insert into t (k, n) values (1, 0), (4, 0)", "analyze table t", "create view v as select k from t", "select * from v", "drop view v",
		"select k, rank() over (order by n) from t", "create temporary table scratch (n int)", "drop temporary table scratch",
		"lock tables t write", "unlock tables", "show create table t", "show table status", "select * from information_schema.columns",
		"create table plain (n int)", "rename table plain to renamed", "truncate table renamed", "drop table renamed",
	} {
		conn.Must(t, sql)
	}
	c.Connect(t, "ks@replica").Expect(t, "select count(*) from t", "2")
	breakADeadlock(t, conn, other)
	c.Yardctl(t, "Validate")
	moveATable(t, c, conn)
	c.Yardctl(t, "GetUnresolvedTransactions")

	// The server's own count also shows what background work was denied.
	harness.Connect(t, server.Login, "").Expect(t, `select error_name from performance_schema.events_errors_summary_by_user_by_error
		where user = 'switchyard' and sum_error_raised > 0 and (error_name like '%DENIED%' or error_name = 'ER_XAER_RMERR')`, "")
}

// moveATable takes a workflow through all its steps.
func moveATable(t *testing.T, c *harness.Cluster, conn *harness.Conn) {
	c.Keyspace(t, harness.Spec{Name: "heir"})
	step := func(command string, args ...string) {
		c.Yardctl(t, append([]string{command, "--workflow", "move", "--target-keyspace", "heir"}, args...)...)
	}
	step("MoveTables", "create", "--source-keyspace", "ks", "--tables", "t", "--wait")
	conn.Must(t, "insert into t (k, n) values (2, 10), (6, 10)")
	step("VDiff")
	step("MoveTables", "switchtraffic")
	step("MoveTables", "complete", "--drop-tables")
	conn.Expect(t, "select sum(n) from heir.t", "22")
	mustMention(t, refusedByYardctl(t, c, "RollbackRoutingRules"), "a workflow has changed the rules")
}

// breakADeadlock has the proxy end a deadlock that no one shard can see.
func breakADeadlock(t *testing.T, first, second *harness.Conn) {
	const update = "update t set n = n + 1 where k = %d"
	conns, keys, codes := []*harness.Conn{first, second}, []int{1, 4}, make(chan uint16)
	for i, conn := range conns {
		conn.Must(t, "begin")
		conn.Must(t, fmt.Sprintf(update, keys[i]))
	}
	for i, conn := range conns {
		go func() {
			_, err := conn.Run(fmt.Sprintf(update, keys[1-i]))
			codes <- harness.ErrorCode(err)
		}()
	}
	if a, b := <-codes, <-codes; a+b != 1213 {
		t.Errorf("the two sides of a deadlock got errors %d and %d", a, b)
	}
	first.Must(t, "commit")
	second.Must(t, "commit")
	first.Expect(t, "select sum(n) from t", "2")
}
