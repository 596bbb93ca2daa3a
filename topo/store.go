// Package topo keeps a cluster's topology in etcd: keyspaces, VSchemas, routing rules and views.
// It hands out immutable snapshots, changes them by compare-and-swap, and knows which revision each
// live proxy serves.
//
// All keys lie under PREFIX/v1, where v1 is the format of both the layout and the documents:
//
//	cluster                       a random id
//	history/RULES/REVISION        former versions of each kind of rules
//	locks/...                     LOCK TABLES: proxies, claims and who has yielded, under leases
//	owners/ID                     the proxy that runs a workflow, under a lease
//	proxies/ID                    a live proxy and the revision it serves, under a lease
//	questions/..., answers/...    between yardctl and the proxies, under a lease
//	topology/head                 written by every change, so that deletions have a revision too
//	topology/keyspaces/KEYSPACE   its shards
//	topology/vschemas/KEYSPACE
//	topology/views/KEYSPACE/VIEW
//	topology/schemas/KEYSPACE     written after DDL, to make proxies read the shards again
//	topology/workflows/ID
//	topology/rules, topology/keyspace_rules, topology/mirror_rules
//	topology/order                the order of age of the keyspaces that a backup brought
package topo

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// DefaultPrefix starts all keys unless Options has another.
const DefaultPrefix = "/switchyard"

const (
	formatVersion = "v1"
	clusterKey    = "cluster"
	// requestTimeout bounds each call, since the client by itself waits for etcd forever.
	requestTimeout = 5 * time.Second
	retryDelay     = 250 * time.Millisecond
)

// Options says how to reach etcd.
type Options struct {
	// Endpoints are those of an external etcd. With none, the embedded one in DataDir is meant.
	Endpoints      []string
	DataDir        string
	Prefix         string
	User, Password string
	TLS            *tls.Config
}

// Store is a connection to one cluster's keys in etcd.
type Store struct {
	client *clientv3.Client
	root   string
	// where names the etcd in errors.
	where string
}

// Open connects to etcd. An embedded one must be running already.
func Open(options Options) (*Store, error) {
	store := &Store{
		root:  strings.TrimSuffix(cmp.Or(options.Prefix, DefaultPrefix), "/") + "/" + formatVersion + "/",
		where: "etcd at " + strings.Join(options.Endpoints, ","),
	}
	if len(options.Endpoints) == 0 {
		endpoint, err := embeddedEndpoint(options.DataDir)
		if err != nil {
			return nil, err
		}
		options = Options{Endpoints: []string{endpoint}, DataDir: options.DataDir}
		store.where = "embedded etcd in " + options.DataDir
	}
	for _, endpoint := range options.Endpoints {
		if options.TLS != nil && strings.HasPrefix(endpoint, "http://") {
			return nil, fmt.Errorf("etcd endpoint %s is plain text, but etcd.tls is set; use https://", endpoint)
		}
	}
	reconnect := backoff.Config{BaseDelay: retryDelay / 4, Multiplier: 2, Jitter: 0.2, MaxDelay: 2 * retryDelay}
	client, err := clientv3.New(clientv3.Config{
		Endpoints: options.Endpoints, Username: options.User, Password: options.Password, TLS: options.TLS,
		DialTimeout: requestTimeout, DialKeepAliveTime: 2 * requestTimeout, DialKeepAliveTimeout: requestTimeout,
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: requestTimeout})},
		Logger:      zap.NewNop(),
	})
	if err != nil {
		return nil, store.failed("connect", err)
	}
	store.client = client
	return store, nil
}

// Close ends the connection.
func (s *Store) Close() error { return s.client.Close() }

// ClusterID returns the random id that the cluster got when it was first asked for.
func (s *Store) ClusterID(ctx context.Context) (string, error) {
	const idLength = 12
	key, fresh := s.root+clusterKey, strings.ToLower(rand.Text()[:idLength])
	createOrRead := clientv3.OpTxn([]clientv3.Cmp{absent(key)}, []clientv3.Op{clientv3.OpPut(key, fresh)}, []clientv3.Op{clientv3.OpGet(key)})
	reply, err := s.do(ctx, "read the cluster id", createOrRead)
	if err != nil {
		return "", err
	}
	if reply.Txn().Succeeded {
		return fresh, nil
	}
	return string(reply.Txn().Responses[0].GetResponseRange().Kvs[0].Value), nil
}

func absent(key string) clientv3.Cmp { return clientv3.Compare(clientv3.CreateRevision(key), "=", 0) }

// do makes one request. The step names it in an error.
func (s *Store) do(ctx context.Context, step string, request clientv3.Op) (clientv3.OpResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := s.client.Do(ctx, request)
	if err != nil {
		return reply, s.failed(step, err)
	}
	return reply, nil
}

// doIf makes the requests all at once, and only if the condition holds.
func (s *Store) doIf(ctx context.Context, step string, condition clientv3.Cmp, requests ...clientv3.Op) (held bool, err error) {
	reply, err := s.do(ctx, step, clientv3.OpTxn([]clientv3.Cmp{condition}, requests, nil))
	return err == nil && reply.Txn().Succeeded, err
}

func (s *Store) list(ctx context.Context, dir string) (*clientv3.GetResponse, error) {
	reply, err := s.do(ctx, "read "+strings.TrimSuffix(dir, "/"), clientv3.OpGet(s.root+dir, clientv3.WithPrefix()))
	return reply.Get(), err
}

func (s *Store) failed(step string, err error) error {
	if errors.Is(err, context.DeadlineExceeded) && s.client != nil {
		err = cmp.Or(s.connectionError(), err)
	}
	return fmt.Errorf("%s: %s: %w", s.where, step, err)
}

// connectionError tells why there is no connection, which the client keeps to itself while it retries.
func (s *Store) connectionError() error {
	ctx, cancel := context.WithTimeout(context.Background(), retryDelay)
	defer cancel()
	_, err := etcdserverpb.NewMaintenanceClient(s.client.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{})
	if status.Code(err) != codes.Unavailable {
		return nil
	}
	return errors.New(status.Convert(err).Message())
}
