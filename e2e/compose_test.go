package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/switchyard-sql/switchyard/e2e/harness"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

type composeService struct {
	Command     []string
	Environment map[string]string
	Volumes     []string
	Ports       []string
	Healthcheck struct{ Test []string }
}

// The tests cannot count on Docker. So this one runs the services of docker-compose.yml as local
// processes: MySQL, the proxies and the set-up with their own flags, variables, mounted files and health checks, on other ports.
func TestComposeFilesWork(t *testing.T) {
	t.Parallel()
	ports := map[string]string{}
	for _, port := range []string{"13306", "13307", "15306", "15307", "15000", "15001"} {
		ports[port] = portOf(harness.FreeAddr(t))
	}
	ports["12379"] = portOf(harness.New(t).EtcdAddr)
	services, mounts := readCompose(t, ports)

	for name, port := range map[string]string{"mysql-a": "13306", "mysql-b": "13307"} {
		server, err := sandbox.StartMySQL(t.Context(), sandbox.MySQLOptions{
			Addr: "127.0.0.1:" + ports[port], RootPassword: services[name].Environment["MYSQL_ROOT_PASSWORD"], Flags: services[name].Command,
		})
		harness.Check(t, err)
		t.Cleanup(server.Close)
		runInContainer(t, mounts, services[name].Healthcheck.Test[1:])
	}
	startComposeProxy(t, services["proxy-a"], mounts)
	startComposeProxy(t, services["proxy-b"], mounts)
	runInContainer(t, mounts, services["setup"].Command)
	runInContainer(t, mounts, services["setup"].Command) // as a second `up` does

	for _, port := range []string{"15306", "15307"} {
		conn := harness.Connect(t, sandbox.Login{Addr: "127.0.0.1:" + ports[port], User: "demo", Password: "demo"}, "store")
		conn.Expect(t, "select count(*), sum(total) from orders", "10 522.75")
		conn.Expect(t, "select item from orders where seller_id = 4 order by id", "kettle; pan; ladle")
	}
}

// readCompose returns the services, and a mapping of paths in their containers to local copies.
func readCompose(t *testing.T, ports map[string]string) (map[string]composeService, *strings.Replacer) {
	var file struct{ Services map[string]composeService }
	harness.Check(t, yaml.Unmarshal([]byte(replacePorts(harness.ReadFile(t, "docker-compose.yml"), ports)), &file))
	var mounts []string
	for name, service := range file.Services {
		for _, port := range service.Ports {
			if !strings.HasPrefix(port, "127.0.0.1:") {
				t.Errorf("%s publishes %s beyond loopback", name, port)
			}
		}
		for _, volume := range service.Volumes {
			if parts := strings.Split(volume, ":"); strings.HasPrefix(volume, "./") {
				mounts = append(mounts, parts[1], copyWithPorts(t, parts[0], ports))
			}
		}
	}
	return file.Services, strings.NewReplacer(mounts...)
}

func copyWithPorts(t *testing.T, dir string, ports map[string]string) string {
	entries, err := os.ReadDir(filepath.Join(harness.Root(), dir))
	harness.Check(t, err)
	copied := t.TempDir()
	for _, entry := range entries {
		text := replacePorts(harness.ReadFile(t, filepath.Join(dir, entry.Name())), ports)
		harness.Check(t, os.WriteFile(filepath.Join(copied, entry.Name()), []byte(text), 0o600))
	}
	return copied
}

func startComposeProxy(t *testing.T, service composeService, mounts *strings.Replacer) {
	env := harness.Env()
	for name, value := range service.Environment {
		env = append(env, name+"="+strings.Replace(value, "0.0.0.0", "127.0.0.1", 1))
	}
	check := service.Healthcheck.Test
	proxy, err := sandbox.Start(t.Context(), sandbox.Command{
		Path: harness.Binary(t, "switchyard"), Args: []string{"serve", "--config", mounts.Replace("/etc/switchyard/switchyard.yaml")},
		Env: env, LogFile: filepath.Join(t.TempDir(), "log"), Ready: sandbox.HTTPReady(check[len(check)-1]),
	})
	harness.Check(t, err)
	t.Cleanup(proxy.Kill)
}

func runInContainer(t *testing.T, mounts *strings.Replacer, command []string) {
	cmd := exec.CommandContext(t.Context(), command[0])
	for _, arg := range command[1:] {
		cmd.Args = append(cmd.Args, mounts.Replace(arg))
	}
	cmd.Env = append(append(os.Environ(), harness.Env()...), "PATH="+filepath.Dir(harness.Binary(t, "yardctl"))+":"+os.Getenv("PATH"))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}
