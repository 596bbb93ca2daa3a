package schema

import (
	"context"
	"time"
)

const (
	// askLimit keeps errors prompt while etcd is away.
	askLimit = time.Second
	// syncLimit leaves a proxy that was frozen the time to join the cluster again.
	syncLimit = 10 * time.Second
	syncPoll  = 5 * time.Millisecond
)

// Sync waits until the router is as new as what etcd holds now, if etcd answers.
func (t *Tracker) Sync(ctx context.Context) {
	asking, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	newest, err := t.store.Head(asking)
	for began := time.Now(); err == nil && t.Revision() < newest && time.Since(began) < syncLimit; err = ctx.Err() {
		time.Sleep(syncPoll)
	}
}
