package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

func TestReadmeRunsAsPrinted(t *testing.T) {
	t.Parallel()
	r := newManualReader(t)
	r.follow(t, "README.md")
	r.run(t, r.client, "select * from seller") // The change of rules must leave the earlier queries working.
	r.run(t, "yardctl --config .demo/switchyard.yaml RollbackRoutingRules", "")

	r.server.Signal(syscall.SIGINT)
	<-r.server.Exited()
	if _, err := os.Stat(filepath.Join(r.dir, ".demo")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("Ctrl-C left the demo's data behind:\n%s", r.server.Log())
	}
}

func TestGettingStartedRunsAsPrinted(t *testing.T) {
	t.Parallel()
	followWithOwnMySQL(t, "docs/getting-started.md")
}

func TestMovingTablesRunsAsPrinted(t *testing.T) {
	t.Parallel()
	followWithOwnMySQL(t, "docs/moving-tables.md")
}

func followWithOwnMySQL(t *testing.T, page string) {
	server, err := sandbox.StartMySQL(t.Context(), sandbox.MySQLOptions{RootPassword: "secret"})
	harness.Check(t, err)
	t.Cleanup(server.Close)
	r := newManualReader(t)
	r.ports["3306"] = portOf(server.Addr)
	r.follow(t, page)
}

func portOf(addr string) string { return addr[strings.LastIndex(addr, ":")+1:] }

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	exportLine  = regexp.MustCompile(`(?m)^export .*\n`)
	clientLine  = regexp.MustCompile(`(?m)^mysql .*\n`)
	serverLine  = regexp.MustCompile(`(?m)^(make demo|switchyard serve).*\n`)
	// ownTest matches the commands that would run this very test, or need Docker; TestComposeFilesWork stands in for those.
	ownTest = regexp.MustCompile(`(?m)^(make test|make build|docker compose) ?.*\n`)
	anyPort = regexp.MustCompile(`\b\d{4,5}\b`)
)

// manualReader does what a page says, in an imitation of a built checkout. It runs `sh` blocks in a
// shell, types `sql` blocks into the last mysql client started, and compares `text` blocks with the last output.
type manualReader struct {
	dir     string
	ports   map[string]string // printed port -> free port
	exports string
	client  string
	output  string
	server  *sandbox.Process
}

func newManualReader(t *testing.T) *manualReader {
	r := &manualReader{dir: t.TempDir(), ports: map[string]string{"15306": portOf(harness.FreeAddr(t))}}
	harness.Check(t, errors.Join(
		os.Symlink(filepath.Dir(harness.Binary(t, "switchyard")), filepath.Join(r.dir, "bin")),
		os.Symlink(filepath.Join(harness.Root(), "Makefile"), filepath.Join(r.dir, "Makefile")),
		os.Symlink(filepath.Join(harness.Root(), ".ci"), filepath.Join(r.dir, ".ci")),
	))
	return r
}

func (r *manualReader) follow(t *testing.T, page string) {
	compared := 0
	for _, block := range fencedBlock.FindAllStringSubmatch(replacePorts(harness.ReadFile(t, page), r.ports), -1) {
		switch language, text := block[1], block[2]; language {
		case "sh":
			r.shell(t, ownTest.ReplaceAllString(text, ""))
		case "sql":
			r.run(t, r.client+" --table", text)
		case "text":
			if compared++; r.output != text {
				t.Errorf("%s shows\n%s\nbut the output is\n%s", page, text, r.output)
			}
		}
	}
	if compared == 0 {
		t.Errorf("%s shows no output", page)
	}
}

func replacePorts(text string, ports map[string]string) string {
	return anyPort.ReplaceAllStringFunc(text, func(number string) string {
		if port, ok := ports[number]; ok {
			return port
		}
		return number
	})
}

func (r *manualReader) shell(t *testing.T, script string) {
	server := serverLine.FindString(script)
	r.run(t, serverLine.ReplaceAllString(script, ""), "")
	r.exports += strings.Join(exportLine.FindAllString(script, -1), "")
	if client := clientLine.FindString(script); client != "" {
		r.client = strings.TrimSpace(client)
	}
	if server != "" {
		r.start(t, server)
	}
}

func (r *manualReader) start(t *testing.T, command string) {
	listen := "127.0.0.1:" + r.ports["15306"]
	// The binaries are built already, and other tests may hold the default ports.
	command = strings.Replace(command, "make demo", "make --old-file=build demo DEMO_FLAGS=--listen="+listen, 1)
	var err error
	r.server, err = sandbox.Start(t.Context(), sandbox.Command{
		Path: "/bin/sh", Args: []string{"-c", r.exports + "exec " + command}, Dir: r.dir,
		Env:     append(harness.Env(), "PWD="+r.dir, "SWITCHYARD_LISTEN="+listen, "SWITCHYARD_HTTP="+harness.FreeAddr(t)),
		LogFile: filepath.Join(r.dir, "server.log"),
		Ready:   harness.Listening(listen),
	})
	harness.Check(t, err)
	t.Cleanup(func() { _ = r.server.Stop() })
}

func (r *manualReader) run(t *testing.T, script, input string) {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-ec", r.exports+script)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = r.dir, strings.NewReader(input), &stdout, &stderr
	cmd.Env = append(cmd.Environ(), harness.Env()...)
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s\n%s\n%v\n%s", script, input, err, &stderr)
	}
	r.output = stdout.String()
}
