// Package harness runs the real binaries against real MySQL and etcd servers,
// and compares the proxy's answers with those of one plain MySQL, the oracle.
//
// All tests of a package share two MySQL servers. Shared gives them a common
// etcd and proxy too; New gives a test its own, for changing rules or breaking things.
//
// The variables E2E_MYSQL, E2E_ETCD and E2E_PROXY point the shared parts at
// servers that run already, such as those of docker-compose.yml.
package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/switchyard-sql/switchyard/topo/sandbox"
	"github.com/switchyard-sql/switchyard/topo/sandbox/testkit"
)

// suite is what lives as long as the test binary.
var suite struct {
	dir      string
	mu       sync.Mutex
	cleanups []func()
}

// Main runs a package's tests, then stops what they shared. A data race in any binary fails the run.
func Main(m *testing.M) {
	dir, remove, err := sandbox.TempDir("e2e")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	suite.dir = dir
	status := m.Run()
	for _, cleanup := range slices.Backward(suite.cleanups) {
		cleanup()
	}
	reports, _ := filepath.Glob(raceLog() + ".*")
	for _, report := range reports {
		text, _ := os.ReadFile(report)
		fmt.Fprintf(os.Stderr, "FAIL: a binary reported a data race:\n%s", text)
		status = 1
	}
	remove()
	os.Exit(status)
}

func atExit(cleanup func()) {
	suite.mu.Lock()
	defer suite.mu.Unlock()
	suite.cleanups = append(suite.cleanups, cleanup)
}

func raceLog() string { return filepath.Join(suite.dir, "race") }

// Env is what the environment of our binaries needs for their data races to be noticed.
func Env() []string {
	return []string{"GORACE=atexit_sleep_ms=0 log_path=" + raceLog()}
}

// Binary returns the path of "switchyard" or "yardctl", built with the race detector if the tests are.
func Binary(t testing.TB, name string) string {
	t.Helper()
	Check(t, build())
	return filepath.Join(suite.dir, name)
}

var build = sync.OnceValue(func() error {
	args := []string{"build", "-buildvcs=false", "-o", suite.dir}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	cmd := exec.Command("go", append(args, "./cmd/...")...)
	cmd.Dir = Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build the binaries: %w\n%s", err, output)
	}
	return nil
})

// Root is the top directory of the checkout.
var Root = sync.OnceValue(func() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
})

// The assertions that all tests share.
var (
	Check      = testkit.Check
	Eventually = testkit.Eventually
)

// ReadFile returns the text of a file, named from the top of the checkout.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Root(), path))
	Check(t, err)
	return string(text)
}

// WriteFile saves text in a new file and returns its path.
func WriteFile(t testing.TB, name, text string) string {
	t.Helper()
	dir, err := os.MkdirTemp(suite.dir, "")
	Check(t, err)
	path := filepath.Join(dir, name)
	Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Fixture returns a function that sets something up for its first caller and hands it to all later ones.
func Fixture[T any](setUp func(testing.TB) *T) func(testing.TB) *T {
	var (
		once  sync.Once
		value *T
		owner string
	)
	return func(t testing.TB) *T {
		t.Helper()
		once.Do(func() {
			owner = t.Name()
			value = setUp(suiteScope{t})
		})
		if value == nil {
			t.Fatalf("a shared fixture failed to start in %s", owner)
		}
		return value
	}
}

// suiteScope makes what is started under a test last until all tests are done.
type suiteScope struct{ testing.TB }

func (suiteScope) Cleanup(cleanup func())   { atExit(cleanup) }
func (suiteScope) Context() context.Context { return context.Background() }
