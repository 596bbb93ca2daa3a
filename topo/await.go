package topo

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const proxiesDir = "proxies/"

type proxyRecord struct {
	Name     string `json:"name"`
	Revision int64  `json:"revision"`
}

// Uptake says how the live proxies took a revision.
type Uptake struct {
	Serving int
	// Silent names the proxies that are still listed as live but did not answer in time.
	Silent []string
	// Gone names those that dropped off the list without answering. One that is only frozen or
	// cut off from etcd may go on with its old topology until it gets through again.
	Gone []string
}

// Err names the silent proxies, if there are any.
func (u Uptake) Err() error {
	if len(u.Silent) == 0 {
		return nil
	}
	return fmt.Errorf("these proxies did not answer: %s", strings.Join(u.Silent, ", "))
}

// Await waits until every live proxy serves the revision or a later one, or until ctx ends.
func (s *Store) Await(ctx context.Context, revision int64) (Uptake, error) {
	reply, err := s.list(context.WithoutCancel(ctx), proxiesDir)
	if err != nil {
		return Uptake{}, err
	}
	var uptake Uptake
	behind := map[string]string{}
	note := func(kv *mvccpb.KeyValue) {
		record := proxyRecord{Name: string(kv.Key)}
		if json.Unmarshal(kv.Value, &record) == nil && record.Revision >= revision {
			uptake.Serving++
			delete(behind, string(kv.Key))
		} else {
			behind[string(kv.Key)] = record.Name
		}
	}
	for _, kv := range reply.Kvs {
		note(kv)
	}
	if len(behind) == 0 {
		return uptake, nil
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for changes := range s.client.Watch(ctx, s.root+proxiesDir, clientv3.WithPrefix(), clientv3.WithRev(reply.Header.Revision+1)) {
		for _, event := range changes.Events {
			if name, awaited := behind[string(event.Kv.Key)]; awaited && event.Type == clientv3.EventTypeDelete {
				uptake.Gone = append(uptake.Gone, name)
				delete(behind, string(event.Kv.Key))
			} else if awaited {
				note(event.Kv)
			}
		}
		if len(behind) == 0 {
			break
		}
	}
	uptake.Silent = slices.Sorted(maps.Values(behind))
	return uptake, nil
}
