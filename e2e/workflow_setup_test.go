package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

// workflow is yardctl's commands for one workflow.
type workflow struct {
	cluster *harness.Cluster
	command []string
}

func newWorkflow(c *harness.Cluster, kind, name, keyspace string) workflow {
	return workflow{c, []string{kind, "--workflow", name, "--target-keyspace", keyspace}}
}

func (w workflow) run(t testing.TB, args ...string) string {
	t.Helper()
	return w.cluster.Yardctl(t, slices.Concat(w.command, args)...)
}

// start runs an action in the background.
func (w workflow) start(t testing.TB, args ...string) (wait func()) {
	outcome := make(chan error, 1)
	go func() {
		_, err := w.cluster.TryYardctl(t, slices.Concat(w.command, args)...)
		outcome <- err
	}()
	return func() { harness.Check(t, <-outcome) }
}

func (w workflow) refuses(t testing.TB, want string, args ...string) {
	t.Helper()
	yardctlRefuses(t, w.cluster, want, slices.Concat(w.command, args)...)
}

func yardctlRefuses(t testing.TB, c *harness.Cluster, want string, args ...string) {
	t.Helper()
	if output, err := c.TryYardctl(t, args...); err == nil || !strings.Contains(output.Stderr, want) {
		t.Errorf("yardctl %q: want a refusal with %q, got %v", args, want, err)
	}
}

type workflowStatus struct {
	State, Owner, Error, Traffic string
	RowsCopied                   int `json:"rows_copied"`
}

func (w workflow) status(t testing.TB) (status workflowStatus) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(w.run(t, "status", "--json")), &status))
	return status
}

func (w workflow) owner(t testing.TB, proxies []*harness.Proxy) *harness.Proxy {
	t.Helper()
	at := -1
	harness.Eventually(t, "a proxy owns the workflow", func() bool {
		name := w.status(t).Owner
		at = slices.IndexFunc(proxies, func(p *harness.Proxy) bool { return p.Addr == name })
		return at >= 0
	})
	return proxies[at]
}

func (w workflow) vdiff() workflow {
	return workflow{w.cluster, append([]string{"VDiff"}, w.command[1:]...)}
}

// itemMove is a table item in the keyspace old, four shards in new, and two proxies.
type itemMove struct {
	workflow
	old, new *harness.Keyspace
	proxies  []*harness.Proxy
}

const itemSchema = `create table item (
	id bigint auto_increment primary key, k bigint not null, token varchar(40) not null, n bigint not null default 0)`

const seedItems = `insert into item (id, k, token)
	with recursive s (i) as (select 1 union all select i + 1 from s where i < 500) select i, i, 'seed' from s`

func newItemMove(t testing.TB) itemMove {
	c := harness.New(t)
	m := itemMove{
		workflow: newWorkflow(c, "MoveTables", "items", "new"),
		old:      c.Keyspace(t, harness.Spec{Name: "old", Schema: itemSchema}),
		new:      c.Keyspace(t, harness.Spec{Name: "new", Shards: 4, VSchema: harness.HashVSchema("item.k")}),
		proxies:  []*harness.Proxy{c.StartProxy(t, nil), c.StartProxy(t, nil)},
	}
	m.old.Shards[0].Exec(t, seedItems)
	return m
}

func (m itemMove) create(t testing.TB, flags ...string) {
	t.Helper()
	m.run(t, append([]string{"create", "--source-keyspace", "old", "--tables", "item"}, flags...)...)
}

// reshardTo spells a keyspace of n equal shards in new databases.
func reshardTo(t testing.TB, c *harness.Cluster, n int) string {
	shards := map[string]map[string]string{}
	for i, name := range harness.ShardNames(n) {
		database := harness.NewDatabase(t, c.Servers[i%len(c.Servers)], "shard", "")
		shards[name] = map[string]string{"primary": database.Server.Addr, "database": database.Physical}
	}
	return harness.JSON(t, map[string]any{"shards": shards})
}

// itemWriter is one client of the table item. It owns two rows, and remembers what it was told.
type itemWriter struct {
	proxy *harness.Proxy
	conn  *harness.Conn
	row   int
	// The increments of its rows: those acknowledged, and those whose outcome it does not know.
	sure, unsure [2]int
	// tokens maps each acknowledged insert to its id.
	tokens map[string]uint64
	// failures are errors, and lies are wrong answers.
	failures, lies []string
	longest        time.Duration
	rounds         atomic.Int64
}

type itemTraffic struct {
	writers []*itemWriter
	stop    func()
}

func startItemTraffic(t testing.TB, proxies ...*harness.Proxy) *itemTraffic {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	traffic := &itemTraffic{stop: func() { cancel(); running.Wait() }}
	t.Cleanup(traffic.stop)
	for i := range 4 {
		w := &itemWriter{proxy: proxies[i%len(proxies)], row: 2*i + 1, tokens: map[string]uint64{}}
		traffic.writers = append(traffic.writers, w)
		running.Go(func() { w.work(ctx) })
	}
	return traffic
}

// flows waits until every writer has done all kinds of statements once more.
func (traffic *itemTraffic) flows(t testing.TB) {
	t.Helper()
	for _, w := range traffic.writers {
		from := w.rounds.Load()
		harness.Eventually(t, "a client makes progress", func() bool { return w.rounds.Load() > from+1 })
	}
}

func (w *itemWriter) work(ctx context.Context) {
	for serial := 0; ctx.Err() == nil; serial++ {
		var err error
		if w.conn == nil {
			err = w.connect(ctx)
		}
		if err == nil {
			err = w.round(serial)
		}
		if err == nil {
			w.rounds.Add(1)
		} else if ctx.Err() == nil {
			w.failures = append(w.failures, err.Error())
			w.hangUp()
		}
		time.Sleep(20 * time.Millisecond)
	}
	w.hangUp()
}

// connect turns off gap locks. An update by id asks every shard and would lock a gap on those that
// lack the row, so two writers that then move their rows into each other's gaps would deadlock.
func (w *itemWriter) connect(ctx context.Context) (err error) {
	if w.conn, err = harness.Dial(ctx, w.proxy.Login, "old"); err == nil {
		_, err = w.conn.Run("set session transaction isolation level read committed")
	}
	return err
}

func (w *itemWriter) hangUp() {
	if w.conn != nil {
		_ = w.conn.Close()
		w.conn = nil
	}
}

func (w *itemWriter) run(sql string, args ...any) (*harness.Result, error) {
	defer func(began time.Time) { w.longest = max(w.longest, time.Since(began)) }(time.Now())
	result, err := w.conn.Run(sql, args...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", sql, err)
	}
	return result, nil
}

func (w *itemWriter) round(serial int) error {
	token := fmt.Sprintf("%d/%d", w.row, serial)
	result, err := w.run("insert into item (k, token) values (?, ?)", serial, token)
	if err != nil {
		return err
	}
	w.tokens[token] = result.LastInsertID
	increment := func(row int) string { return fmt.Sprintf("update item set n = n + 1 where id = %d", row) }
	if err := w.count([2]int{1, 0}, increment(w.row)); err != nil {
		return err
	}
	move := fmt.Sprintf("update item set k = %d where id = %d", serial, w.row)
	if err := w.count([2]int{1, 1}, "begin", increment(w.row), move, increment(w.row+1), "commit"); err != nil {
		return err
	}
	if result, err = w.run(fmt.Sprintf("select n from item where id = %d", w.row+1)); err == nil && len(w.failures) == 0 {
		w.judge(1, result.String())
	}
	return err
}

func (w *itemWriter) count(increments [2]int, statements ...string) error {
	tally := &w.unsure
	defer func() { tally[0], tally[1] = tally[0]+increments[0], tally[1]+increments[1] }()
	for _, sql := range statements {
		if _, err := w.run(sql); err != nil {
			return err
		}
	}
	tally = &w.sure
	return nil
}

func (w *itemWriter) judge(row int, got string) {
	if n, err := strconv.Atoi(got); err != nil || n < w.sure[row] || n > w.sure[row]+w.unsure[row] {
		w.lies = append(w.lies, fmt.Sprintf("row %d has n = %q after %d increments, and %d in doubt", w.row+row, got, w.sure[row], w.unsure[row]))
	}
}

// verify stops the traffic, checks that each acknowledged write is there once, and returns the clients' errors.
func (traffic *itemTraffic) verify(t testing.TB, conn *harness.Conn) (failures []string) {
	t.Helper()
	traffic.stop()
	stored := map[string][]string{}
	for _, row := range conn.Must(t, "select token, id from item").Rows {
		stored[row[0]] = append(stored[row[0]], row[1])
	}
	conn.Expect(t, "select count(*) - count(distinct id), sum(token = 'seed') from item", "0 500")
	for _, w := range traffic.writers {
		for token, id := range w.tokens {
			if !slices.Equal(stored[token], []string{strconv.FormatUint(id, 10)}) {
				t.Errorf("insert %s got id %d, but is stored as %v", token, id, stored[token])
			}
		}
		for row := range w.sure {
			w.judge(row, conn.Must(t, "select n from item where id = ?", w.row+row).String())
		}
		if len(w.lies) > 0 {
			t.Errorf("%d wrong answers, the first: %s", len(w.lies), w.lies[0])
		}
		failures = append(failures, w.failures...)
	}
	return failures
}

func (traffic *itemTraffic) verifyFlawless(t testing.TB, conn *harness.Conn) {
	t.Helper()
	if failures := traffic.verify(t, conn); len(failures) > 0 {
		t.Errorf("clients saw %d errors, the first: %s", len(failures), failures[0])
	}
}
