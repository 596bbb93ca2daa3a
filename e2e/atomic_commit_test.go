package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

const (
	bankAccounts   = 200
	openingBalance = 1000
	bankSchema     = `
		create table account (id int primary key, balance int not null);
		create table entry (account_id int, transfer int, amount int not null, primary key (account_id, transfer))`
)

// bank is two shards, each on a server of its own behind a relay, and two proxies.
type bank struct {
	*harness.Keyspace
	relays  relays
	servers [2]*sandbox.MySQL
	proxies [2]*harness.Proxy
	// accounts lists the ids on each shard.
	accounts  [2][]int
	transfers atomic.Int32
	// answers holds each transfer's error, which is nil if its commit was acknowledged.
	mu      sync.Mutex
	answers map[int32]error
}

func openBank(t *testing.T) *bank {
	b := &bank{servers: [2]*sandbox.MySQL{harness.StartMySQL(t), harness.StartMySQL(t)}, answers: map[int32]error{}}
	cluster := harness.New(t, b.relays.before(t, b.servers[0].Login), b.relays.before(t, b.servers[1].Login))
	b.Keyspace = cluster.Keyspace(t, harness.Spec{Shards: 2, VSchema: harness.HashVSchema("account.id", "entry.account_id"), Schema: bankSchema})
	b.proxies = [2]*harness.Proxy{cluster.StartProxy(t, nil), cluster.StartProxy(t, nil)}
	var rows []string
	for id := 1; id <= bankAccounts; id++ {
		shard := 0
		if b.ShardOf(int64(id)).Name != b.Shards[0].Name {
			shard = 1
		}
		b.accounts[shard], rows = append(b.accounts[shard], id), append(rows, fmt.Sprintf("(%d, %d)", id, openingBalance))
	}
	b.Connect(t).Must(t, "insert into account values "+strings.Join(rows, ","))
	return b
}

// transfer moves money, and notes what the client was told. The shard of from decides the commit.
func (b *bank) transfer(conn *harness.Conn, from, to int) (id int32, err error) {
	id = b.transfers.Add(1)
	amount := id%9 + 1
	for _, sql := range []string{
		"begin",
		fmt.Sprintf("update account set balance = balance - %d where id = %d", amount, from),
		fmt.Sprintf("update account set balance = balance + %d where id = %d", amount, to),
		fmt.Sprintf("insert into entry values (%d, %d, %d), (%d, %[2]d, %[5]d)", from, id, -amount, to, amount),
		"commit",
	} {
		if _, err = conn.Run(sql); err != nil {
			break
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answers[id] = err
	return id, err
}

func (b *bank) awaitRecovery(t *testing.T) {
	t.Helper()
	for _, server := range b.servers {
		conn := harness.Connect(t, server.Login, "")
		harness.Eventually(t, "nothing is prepared", func() bool { return len(conn.Must(t, "xa recover").Rows) == 0 })
	}
}

// audit checks the books straight on the shards, and returns the transfers that took effect.
func (b *bank) audit(t *testing.T) map[string]bool {
	t.Helper()
	b.awaitRecovery(t)
	entries, booked := map[string]int{}, map[string]bool{}
	for _, shard := range b.Shards {
		conn := shard.Connect(t)
		conn.Expect(t, fmt.Sprintf(`select count(*) from account a
			where balance <> %d + (select coalesce(sum(amount), 0) from entry where account_id = a.id)`, openingBalance), "0")
		for _, id := range conn.Must(t, "select transfer from entry").Column(0) {
			entries[id]++
		}
	}
	for id, count := range entries {
		if booked[id] = true; count != 2 {
			t.Errorf("transfer %s has %d entries", id, count)
		}
	}
	for id, err := range b.answers {
		code := harness.ErrorCode(err)
		mayHaveCommitted := code == 0 || code == mysql.ER_ERROR_DURING_COMMIT
		if got := booked[fmt.Sprint(id)]; err == nil && !got || !mayHaveCommitted && got {
			t.Errorf("transfer %d: booked is %v, but the client was told: %v", id, got, err)
		}
	}
	harness.Eventually(t, "the total is unchanged", func() bool {
		total, err := b.Connect(t).Run("select sum(balance) from account")
		return err == nil && total.String() == fmt.Sprint(bankAccounts*openingBalance)
	})
	return booked
}

// commitSteps are the statements of a commit on two shards. The third decides it.
var commitSteps = []string{"insert into _switchyard_decisions", "xa prepare", "commit", "xa commit"}

// stoppedTransfer is held before or after one of the steps.
type stoppedTransfer struct {
	*trap
	step int
	done chan struct{}
	id   int32
	err  error
}

func (s *stoppedTransfer) decided() bool { return s.step > 2 || s.step == 2 && s.afterwards }

// stopAtEveryStep starts a transfer through the first proxy for each moment of a commit.
func (b *bank) stopAtEveryStep(t *testing.T) (stopped []*stoppedTransfer) {
	for step, prefix := range commitSteps {
		for _, afterwards := range []bool{false, true} {
			conn, n := b.proxies[0].Connect(t, b.Name), len(stopped)
			s := &stoppedTransfer{trap: b.relays.arm(t, prefix, afterwards), step: step, done: make(chan struct{})}
			go func() {
				defer close(s.done)
				s.id, s.err = b.transfer(conn, b.accounts[0][n], b.accounts[1][n])
			}()
			select {
			case <-s.caught:
			case <-s.done:
				t.Fatalf("a transfer ended before %q: %v", prefix, s.err)
			}
			stopped = append(stopped, s)
		}
	}
	return stopped
}

// releaseAll lets the stopped transfers go on, unless their connection is to be cut.
func releaseAll(stopped []*stoppedTransfer, cut func(*stoppedTransfer) bool) {
	for _, s := range stopped {
		s.release <- !cut(s)
	}
	for _, s := range stopped {
		<-s.done
	}
}

func expectBookedIfDecided(t *testing.T, stopped []*stoppedTransfer, booked map[string]bool) {
	t.Helper()
	for _, s := range stopped {
		if got := booked[fmt.Sprint(s.id)]; got != s.decided() {
			t.Errorf("stopped at %q (afterwards: %v): booked is %v", s.prefix, s.afterwards, got)
		}
	}
}

func TestBankSurvivesFaults(t *testing.T) {
	b := openBank(t)
	always := func(*stoppedTransfer) bool { return true }

	t.Run("connection cut at every step", func(t *testing.T) {
		stopped := b.stopAtEveryStep(t)
		releaseAll(stopped, always)
		expectBookedIfDecided(t, stopped, b.audit(t))
		for _, s := range stopped {
			if s.decided() && s.err != nil || !s.decided() && harness.ErrorCode(s.err) != mysql.ER_XA_RBROLLBACK {
				t.Errorf("cut at %q (afterwards: %v): the client was told %v", s.prefix, s.afterwards, s.err)
			}
		}
	})

	t.Run("proxy killed at every step", func(t *testing.T) {
		stopped := b.stopAtEveryStep(t)
		b.proxies[0].Kill()
		if listed := b.Cluster.Yardctl(t, "GetUnresolvedTransactions"); !strings.Contains(listed, `"outcome": "undecided"`) {
			t.Errorf("in doubt: %s", listed)
		}
		releaseAll(stopped, always)
		b.awaitRecovery(t)
		harness.Check(t, b.proxies[0].Restart(t.Context()))
		expectBookedIfDecided(t, stopped, b.audit(t))
	})

	for shard, role := range []string{"deciding", "prepared"} {
		t.Run(role+" server killed at every step", func(t *testing.T) {
			stopped := b.stopAtEveryStep(t)
			b.servers[shard].Kill()
			releaseAll(stopped, func(s *stoppedTransfer) bool { return s.step%2 == shard })
			harness.Check(t, b.servers[shard].Restart(t.Context()))
			b.audit(t)
			for _, s := range stopped {
				if shard == 0 && s.step == 2 && !strings.Contains(fmt.Sprint(s.err), "outcome of the commit is unknown") {
					t.Errorf("with no answer to COMMIT, the client was told %v", s.err)
				}
			}
		})
	}

	t.Run("killed at random", b.killAtRandom)

	t.Run("decision rows are swept away", func(t *testing.T) {
		for _, shard := range b.Shards {
			conn := shard.Connect(t)
			harness.Eventually(t, "no decision remains", func() bool {
				return len(conn.Must(t, "select 1 from _switchyard_decisions_v1").Rows) == 0
			})
		}
		if listed := b.Cluster.Yardctl(t, "GetUnresolvedTransactions"); strings.TrimSpace(listed) != "[]" {
			t.Errorf("in doubt: %s", listed)
		}
	})
}

func (b *bank) killAtRandom(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var tellers sync.WaitGroup
	var acknowledged atomic.Int32
	defer tellers.Wait()
	defer stop()
	for i := range 6 {
		tellers.Go(func() { b.keepTransferring(ctx, b.proxies[i%2], rand.New(rand.NewPCG(uint64(i), 0)), &acknowledged) })
	}
	for _, victim := range []*sandbox.Process{b.proxies[0].Process, b.servers[0].Process, b.proxies[1].Process, b.servers[1].Process} {
		goal := acknowledged.Load() + 100 + rand.Int32N(100)
		harness.Eventually(t, "transfers go on", func() bool { return acknowledged.Load() > goal })
		harness.Check(t, victim.Restart(t.Context()))
	}
	stop()
	tellers.Wait()
	b.audit(t)
}

func (b *bank) keepTransferring(ctx context.Context, proxy *harness.Proxy, random *rand.Rand, acknowledged *atomic.Int32) {
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		conn, err := harness.Dial(ctx, proxy.Login, b.Name)
		if err != nil {
			continue
		}
		for ctx.Err() == nil {
			from := random.IntN(bankAccounts)
			if _, err := b.transfer(conn, from+1, (from+1+random.IntN(bankAccounts-1))%bankAccounts+1); err != nil {
				break
			}
			acknowledged.Add(1)
		}
		conn.Close()
	}
}
