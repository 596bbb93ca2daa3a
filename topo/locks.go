package topo

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	locksDir       = "locks/"
	lockMembersDir = locksDir + "members/"
	lockClaimsDir  = locksDir + "claims/"
	lockYieldsDir  = locksDir + "yields/"
)

// TableClaim is one LOCK TABLES, granted or waiting.
type TableClaim struct {
	ID string `json:"-"`
	// Tables maps "keyspace.table" to whether it is claimed for writing.
	Tables map[string]bool `json:"tables"`
	// Awaited lists the proxies that have not yielded to the claim yet.
	Awaited []string `json:"-"`

	lease clientv3.LeaseID
}

// LockMember is a proxy's part in table locks. Its claims last as long as its lease.
type LockMember struct {
	ID    string
	store *Store
	lease clientv3.LeaseID
}

// FollowLocks makes the proxy a member, and reports all claims, oldest first, now and after
// each change. It returns when ctx or the membership ends.
func (s *Store) FollowLocks(ctx context.Context, report func(*LockMember, []TableClaim)) error {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	m, err := s.joinLocks(ctx)
	if err != nil {
		return err
	}
	defer s.revoke(context.WithoutCancel(ctx), m.lease)
	heartbeats, err := s.client.KeepAlive(ctx, m.lease)
	if err != nil {
		return s.failed("keep the lease", err)
	}
	var changes clientv3.WatchChan
	for {
		claims, revision, err := s.readClaims(ctx)
		if err != nil {
			return err
		}
		report(m, claims)
		if changes == nil {
			changes = s.client.Watch(ctx, s.root+locksDir, clientv3.WithPrefix(), clientv3.WithRev(revision+1))
		}
		if err := awaitChange(heartbeats, changes); err != nil {
			return s.failed("follow table locks", err)
		}
	}
}

func awaitChange(heartbeats <-chan *clientv3.LeaseKeepAliveResponse, changes clientv3.WatchChan) error {
	for {
		select {
		case _, alive := <-heartbeats:
			if !alive {
				return errors.New("the lease ended")
			}
		case reply, open := <-changes:
			if !open {
				return errors.New("the watch ended")
			}
			return reply.Err()
		}
	}
}

func (s *Store) joinLocks(ctx context.Context) (*LockMember, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	grant, err := s.client.Grant(ctx, int64(leaseTTL/time.Second))
	if err != nil {
		return nil, s.failed("take a lease", err)
	}
	m := &LockMember{ID: rand.Text(), store: s, lease: grant.ID}
	if _, err := s.client.Put(ctx, s.root+lockMembersDir+m.ID, "", clientv3.WithLease(m.lease)); err != nil {
		return nil, s.failed("join table locks", err)
	}
	return m, nil
}

func (s *Store) readClaims(ctx context.Context) (claims []TableClaim, revision int64, err error) {
	reply, err := s.list(ctx, locksDir)
	if err != nil {
		return nil, 0, err
	}
	var members []string
	present, created := map[string]bool{}, map[string]int64{}
	for _, kv := range reply.Kvs {
		key := strings.TrimPrefix(string(kv.Key), s.root)
		present[key] = true
		if id, ok := strings.CutPrefix(key, lockMembersDir); ok {
			members = append(members, id)
		} else if id, ok := strings.CutPrefix(key, lockClaimsDir); ok {
			claim := TableClaim{ID: id, lease: clientv3.LeaseID(kv.Lease)}
			if err := json.Unmarshal(kv.Value, &claim); err != nil {
				return nil, 0, fmt.Errorf("read %s: %w", kv.Key, err)
			}
			claims, created[id] = append(claims, claim), kv.CreateRevision
		}
	}
	for i, claim := range claims {
		claims[i].Awaited = slices.DeleteFunc(slices.Clone(members), func(member string) bool {
			return present[lockYieldsDir+claim.ID+"/"+member]
		})
	}
	slices.SortFunc(claims, func(a, b TableClaim) int { return int(created[a.ID] - created[b.ID]) })
	return claims, reply.Header.Revision, nil
}

// Claim queues a claim under the given id.
func (m *LockMember) Claim(ctx context.Context, id string, tables map[string]bool) error {
	document, err := json.Marshal(TableClaim{Tables: tables})
	if err != nil {
		return err
	}
	put := clientv3.OpPut(m.store.root+lockClaimsDir+id, string(document), clientv3.WithLease(m.lease))
	return m.commit(ctx, "lock tables", nil, put)
}

// Yield says that this proxy's clients keep off a claim's tables.
func (m *LockMember) Yield(ctx context.Context, claim TableClaim) error {
	exists := clientv3.Compare(clientv3.CreateRevision(m.store.root+lockClaimsDir+claim.ID), ">", 0)
	put := clientv3.OpPut(m.store.root+lockYieldsDir+claim.ID+"/"+m.ID, "", clientv3.WithLease(claim.lease))
	return m.commit(ctx, "yield to a table lock", []clientv3.Cmp{exists}, put)
}

// Withdraw removes a claim, if it exists.
func (m *LockMember) Withdraw(ctx context.Context, id string) error {
	return m.commit(ctx, "unlock tables", nil,
		clientv3.OpDelete(m.store.root+lockClaimsDir+id),
		clientv3.OpDelete(m.store.root+lockYieldsDir+id+"/", clientv3.WithPrefix()))
}

func (m *LockMember) commit(ctx context.Context, step string, conditions []clientv3.Cmp, operations ...clientv3.Op) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, err := m.store.client.Txn(ctx).If(conditions...).Then(operations...).Commit(); err != nil {
		return m.store.failed(step, err)
	}
	return nil
}
