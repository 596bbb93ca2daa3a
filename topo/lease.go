package topo

import (
	"context"
	"errors"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// lease keeps a process's keys in etcd for as long as that process lives.
type lease struct {
	id clientv3.LeaseID
	// heartbeats is closed once the lease seems lost.
	heartbeats <-chan *clientv3.LeaseKeepAliveResponse
}

// takeLease renews the lease until ctx ends.
func (s *Store) takeLease(ctx context.Context, ttl time.Duration) (lease, error) {
	request, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	grant, err := s.client.Grant(request, int64(ttl/time.Second))
	if err != nil {
		return lease{}, s.failed("take a lease", err)
	}
	heartbeats, err := s.client.KeepAlive(ctx, grant.ID)
	if err != nil {
		return lease{}, s.failed("keep the lease", err)
	}
	return lease{id: grant.ID, heartbeats: heartbeats}, nil
}

// revoke spares others the wait for the lease to run out, which is all that happens if it fails.
// It works after ctx has ended.
func (s *Store) revoke(ctx context.Context, l lease) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = s.client.Revoke(ctx, l.id)
}

// put writes a key that goes with the lease.
func (l lease) put(key, value string) clientv3.Op {
	return clientv3.OpPut(key, value, clientv3.WithLease(l.id))
}

// awaitChange returns the watch's next events, unless it or the lease ends first.
func (l lease) awaitChange(changes clientv3.WatchChan) ([]*clientv3.Event, error) {
	for {
		select {
		case _, alive := <-l.heartbeats:
			if !alive {
				return nil, errors.New("the lease ended")
			}
		case reply, open := <-changes:
			if !open {
				return nil, errors.New("the watch ended")
			}
			return reply.Events, reply.Err()
		}
	}
}
