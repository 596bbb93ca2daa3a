package sandbox

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// whenOrphaned runs a shell command if this process dies before it calls dismiss.
// A shell waits on a pipe whose other end only we hold, which works on macOS
// too, where there is no parent-death signal.
func whenOrphaned(command, argument string) (dismiss func(), err error) {
	watcher := exec.Command("/bin/sh", "-c", "read -r dismissed || { "+command+"; }", "sandbox-watcher", argument)
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := watcher.StdinPipe()
	if err != nil {
		return nil, fmt.Errorf("start watcher: %w", err)
	}
	if err := watcher.Start(); err != nil {
		return nil, fmt.Errorf("start watcher: %w", err)
	}
	return func() {
		_, _ = io.WriteString(pipe, "\n")
		_ = watcher.Wait()
	}, nil
}

func killWhenOrphaned(group int) (dismiss func(), err error) {
	return whenOrphaned(`kill -s KILL -- "-$1"`, strconv.Itoa(group))
}

// TempDir makes a directory that lasts until remove is called or this process dies.
func TempDir(name string) (dir string, remove func(), err error) {
	dir, err = os.MkdirTemp("", "switchyard-"+name+"-")
	if err != nil {
		return "", nil, err
	}
	// The pause lets the servers that write there be killed first.
	dismiss, err := whenOrphaned(`sleep 1; rm -rf "$1"`, dir)
	if err != nil {
		_ = os.Remove(dir)
		return "", nil, err
	}
	return dir, func() {
		_ = os.RemoveAll(dir)
		dismiss()
	}, nil
}
