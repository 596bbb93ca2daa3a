package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// installation is a MySQL or MariaDB server program on this machine.
type installation struct {
	path    string
	version string
}

func findInstallation(ctx context.Context) (installation, error) {
	// Debian installs servers in /usr/sbin, which only root has on its PATH.
	for _, name := range []string{"mysqld", "mariadbd", "/usr/sbin/mysqld", "/usr/sbin/mariadbd"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		version, err := exec.CommandContext(ctx, path, "--no-defaults", "--version").Output()
		if err != nil {
			return installation{}, fmt.Errorf("%s --version: %w", path, err)
		}
		return installation{path: path, version: string(version)}, nil
	}
	return installation{}, errors.New("no mysqld or mariadbd on PATH: install MySQL 8, or use make demo or make test, which do")
}

func (i installation) isMariaDB() bool { return strings.Contains(i.version, "MariaDB") }

// storageFlags are needed both to create a data directory and to run on it.
func (i installation) storageFlags(dataDir string) []string {
	flags := []string{
		"--no-defaults", "--datadir=" + dataDir,
		"--character-set-server=utf8mb4", "--innodb-buffer-pool-size=64M", "--innodb-log-buffer-size=4M",
		"--innodb-use-native-aio=0", "--skip-innodb-doublewrite",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	if i.isMariaDB() {
		return append(flags, "--innodb-log-file-size=32M")
	}
	return append(flags, "--collation-server=utf8mb4_0900_ai_ci", "--innodb-redo-log-capacity=32M", "--mysqlx=0")
}

// createDataDir copies a data directory that is initialised once per
// installation and kept in the user's cache, since initialising takes seconds.
func (i installation) createDataDir(ctx context.Context, dataDir string) error {
	template, err := i.template(ctx)
	if err != nil {
		return fmt.Errorf("initialise a data directory: %w", err)
	}
	if err := os.Mkdir(dataDir, 0o700); err != nil {
		return err
	}
	return os.CopyFS(dataDir, os.DirFS(template))
}

func (i installation) template(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	id := sha256.Sum256([]byte(i.version + strings.Join(i.storageFlags(""), " ")))
	home := filepath.Join(cache, "switchyard", fmt.Sprintf("mysql-%x", id[:6]))
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", err
	}
	lock, err := os.Open(home)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("lock %s: %w", home, err)
	}

	template, partial := filepath.Join(home, "data"), filepath.Join(home, "partial")
	if _, err := os.Stat(template); err == nil {
		return template, nil
	}
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := i.initialise(ctx, partial); err != nil {
		return "", err
	}
	return template, os.Rename(partial, template)
}

func (i installation) initialise(ctx context.Context, dataDir string) error {
	program, flags := i.path, []string{"--initialize-insecure"}
	if i.isMariaDB() {
		program, flags = "mariadb-install-db", []string{"--auth-root-authentication-method=normal", "--skip-test-db"}
	}
	output, err := exec.CommandContext(ctx, program, append(i.storageFlags(dataDir), flags...)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	// Without this file, each copy makes up its own server_uuid.
	return os.RemoveAll(filepath.Join(dataDir, "auto.cnf"))
}
