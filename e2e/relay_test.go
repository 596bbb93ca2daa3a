package e2e

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

// trap stops the first connection that sends a statement with a given start.
type trap struct {
	prefix string
	// afterwards lets the statement run, and stops its reply instead.
	afterwards bool
	// caught is closed once a connection has stopped. Then release says whether it goes on or is cut.
	caught  chan struct{}
	release chan bool
}

func (tr *trap) hold() (goOn bool) {
	close(tr.caught)
	return <-tr.release
}

// relays stand between proxies and MySQL servers, and watch the packets for one trap at a time.
type relays struct{ armed atomic.Pointer[trap] }

func (r *relays) arm(t *testing.T, prefix string, afterwards bool) *trap {
	tr := &trap{prefix: prefix, afterwards: afterwards, caught: make(chan struct{}), release: make(chan bool, 1)}
	t.Cleanup(func() { close(tr.release) })
	r.armed.Store(tr)
	return tr
}

func (r *relays) spring(payload []byte) *trap {
	tr := r.armed.Load()
	if tr != nil && payload[0] == mysql.COM_QUERY && bytes.HasPrefix(payload[1:], []byte(tr.prefix)) && r.armed.CompareAndSwap(tr, nil) {
		return tr
	}
	return nil
}

// before returns the login of a new relay in front of a server.
func (r *relays) before(t *testing.T, server sandbox.Login) sandbox.Login {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(client, server.Addr)
		}
	}()
	return sandbox.Login{Addr: listener.Addr().String(), User: server.User, Password: server.Password}
}

func (r *relays) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	var awaited sync.Map // traps by the number of their command
	go func() {
		defer server.Close()
		commands := 0
		copyPackets(server, client, func(sequence byte, payload []byte) bool {
			if sequence != 0 || payload[0] == mysql.COM_STMT_CLOSE { // only these start no reply
				return true
			}
			commands++
			tr := r.spring(payload)
			if tr != nil && tr.afterwards {
				awaited.Store(commands, tr)
			}
			return tr == nil || tr.afterwards || tr.hold()
		})
	}()
	replies, previous := 0, byte(0)
	copyPackets(client, server, func(sequence byte, _ []byte) bool {
		starts := sequence == 1 && previous != 0 // the number wraps within a long reply
		if previous = sequence; !starts {
			return true
		}
		replies++
		tr, trapped := awaited.Load(replies)
		return !trapped || tr.(*trap).hold()
	})
}

// copyPackets copies until either side fails, or pass says no.
func copyPackets(to io.Writer, from io.Reader, pass func(sequence byte, payload []byte) bool) {
	reader := bufio.NewReader(from)
	for {
		header, err := reader.Peek(4)
		if err != nil {
			return
		}
		packet := make([]byte, 4+mysql.FixedLengthInt(header[:3]))
		if _, err := io.ReadFull(reader, packet); err != nil || !pass(packet[3], packet[4:]) {
			return
		}
		if _, err := to.Write(packet); err != nil {
			return
		}
	}
}
