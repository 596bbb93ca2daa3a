package e2e

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

// loadPause keeps a load light, so that it leaves the machine to the servers.
const loadPause = 5 * time.Millisecond

// step is what a client of a load does again and again.
type step func(*harness.Conn) error

func repeating(statements ...string) step {
	return func(conn *harness.Conn) error {
		for _, statement := range statements {
			if _, err := conn.Run(statement); err != nil {
				return fmt.Errorf("%s: %w", statement, err)
			}
		}
		return nil
	}
}

// load is some clients, each of which repeats a step and connects anew when it has lost the proxy.
type load struct {
	finish func()

	mu       sync.Mutex
	done     []int // steps that succeeded, by client
	failures []error
}

func startLoad(t *testing.T, proxy *harness.Proxy, database string, steps ...step) *load {
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	l := &load{done: make([]int, len(steps)), finish: func() { stop(); clients.Wait() }}
	t.Cleanup(l.finish)
	for i, step := range steps {
		clients.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(loadPause) {
				if conn, err := harness.Dial(context.WithoutCancel(ctx), proxy.Login, database); err != nil {
					l.note(i, fmt.Errorf("connect: %w", err))
				} else {
					l.repeat(ctx, conn, i, step)
				}
			}
		})
	}
	return l
}

func (l *load) repeat(ctx context.Context, conn *harness.Conn, client int, step step) {
	defer conn.Close()
	for ; ctx.Err() == nil; time.Sleep(loadPause) {
		err := step(conn)
		if l.note(client, err); err != nil && harness.ErrorCode(err) == 0 {
			return
		}
	}
}

func (l *load) note(client int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.done[client]++
	} else {
		l.failures = append(l.failures, err)
	}
}

func (l *load) progress() (done []int, failures []error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.done), slices.Clone(l.failures)
}

// goesOn waits until every client has done some more steps.
func (l *load) goesOn(t *testing.T) {
	t.Helper()
	before, _ := l.progress()
	for client, count := range before {
		harness.Eventually(t, "the load goes on", func() bool { done, _ := l.progress(); return done[client] >= count+10 })
	}
}

// keepsFailing waits for more failures than would fit into the wait if each took a time-out.
func (l *load) keepsFailing(t *testing.T) {
	t.Helper()
	_, before := l.progress()
	harness.Eventually(t, "the load fails quickly", func() bool { _, failures := l.progress(); return len(failures) >= len(before)+50*len(l.done) })
}

func (l *load) finishWithoutErrors(t *testing.T) {
	t.Helper()
	if l.finish(); len(l.failures) > 0 {
		t.Errorf("%d steps failed, the first with: %v", len(l.failures), l.failures[0])
	}
}

// addCounters adds a keyspace with counters 1, 2 and 3 on its first shard, and 4, 6 and 7 on its second.
func addCounters(t *testing.T, c *harness.Cluster) *harness.Keyspace {
	t.Helper()
	ks := c.Keyspace(t, harness.Spec{
		Shards: 2, VSchema: harness.HashVSchema("counter.id"), Schema: "create table counter (id bigint primary key, n bigint not null default 0)",
	})
	ks.Shards[0].Exec(t, "insert into counter (id) values (1), (2), (3)")
	ks.Shards[1].Exec(t, "insert into counter (id) values (4), (6), (7)")
	return ks
}

func counting(id int) step {
	return repeating(fmt.Sprint("update counter set n = n + 1 where id = ", id))
}
func reading(id int) step { return repeating(fmt.Sprint("select n from counter where id = ", id)) }

// checkCounter fails if the load's first client, which counts, lost a write or had one run twice.
// A write that failed may have run, unless certain is set.
func (l *load) checkCounter(t *testing.T, shard harness.Shard, id int, certain bool) {
	t.Helper()
	stored, err := strconv.Atoi(shard.Connect(t).Must(t, "select n from counter where id = ?", id).String())
	harness.Check(t, err)
	most := l.done[0]
	for _, failure := range l.failures {
		if !certain && strings.HasPrefix(failure.Error(), "update") && !strings.Contains(failure.Error(), "connect to") {
			most++
		}
	}
	if stored < l.done[0] || stored > most {
		t.Errorf("counter %d is at %d, want %d to %d", id, stored, l.done[0], most)
	}
}
