package topo

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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
	lease lease
}

// FollowLocks makes the proxy a member, and reports all claims, oldest first, now and after
// each change. It returns when ctx or the membership ends.
func (s *Store) FollowLocks(ctx context.Context, report func(*LockMember, []TableClaim)) error {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	membership, err := s.takeLease(ctx, leaseTTL)
	if err != nil {
		return err
	}
	defer s.revoke(ctx, membership)
	m := &LockMember{ID: rand.Text(), store: s, lease: membership}
	if _, err := s.do(ctx, "join table locks", m.lease.put(s.root+lockMembersDir+m.ID, "")); err != nil {
		return err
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
		if _, err := m.lease.awaitChange(changes); err != nil {
			return s.failed("follow table locks", err)
		}
	}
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
	slices.SortFunc(claims, func(a, b TableClaim) int { return cmp.Compare(created[a.ID], created[b.ID]) })
	return claims, reply.Header.Revision, nil
}

// Claim queues a claim under the given id.
func (m *LockMember) Claim(ctx context.Context, id string, tables map[string]bool) error {
	document, err := json.Marshal(TableClaim{Tables: tables})
	if err != nil {
		return err
	}
	_, err = m.store.do(ctx, "lock tables", m.lease.put(m.store.root+lockClaimsDir+id, string(document)))
	return err
}

// Yield says that this proxy's clients keep off a claim's tables.
func (m *LockMember) Yield(ctx context.Context, claim TableClaim) error {
	exists := clientv3.Compare(clientv3.CreateRevision(m.store.root+lockClaimsDir+claim.ID), ">", 0)
	put := clientv3.OpPut(m.store.root+lockYieldsDir+claim.ID+"/"+m.ID, "", clientv3.WithLease(claim.lease))
	_, err := m.store.doIf(ctx, "yield to a table lock", exists, put)
	return err
}

// Withdraw removes a claim, if it exists.
func (m *LockMember) Withdraw(ctx context.Context, id string) error {
	_, err := m.store.do(ctx, "unlock tables", clientv3.OpTxn(nil, []clientv3.Op{
		clientv3.OpDelete(m.store.root + lockClaimsDir + id),
		clientv3.OpDelete(m.store.root+lockYieldsDir+id+"/", clientv3.WithPrefix()),
	}, nil))
	return err
}
