package topo

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"vitess.io/vitess/go/timer"
)

const (
	questionsDir = "questions/"
	answersDir   = "answers/"
)

// Topic is something that only the proxies know.
type Topic string

// The topics.
const (
	RecentShapes Topic = "shapes"
	MirrorCounts Topic = "mirrors"
)

// Ask puts a question to the live proxies, and collects their answers for at most the given time.
// Question and answers leave etcd when it returns. It also counts the proxies that did not answer.
func Ask[T any](ctx context.Context, s *Store, topic Topic, wait time.Duration) (answers []T, silent int, err error) {
	live, err := s.list(ctx, proxiesDir)
	if err != nil || len(live.Kvs) == 0 {
		return nil, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	asker, err := s.takeLease(ctx, leaseTTL)
	if err != nil {
		return nil, 0, err
	}
	defer s.revoke(ctx, asker)
	question := string(topic) + "/" + rand.Text() + "/"
	asked, err := s.do(ctx, "ask the proxies", asker.put(s.root+questionsDir+question, ""))
	if err != nil {
		return nil, 0, err
	}
	since := clientv3.WithRev(asked.Put().Header.Revision)
	for changes := range s.client.Watch(ctx, s.root+answersDir+question, clientv3.WithPrefix(), since, clientv3.WithFilterDelete()) {
		for _, event := range changes.Events {
			var answer T
			if err := json.Unmarshal(event.Kv.Value, &answer); err != nil {
				return nil, 0, fmt.Errorf("a proxy's answer about %s: %w", topic, err)
			}
			answers = append(answers, answer)
		}
		if len(answers) >= len(live.Kvs) {
			return answers, 0, nil
		}
	}
	return answers, len(live.Kvs) - len(answers), nil
}

// Answer replies to every question on a topic until ctx ends. A reply that fails is left out: the asker counts it.
func Answer[T any](ctx context.Context, s *Store, topic Topic, answer func() T) {
	dir := s.root + questionsDir + string(topic) + "/"
	for alive := true; alive; alive = timer.SleepContext(ctx, retryDelay) == nil {
		for changes := range s.client.Watch(clientv3.WithRequireLeader(ctx), dir, clientv3.WithPrefix(), clientv3.WithFilterDelete()) {
			for _, event := range changes.Events {
				if reply, err := json.Marshal(answer()); err == nil {
					key := s.root + answersDir + strings.TrimPrefix(string(event.Kv.Key), s.root+questionsDir) + rand.Text()
					_, _ = s.client.Put(ctx, key, string(reply), clientv3.WithLease(clientv3.LeaseID(event.Kv.Lease)))
				}
			}
		}
	}
}
