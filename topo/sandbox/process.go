// Package sandbox runs throwaway MySQL and etcd servers on loopback, for the
// demo and for tests. Nothing it starts outlives the process that started it,
// even when that process is killed.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	startTimeout = 2 * time.Minute
	stopTimeout  = 30 * time.Second
	pollInterval = 20 * time.Millisecond
	logTailBytes = 4096
)

// Command says how to run a server.
type Command struct {
	Path    string
	Args    []string
	Env     []string // added to our own environment
	Dir     string   // its working directory, by default ours
	LogFile string   // receives standard output and standard error
	// Ready returns nil once the server answers.
	Ready func(context.Context) error
}

// Process is a server that can be killed, paused and started again.
type Process struct {
	command Command
	current atomic.Pointer[run]
}

// run is one life of a Process.
type run struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error // valid once exited is closed
}

// Start runs a server and waits until it is ready.
func Start(ctx context.Context, command Command) (*Process, error) {
	p := &Process{command: command}
	if err := p.start(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Process) start(ctx context.Context) error {
	r, err := launch(p.command)
	if err != nil {
		return fmt.Errorf("start %s: %w", p.command.Path, err)
	}
	p.current.Store(r)
	if err := p.awaitReady(ctx, r); err != nil {
		p.Kill()
		log := p.Log()
		return fmt.Errorf("start %s: %w\n%s", filepath.Base(p.command.Path), err, log[max(0, len(log)-logTailBytes):])
	}
	return nil
}

func launch(command Command) (*run, error) {
	log, err := os.OpenFile(command.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(command.Path, command.Args...)
	cmd.Env = append(os.Environ(), command.Env...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = command.Dir, log, log
	// In a group of its own, the server does not see our Ctrl-C, so we choose the order of shutdown.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	dismiss, err := killWhenOrphaned(cmd.Process.Pid)
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	r := &run{cmd: cmd, exited: make(chan struct{})}
	go func() {
		r.err = cmd.Wait()
		dismiss()
		close(r.exited)
	}()
	return r, nil
}

func (p *Process) awaitReady(ctx context.Context, r *run) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := p.command.Ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-r.exited:
			return fmt.Errorf("ended before it was ready: %s", r.cmd.ProcessState)
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}

// Pid is the id of the current process.
func (p *Process) Pid() int { return p.current.Load().cmd.Process.Pid }

// Exited is closed when the current process has ended.
func (p *Process) Exited() <-chan struct{} { return p.current.Load().exited }

// Log is all that the server has printed, over all its restarts.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.command.LogFile)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Signal reaches the process and its children, as a terminal's signals do, unless it has ended.
func (p *Process) Signal(signal syscall.Signal) {
	select {
	case <-p.Exited():
	default:
		_ = syscall.Kill(-p.Pid(), signal)
	}
}

// Pause freezes the server with its sockets open.
func (p *Process) Pause() { p.Signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (p *Process) Resume() { p.Signal(syscall.SIGCONT) }

// Kill ends the server as kill -9 does, and waits until it is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.Exited()
}

// Stop asks the server to shut down and reports how it exited. One that takes too long is killed.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	p.Resume()
	select {
	case <-p.Exited():
	case <-time.After(stopTimeout):
		p.Kill()
	}
	return p.current.Load().err
}

// Restart kills the server if it still runs, then starts it on the same port and data.
func (p *Process) Restart(ctx context.Context) error {
	p.Kill()
	return p.start(ctx)
}
