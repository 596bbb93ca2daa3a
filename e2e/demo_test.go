package e2e

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

func TestDemoLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	temporary := t.TempDir()
	// The demo must not mistake a real cluster's settings for its own.
	demo := harness.StartDemo(t, []string{"TMPDIR=" + temporary, "SWITCHYARD_ETCD_ENDPOINTS=" + harness.FreeAddr(t)})
	demo.Connect(t, "store").Expect(t, "select count(*), sum(total) from orders", "10 522.75")
	harness.Eventually(t, "the demo says how to connect", func() bool { return strings.Contains(demo.Log(), "-P "+portOf(demo.Addr)) })

	harness.Check(t, demo.Stop())
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestDemoKeepsItsDataInADirectory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	demo := harness.StartDemo(t, nil, "--dir", dir)
	demo.Connect(t, "store").Must(t, "delete from customer where id < 5")

	second, err := exec.Command(harness.Binary(t, "switchyard"), "demo", "--dir", dir, "--listen", harness.FreeAddr(t)).CombinedOutput()
	if err == nil || !strings.Contains(string(second), "another") {
		t.Errorf("a second demo in the same directory: %v: %s", err, second)
	}

	harness.Check(t, demo.Stop())
	harness.Check(t, demo.Restart(t.Context()))
	demo.Connect(t, "store").Expect(t, "select name from customer order by id", "Emi; Finn")
}

func TestDemoNamesABusyPort(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	defer listener.Close()
	output, err := exec.Command(harness.Binary(t, "switchyard"), "demo", "--listen", listener.Addr().String()).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "--listen") {
		t.Errorf("%v: %s", err, output)
	}
}
