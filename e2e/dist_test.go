//go:build dist

package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

func TestReleaseArchiveRunsAnywhere(t *testing.T) {
	archives, _ := filepath.Glob(filepath.Join(harness.Root(), "dist", "switchyard_*_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz"))
	if len(archives) != 1 {
		t.Fatalf("make dist should leave one archive for this machine, not %v", archives)
	}
	dir := t.TempDir()
	runIn(t, dir, nil, "tar", "-xzf", archives[0], "--strip-components=1")
	example, err := os.ReadFile(filepath.Join(dir, "docs", "switchyard.example.yaml"))
	harness.Check(t, err)
	version := strings.Split(filepath.Base(archives[0]), "_")[1]
	mustMention(t, runIn(t, dir, nil, filepath.Join(dir, "yardctl"), "--version"), "version "+version+",")
	checkInstallation(t, dir, string(example))
}
