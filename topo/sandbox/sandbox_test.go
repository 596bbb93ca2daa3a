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
	"github.com/switchyard-sql/switchyard/topo/sandbox/testkit"
)

func TestCommitsSurviveAKillAndReachTheReplica(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	primary, err := sandbox.StartMySQL(ctx, sandbox.MySQLOptions{RootPassword: "secret"})
	testkit.Check(t, err)
	defer primary.Close()
	if (sandbox.Login{Addr: primary.Addr, User: "root"}).Ping(ctx) == nil {
		t.Error("root logged in without its password")
	}
	testkit.Check(t, primary.Exec(ctx, "", "create database d; create table d.t (n int primary key); insert into d.t values (7)"))
	testkit.Check(t, primary.Restart(ctx))

	replica, err := primary.StartReplica(ctx)
	testkit.Check(t, err)
	defer replica.Close()
	testkit.Check(t, replica.CatchUp(ctx, primary))
	db := replica.Open("d")
	defer db.Close()
	var n int
	testkit.Check(t, db.QueryRowContext(ctx, "select n from t").Scan(&n))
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
	testkit.Check(t, err)
	defer etcd.Close()
	healthy := sandbox.HTTPReady("http://" + etcd.Addr + "/health")

	etcd.Pause()
	testkit.Eventually(t, "the paused server stops answering", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		return healthy(ctx) != nil
	})
	etcd.Resume()
	testkit.Check(t, healthy(t.Context()))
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
		testkit.Check(t, err)
		fmt.Println(etcd.Addr)
		<-etcd.Exited()
		return
	}
	t.Parallel()
	dir := t.TempDir()
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "SANDBOX_TEST_PARENT=1", "TMPDIR="+dir)
	output, err := parent.StdoutPipe()
	testkit.Check(t, err)
	testkit.Check(t, parent.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	testkit.Check(t, err)
	listening := func() bool {
		conn, err := net.Dial("tcp", strings.TrimSpace(line))
		return err == nil && conn.Close() == nil
	}
	if !listening() {
		t.Errorf("no server at %q", line)
	}

	testkit.Check(t, parent.Process.Kill())
	_ = parent.Wait()
	testkit.Eventually(t, "the server and its files are gone", func() bool {
		left, err := os.ReadDir(dir)
		return err == nil && len(left) == 0 && !listening()
	})
}
