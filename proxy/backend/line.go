package backend

import (
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"vitess.io/vitess/go/timer"

	"github.com/switchyard-sql/switchyard/proxy/wire"
)

const (
	lineTick = 10 * time.Millisecond
	// A line is given up after stallTicks without an answer, or idleTicks without a request.
	stallTicks, idleTicks = 3, 500
	// longestQueueTime bounds the queue of a line whose reads are slow, as when they wait for the disk.
	longestQueueTime = 20 * time.Millisecond
	redialPause      = time.Second
	// maxLineStatements is how many statements a line prepares before a new one takes over.
	maxLineStatements = 500
)

// line is one shared connection. Clients write to it under the lock of its lineGroup; serve alone reads from it.
type line struct {
	*lineGroup
	conn *Conn

	// queue[head:] await their replies, oldest first.
	queue  []awaited
	head   int
	depth  int // how long the queue may get, at the present pace
	unsent int // requests at the end of the queue that wait for their turn
	// The requests stand for this many reads.
	sentReads, unsentReads int
	answered               int
	smallestReply          int // in bytes, which bounds from below what the queue will bring
	wakesAt                int // how many bytes the socket must hold to wake serve
	closed                 bool
	// statements maps SQL and parameter types to a statement's id, or to 0 while it is being prepared.
	statements map[string]uint32
	key        []byte
}

// awaited is one request: for a batch of reads, of which read is the first, or else the preparing of a statement.
type awaited struct {
	read  *ShortRead
	reads int
	// statement is the key of the statement to prepare, and sql its text.
	statement, sql string
}

func (l *line) length() int { return len(l.queue) - l.head }

// add queues a read. If its statement is not prepared yet, add starts on that instead, and reports false.
func (l *line) add(r *ShortRead) bool {
	if r.request.Binary {
		l.key = appendStatementKey(l.key[:0], r.request)
		var known bool
		switch r.statement, known = l.statements[string(l.key)]; {
		case r.statement != 0:
		case len(l.statements) >= maxLineStatements:
			l.retire(l)
		case !known:
			l.statements[string(l.key)] = 0
			l.push(awaited{reads: 1, statement: string(l.key), sql: string(r.request.SQL)})
		}
		if r.statement == 0 {
			return false
		}
	}
	l.push(awaited{read: r, reads: 1})
	return true
}

func (l *line) push(a awaited) {
	if l.head > len(l.queue)/2 {
		l.queue, l.head = l.queue[:copy(l.queue, l.queue[l.head:])], 0
	}
	l.queue, l.unsent, l.unsentReads = append(l.queue, a), l.unsent+1, l.unsentReads+1
}

// feed sends the waiting reads once they are as many as the server still has to answer. So an idle
// server gets a read at once, a busy one never runs dry, and no one waits for a batch to fill.
func (l *line) feed() {
	if l.unsent == 0 || l.unsentReads < l.sentReads {
		return
	}
	for i := len(l.queue) - l.unsent; i < len(l.queue); i++ {
		l.write(&l.queue[i])
	}
	l.sentReads, l.unsentReads, l.unsent = l.sentReads+l.unsentReads, 0, 0
	if l.conn.stream.Flush() != nil {
		l.conn.Interrupt()
	}
}

func (l *line) write(a *awaited) {
	switch stream, r := l.conn.stream, a.read; {
	case r == nil:
		stream.Queue(append(stream.BeginCommand(mysql.COM_STMT_PREPARE), a.sql...))
	case a.reads > 1:
		l.writeBatch(r)
	case r.request.Binary:
		stream.Queue(wire.AppendExecute(stream.BeginCommand(mysql.COM_STMT_EXECUTE), r.statement, r.request.Params))
	default:
		stream.Queue(append(stream.BeginCommand(mysql.COM_QUERY), r.request.SQL...))
	}
}

// answer wakes the clients of the request.
func (a *awaited) answer(usable bool) {
	for r := a.read; r != nil; {
		next := r.next // Once awake, its client reuses it.
		r.done <- usable
		r = next
	}
}

// wakeAt lets serve sleep until so many bytes have come. MySQL writes each reply by itself, and waking us
// for every one costs it and us more than the read did. serve asks for half of what is sure to come.
func (l *line) wakeAt(bytes int) {
	if bytes = max(bytes, 1); bytes != l.wakesAt && !l.closed {
		l.wakesAt = bytes
		l.conn.socket.SetLowWater(bytes)
	}
}

// serve hands out the replies until the connection breaks.
func (l *line) serve() {
	defer l.close()
	for l.conn.stream.Await() == nil {
		next, found := l.oldest()
		if !found { // The server is saying goodbye.
			return
		}
		usable, statement := l.receive(next)
		if l.conn.err != nil {
			return
		}
		l.advance(next, statement)
		next.answer(usable)
	}
}

func (l *line) oldest() (a awaited, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.length() == l.unsent {
		return a, false
	}
	return l.queue[l.head], true
}

// advance takes the oldest request off the queue, now that it has its reply.
func (l *line) advance(answered awaited, statement uint32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.head++
	l.answered++
	l.sentReads -= answered.reads
	if read := answered.read; read != nil {
		l.smallestReply = min(l.smallestReply, read.header.Size()+len(read.row))
	} else {
		l.statements[answered.statement] = statement
	}
	if l.conn.stream.Buffered() == 0 {
		l.feed()
		l.wakeAt((l.length() - l.unsent) / 2 * l.smallestReply)
	}
}

// close sends the waiting clients to connections of their own.
func (l *line) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.retire(l)
	for _, a := range l.queue[l.head:] {
		a.answer(false)
	}
	l.closed, l.queue, l.head, l.unsent = true, nil, 0, 0
	l.conn.Close()
}

func (l *line) receive(a awaited) (usable bool, statement uint32) {
	if a.read == nil {
		var params, columns wire.Header
		statement, _ = l.conn.readPrepared(&params, &columns) // Those who want it then go their own way.
		return false, statement
	}
	if a.reads > 1 {
		return l.receiveBatch(a.read), 0
	}
	r, result := a.read, &l.conn.result
	if result.readStart() != nil {
		return false, 0
	}
	r.header, result.header, r.row = result.header, r.header, r.row[:0]
	for rows := 0; ; rows++ {
		packet, err := result.nextPacket()
		if packet == nil {
			return err == nil && rows <= 1 && result.warnings == 0, 0
		}
		r.row = append(r.row[:0], packet...)
	}
}

// watch fits the depth to the pace, and ends a line that is idle or stalled. That spares the reads a timer each.
func (l *line) watch() {
	answered, waitingTicks, emptyTicks := 0, 0, 0
	for timer.SleepContext(l.server.ctx, lineTick) == nil {
		l.mu.Lock()
		progress, busy := l.answered-answered, l.length() > 0
		answered = l.answered
		waitingTicks, emptyTicks = countIf(busy && progress == 0, waitingTicks), countIf(!busy && progress == 0, emptyTicks)
		if l.depth = l.maxDepth; busy {
			l.depth = min(max(progress*int(longestQueueTime)/int(lineTick), 1), l.depth)
		}
		if progress == 0 {
			l.wakeAt(1) // The replies were smaller than ever, or one is stuck.
		}
		ends := l.closed || emptyTicks > idleTicks || waitingTicks > stallTicks && l.blame()
		if ends {
			l.retire(l)
		}
		if l.mu.Unlock(); ends {
			break
		}
		if progress > 0 {
			l.server.noteUse()
		}
	}
	l.conn.Interrupt()
}

// blame keeps the table of a stalled read off all lines for as long as that read lasts, as it may be locked.
// It reports false if the reply is there and only we are slow.
func (l *line) blame() bool {
	if pending, _ := l.conn.socket.Peek(); pending {
		return false
	}
	if r := l.queue[l.head].read; r != nil {
		r.stalled = true
		l.stalled[r.table]++
	}
	return true
}

func countIf(holds bool, count int) int {
	if holds {
		return count + 1
	}
	return 0
}
