package backend

import (
	"bytes"
	"math"
	"net"
	"slices"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/topo/sandbox/testkit"
)

type anyone struct{}

func (anyone) Account(string) (wire.Account, bool) {
	return wire.Account{Plugin: mysql.AUTH_NATIVE_PASSWORD}, true
}

func (anyone) Admit(wire.Login) (uint16, error) { return 0, nil }

// farEnd is the application's end. It writes without a Stream, whose buffers would count as the proxy's.
type farEnd struct {
	net.Conn
	*wire.Stream
}

var ping = []byte{1, 0, 0, 0, mysql.COM_PING}

// loggedInClient returns the two ends of a client's connection.
func loggedInClient(t *testing.T) (*wire.Client, farEnd) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	testkit.Check(t, err)
	defer listener.Close()
	far := make(chan *client.Conn, 1)
	go func() {
		conn, _ := client.Connect(listener.Addr().String(), "app", "", "") // Accept reports a failure.
		far <- conn
	}()
	conn, err := listener.AcceptTCP()
	testkit.Check(t, err)
	socket, err := wire.NewSocket(conn)
	testkit.Check(t, err)
	gate, err := wire.NewGate("8.4.0", nil, 1<<20)
	testkit.Check(t, err)
	near, err := gate.Accept(socket, 7, anyone{})
	testkit.Check(t, err)
	other := <-far
	t.Cleanup(func() { _, _ = near.Close(), other.Close() })
	return near, farEnd{other.Conn.Conn, wire.NewStream(other.Conn.Conn, 1<<10, 1<<20)}
}

// deliver ends the result and hands its packets to visit, as the client gets them.
func deliver(t *testing.T, near *wire.Client, far farEnd, visit func([]byte)) {
	testkit.Check(t, near.Finish(wire.OK{}))
	_, err := far.Write(ping)
	testkit.Check(t, err)
	_, _, err = near.ReadCommand()
	testkit.Check(t, err)
	for {
		packet, err := far.ReadPacket()
		if testkit.Check(t, err); wire.IsEnd(packet) {
			return
		}
		visit(packet)
	}
}

// decoding hides a client's type, so that rows reach it decoded.
type decoding struct{ wire.Sink }

func relay(t *testing.T, pools *Pools, settings *Settings, request Request, names Renames, out wire.Sink) {
	c, err := pools.Get(t.Context(), Want{Shard: testShard, Settings: settings})
	testkit.Check(t, err)
	defer c.Release()
	testkit.Check(t, c.Send(request))
	result, err := c.Receive()
	testkit.Check(t, err)
	testkit.Check(t, result.CopyHeader(out, names))
	_, err = result.CopyRows(out)
	testkit.Check(t, err)
}

func TestDecodedRowsEncodeToTheServersOwnBytes(t *testing.T) {
	pools := newPools(t, 1)
	near, far := loggedInClient(t)
	for _, binary := range []bool{false, true} {
		var ways [2][][]byte
		for i, out := range []wire.Sink{near, decoding{near}} {
			near.StartResult(binary)
			relay(t, pools, nil, Request{SQL: []byte("select * from every"), Binary: binary}, Renames{"every": "logical"}, out)
			deliver(t, near, far, func(packet []byte) { ways[i] = append(ways[i], bytes.Clone(packet)) })
		}
		if !slices.EqualFunc(ways[0], ways[1], bytes.Equal) {
			t.Errorf("binary %t:\nrelayed %q\ndecoded %q", binary, ways[0], ways[1])
		}
		if first := ways[0][1]; !bytes.HasPrefix(first, []byte("\x03def\x04shop\x07logical\x07logical\x01t\x01t")) {
			t.Errorf("the first column is %q", first)
		}
	}
}

func TestRelayAllocatesNothing(t *testing.T) {
	pools, names := newPools(t, 1), Renames{"every": "logical"}
	near, far := loggedInClient(t)
	settings := []*Settings{noSettings.With("time_zone", "'+01:00'"), nil}
	for _, request := range []Request{
		{SQL: []byte("select * from every")},
		{SQL: []byte("select * from every where t < ?"), Params: []wire.Param{wire.IntParam(1)}, Binary: true},
	} {
		// What the relay allocates, it does every time. Health checks, and the race detector's
		// thinning out of the buffer pool, add to some runs only; so the least counts.
		allocations := math.Inf(1)
		for range 200 {
			allocations = min(allocations, testing.AllocsPerRun(1, func() {
				for _, wanted := range settings {
					near.StartResult(request.Binary)
					relay(t, pools, wanted, request, names, near)
					deliver(t, near, far, func([]byte) {})
				}
			}))
		}
		if allocations > 0 {
			t.Errorf("%s: %v allocations", request.SQL, allocations)
		}
	}
}
