package wire

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

// Socket is a TCP connection tuned for request and reply.
//
// A plain Read first tries the socket and then waits, and right after a write that try is nearly always
// wasted. A Socket waits first. That is safe only if no readiness event is forgotten between reads, which
// the runtime promises within one RawConn.Read; so a coroutine stays inside one for good.
//
// Only the goroutine that uses a Socket may close it. Others call Interrupt.
type Socket struct {
	*net.TCPConn
	// Patience is how long the peer may stall in the middle of an exchange. Zero is for ever.
	Patience time.Duration

	raw     syscall.RawConn
	fd      uintptr
	await   func() (error, bool)
	stop    func()
	drained bool // the last read took all there was
	wrote   atomic.Bool
	closed  atomic.Bool
}

// NewSocket takes over conn, and closes it on failure.
func NewSocket(conn *net.TCPConn) (*Socket, error) {
	raw, err := conn.SyscallConn()
	s := &Socket{TCPConn: conn, raw: raw}
	if err == nil {
		err = raw.Control(func(fd uintptr) { s.fd = fd })
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("take over socket: %w", err), conn.Close())
	}
	s.await, s.stop = iter.Pull(s.readiness)
	return s, nil
}

// readiness yields nil whenever the socket may be readable, and an error when a deadline passes.
func (s *Socket) readiness(yield func(error) bool) {
	for stopped := false; !stopped; {
		err := s.raw.Read(func(uintptr) bool {
			stopped = !yield(nil)
			return stopped
		})
		stopped = stopped || !yield(err)
	}
}

func (s *Socket) Read(p []byte) (int, error) {
	if s.closed.Load() {
		return 0, net.ErrClosed
	}
	// Without a write in between, an end of file that came with the last bytes would raise no new event.
	wait := s.wrote.Swap(false) && s.drained
	for ; ; wait = true {
		if wait {
			if err, _ := s.await(); err != nil {
				return 0, err
			}
		}
		n, err := readNow(s.fd, p)
		s.drained = n < len(p)
		switch {
		case err == nil && n == 0 && len(p) > 0:
			return 0, io.EOF
		case err == nil:
			return n, nil
		case !errors.Is(err, syscall.EAGAIN):
			return 0, os.NewSyscallError("read", err)
		}
	}
}

func (s *Socket) Write(p []byte) (int, error) {
	if s.closed.Load() {
		return 0, net.ErrClosed
	}
	s.wrote.Store(true)
	sent, err := writeNow(s.fd, p)
	if err != nil {
		sent = 0 // The slow way waits for room, or meets the error again.
	} else if sent == len(p) {
		return sent, nil
	}
	for {
		if err := s.SetWriteDeadline(s.deadline()); err != nil {
			return sent, err
		}
		n, err := s.TCPConn.Write(p[sent:])
		if sent += n; n == 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			return sent, err
		}
	}
}

func (s *Socket) deadline() time.Time {
	if s.Patience == 0 {
		return time.Time{}
	}
	return time.Now().Add(s.Patience)
}

// Close closes the socket. It may be called more than once.
func (s *Socket) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	s.stop()
	return s.TCPConn.Close()
}

// Interrupt fails all present and future reads and writes. Any goroutine may call it.
func (s *Socket) Interrupt() {
	// An error means that the socket is gone already.
	_ = s.raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) })
}

// SetLowWater makes a Read that has to wait do so until that many bytes have come.
func (s *Socket) SetLowWater(bytes int) {
	setLowWater(s.fd, int32(bytes))
}

// Peek tells, without waiting, whether bytes are waiting and whether the peer is gone. Any goroutine may call it.
func (s *Socket) Peek() (pending, gone bool) {
	err := s.raw.Control(func(fd uintptr) {
		n, err := peekNow(fd)
		pending = n > 0
		gone = !pending && !errors.Is(err, syscall.EAGAIN) || pending && hungUp(fd)
	})
	return pending, gone || err != nil
}
