package backend

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"vitess.io/vitess/go/timer"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Most of what a short read costs, here and in MySQL, is system calls and waking threads. So when many
// clients read from one server at once, their reads share a few connections, called lines: several go out in
// one write, and MySQL runs them back to back. Only reads of one row by a unique key, in autocommit, qualify.
//
// A line is only ever a short cut. Whatever is unusual (an error, a warning, a statement that is not prepared
// yet, a stall) sends the read back to a connection of its own, which is harmless to do with a read.

const (
	// longestSharedRequest keeps a line's requests within the socket's buffer, so that writing never blocks.
	longestSharedRequest = 2 << 10
	maxLineGroups        = 1024
)

// lineGroup is the shared connections to one server, for the clients that have the same settings.
type lineGroup struct {
	server   *server
	settings *Settings
	// reading counts the short reads under way, shared or not. Up to crowd of them each get their own connection.
	reading atomic.Int32
	crowd   int32
	// maxDepth is how many reads may queue on a quick line before another is opened.
	maxDepth int

	mu      sync.Mutex
	open    []*line
	dialing bool
	// stalled counts, by table, the reads that held up a line and have not ended yet.
	stalled map[string]int
}

type linesKey struct {
	address  string
	settings identity
}

// ShortRead is one client's short read and its answer. It is meant to be reused.
type ShortRead struct {
	lines *lineGroup
	table string
	// done says whether the line has answered.
	done    chan bool
	stalled bool

	// request and statement are for sending it alone, and next leads to the other reads of its batch.
	request   Request
	statement uint32
	batching  Batching
	next      *ShortRead

	header  wire.Header
	row     []byte
	binary  bool
	decoder wire.RowDecoder
}

// Begin notes a short read of a table on a shard's primary, and tells whether it is worth sharing a line. End must follow.
func (r *ShortRead) Begin(p *Pools, shard *vschema.Shard, settings *Settings, table string) bool {
	r.lines, r.table = p.linesFor(shard, settings.orEmpty()), table
	return r.lines.reading.Add(1) > r.lines.crowd
}

// End follows the read, wherever it ran.
func (r *ShortRead) End() {
	l := r.lines
	l.reading.Add(-1)
	if r.stalled {
		l.mu.Lock()
		if l.stalled[r.table]--; l.stalled[r.table] == 0 {
			delete(l.stalled, r.table)
		}
		l.mu.Unlock()
	}
	r.lines, r.stalled, r.request = nil, false, Request{}
	if cap(r.row) > restingBuffer {
		r.row, r.decoder = nil, wire.RowDecoder{}
	}
}

func (p *Pools) linesFor(shard *vschema.Shard, settings *Settings) *lineGroup {
	key := linesKey{shard.Primary, settings.systemIdentity}
	p.mu.RLock()
	lines := p.lines[key]
	p.mu.RUnlock()
	if lines != nil {
		return lines
	}
	server := p.pool(Want{Shard: shard, Settings: settings}, shard.Primary).server
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.lines) >= maxLineGroups {
		clear(p.lines) // Their lines close once they are idle.
	}
	if p.lines[key] == nil {
		// A larger machine means a larger MySQL, which needs more connections to keep its cores busy.
		const readsPerMachine, fewestReads = 64, 4
		cores := runtime.NumCPU()
		p.lines[key] = &lineGroup{
			server: server, settings: settings.lasting(), stalled: map[string]int{},
			crowd: int32(max(cores, 2)), maxDepth: max(readsPerMachine/cores, fewestReads),
		}
	}
	return p.lines[key]
}

// Share runs the request, whose table must be named with its database, on a line.
// If it reports false, the caller must run the read on a connection of its own.
func (r *ShortRead) Share(request Request, batching Batching) bool {
	size := len(request.SQL)
	for _, param := range request.Params {
		size += param.Size()
	}
	if r.done == nil {
		r.done = make(chan bool, 1)
	}
	r.request, r.batching, r.binary, r.next = request, batching, request.Binary, nil
	return size <= longestSharedRequest && r.lines.enqueue(r) && <-r.done
}

// enqueue fills the oldest lines first, so that spare ones fall idle.
func (l *lineGroup) enqueue(r *ShortRead) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.stalled) > 0 && l.stalled[r.table] > 0 {
		return false
	}
	for _, open := range l.open {
		if joined := open.join(r); joined || open.length() < open.depth {
			defer open.feed()
			return joined || open.add(r)
		}
	}
	if !l.dialing && len(l.open) < l.server.config.PoolSize {
		l.dialing = true
		go l.addLine()
	}
	return false
}

func (l *lineGroup) addLine() {
	conn, err := l.server.dial(l.server.ctx, target{address: l.server.address})
	if err == nil {
		conn.Use(l.settings)
		if _, err = conn.Exec("DO 0"); err != nil {
			conn.Close()
		}
	}
	if err != nil {
		_ = timer.SleepContext(l.server.ctx, redialPause) // Each client meets the error on its own connection.
	}
	added := &line{lineGroup: l, conn: conn, depth: l.maxDepth, smallestReply: restingBuffer / l.maxDepth, statements: map[string]uint32{}}
	l.mu.Lock()
	if l.dialing = false; err == nil {
		l.open = append(l.open, added)
	}
	l.mu.Unlock()
	if err == nil {
		go added.watch()
		added.serve()
	}
}

// retire takes no more reads onto a line. The lock must be held.
func (l *lineGroup) retire(old *line) {
	l.open = slices.DeleteFunc(l.open, func(other *line) bool { return other == old })
}

// CopyTo sends the answer of a shared read to out.
func (r *ShortRead) CopyTo(out wire.Sink, keyspace string, names Renames) (rows uint64, err error) {
	if err := copyHeader(&r.header, wire.Naming{Keyspace: keyspace, Tables: names}, out); err != nil || len(r.row) == 0 {
		return 0, err
	}
	if client, ok := out.(*wire.Client); ok && client.Binary() == r.binary {
		return 1, client.WritePacket(r.row)
	}
	row, err := r.decoder.Decode(&r.header, r.row, r.binary)
	if err != nil {
		return 0, err
	}
	return 1, out.Row(row)
}
