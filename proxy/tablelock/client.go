package tablelock

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

var errLockLost = errors.New("this session's table locks were lost with the proxy's connection to etcd; run LOCK TABLES or UNLOCK TABLES")

// Use is a table that is read or written.
type Use struct {
	Table *vschema.Table
	Write bool
}

func (u Use) conflicts(claim topo.TableClaim) bool {
	write, claimed := claim.Tables[u.Table.String()]
	return claimed && (write || u.Write)
}

// Client is one client's locks, and the tables that it is using.
type Client struct {
	manager *Manager
	// patience is how long the client waits for a lock.
	patience func() time.Duration
	// claim has no ID unless the client holds locks.
	claim topo.TableClaim

	mu   sync.Mutex
	uses []Use
}

// NewClient returns a client, which must be closed.
func (m *Manager) NewClient(patience func() time.Duration) *Client {
	c := &Client{manager: m, patience: patience}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clients[c] = struct{}{}
	return c
}

// Close releases the client's locks.
func (c *Client) Close() {
	c.Unlock()
	c.manager.mu.Lock()
	defer c.manager.mu.Unlock()
	delete(c.manager.clients, c)
}

// Admit waits until no other client's lock forbids the use, which then lasts until Leave.
func (c *Client) Admit(ctx context.Context, use Use) error {
	if c.Holding() {
		return c.checkCovered(use)
	}
	if c.tryAdmit(use) {
		return nil
	}
	return c.await(ctx, func(*view) (bool, error) { return c.tryAdmit(use), nil })
}

// tryAdmit reads the view under the lock, so that the proxy cannot yield between look and entry.
func (c *Client) tryAdmit(use Use) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, claim := range c.manager.view.Load().claims {
		// A claim that waits for this client must let it finish.
		if use.conflicts(claim) && !c.blocks(claim) {
			return false
		}
	}
	if !slices.Contains(c.uses, use) {
		c.uses = append(c.uses, use)
	}
	return true
}

func (c *Client) blocks(claim topo.TableClaim) bool {
	return slices.ContainsFunc(c.uses, func(u Use) bool { return u.conflicts(claim) })
}

// checkCovered is MySQL's rule that a client with table locks may use nothing else.
func (c *Client) checkCovered(use Use) error {
	write, claimed := c.claim.Tables[use.Table.String()]
	switch {
	case c.manager.view.Load().index(c.claim.ID) < 0:
		return errLockLost
	case !claimed:
		return mysql.NewDefaultError(mysql.ER_TABLE_NOT_LOCKED, use.Table.Name)
	case use.Write && !write:
		return mysql.NewDefaultError(mysql.ER_TABLE_NOT_LOCKED_FOR_WRITE, use.Table.Name)
	}
	return nil
}

// Leave ends all uses, when a statement or transaction ends.
func (c *Client) Leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.uses)
	c.uses = c.uses[:0]
}

// Holding reports whether the client has table locks.
func (c *Client) Holding() bool { return c.claim.ID != "" }

// Lock replaces the client's locks. It takes all the new ones or none.
func (c *Client) Lock(ctx context.Context, uses []Use) error {
	c.Leave()
	c.Unlock()
	c.claim = topo.TableClaim{ID: rand.Text(), Tables: map[string]bool{}}
	for _, use := range uses {
		c.claim.Tables[use.Table.String()] = c.claim.Tables[use.Table.String()] || use.Write
	}
	member := c.manager.view.Load().member
	// Were the request cut short, the claim might arrive after its withdrawal.
	err := member.Claim(context.WithoutCancel(ctx), c.claim.ID, c.claim.Tables)
	if err == nil {
		err = c.await(ctx, func(v *view) (bool, error) {
			if v.member != member {
				return false, errLockLost
			}
			return v.grants(c.claim.ID), nil
		})
	}
	if err != nil {
		c.Unlock()
	}
	return err
}

func (v *view) grants(id string) bool {
	i := v.index(id)
	return i >= 0 && len(v.claims[i].Awaited) == 0 &&
		!slices.ContainsFunc(v.claims[:i], func(older topo.TableClaim) bool { return exclude(older, v.claims[i]) })
}

func exclude(a, b topo.TableClaim) bool {
	for table, write := range a.Tables {
		if otherWrite, shared := b.Tables[table]; shared && (write || otherWrite) {
			return true
		}
	}
	return false
}

// Unlock releases the client's locks, if it has any.
func (c *Client) Unlock() {
	if c.Holding() {
		c.manager.withdraw(context.Background(), c.manager.view.Load().member, c.claim.ID)
		c.claim = topo.TableClaim{}
	}
}

// await returns once done holds for a view.
func (c *Client) await(ctx context.Context, done func(*view) (bool, error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.patience(), mysql.NewDefaultError(mysql.ER_LOCK_WAIT_TIMEOUT))
	defer cancel()
	for {
		v := c.manager.view.Load()
		if ok, err := done(v); ok || err != nil {
			return err
		}
		select {
		case <-v.outdated:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
