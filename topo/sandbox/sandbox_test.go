package sandbox_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCommitsSurviveAKillAndReachTheReplica(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	primary, err := sandbox.StartMySQL(ctx, sandbox.MySQLOptions{RootPassword: "secret"})
	must(t, err)
	defer primary.Close()
	if (sandbox.Login{Addr: primary.Addr, User: "root"}).Ping(ctx) == nil {
		t.Error("root logged in without its password")
	}
	must(t, primary.Exec(ctx, "", "create database d; create table d.t (n int primary key); insert into d.t values (7)"))
	must(t, primary.Restart(ctx))

	replica, err := primary.StartReplica(ctx)
	must(t, err)
	defer replica.Close()
	must(t, replica.CatchUp(ctx, primary))
	db := replica.Open("d")
	defer db.Close()
	var n int
	must(t, db.QueryRowContext(ctx, "select n from t").Scan(&n))
	if n != 7 {
		t.Errorf("the replica has %d, want 7", n)
	}
	if replica.Exec(ctx, "d", "delete from t") == nil {
		t.Error("the replica took a write")
	}
}

func TestPausedServerHangsUntilResumed(t *testing.T) {
	t.Parallel()
	etcd, err := sandbox.StartEtcd(t.Context())
	must(t, err)
	defer etcd.Close()
	healthy := sandbox.HTTPReady("http://" + etcd.Addr + "/health")

	etcd.Pause()
	eventually(t, "the paused server stops answering", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		return healthy(ctx) != nil
	})
	etcd.Resume()
	must(t, healthy(t.Context()))
}

func TestFailedStartQuotesTheLog(t *testing.T) {
	t.Parallel()
	_, err := sandbox.StartEtcd(t.Context(), "--log-level=nonsense", "--logger=zap")
	if err == nil || !strings.Contains(err.Error(), "ended before it was ready") || strings.Count(err.Error(), "\n") < 2 {
		t.Errorf("got %v", err)
	}
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	if os.Getenv("SANDBOX_TEST_PARENT") != "" {
		etcd, err := sandbox.StartEtcd(t.Context())
		must(t, err)
		fmt.Println(etcd.Addr)
		<-etcd.Exited()
		return
	}
	t.Parallel()
	dir := t.TempDir()
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "SANDBOX_TEST_PARENT=1", "TMPDIR="+dir)
	output, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	listening := func() bool {
		conn, err := net.Dial("tcp", strings.TrimSpace(line))
		return err == nil && conn.Close() == nil
	}
	if !listening() {
		t.Errorf("no server at %q", line)
	}

	must(t, parent.Process.Kill())
	_ = parent.Wait()
	eventually(t, "the server and its files are gone", func() bool {
		left, err := os.ReadDir(dir)
		return err == nil && len(left) == 0 && !listening()
	})
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}
