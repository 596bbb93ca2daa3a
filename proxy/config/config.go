// Package config reads the settings that `switchyard serve` and yardctl share: from flags, then
// SWITCHYARD_* variables, then a file, then the defaults.
//
// A setting is a tagged field of Config with a value in Default. That is enough to give it a key
// in the file and a variable: etcd.prefix is also SWITCHYARD_ETCD_PREFIX.
package config

import (
	"errors"
	"fmt"
	"net"
	"reflect"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/topo"
)

// Config is switchyard.yaml.
type Config struct {
	Listen  string    `key:"listen"`
	HTTP    string    `key:"http"`
	DataDir Path      `key:"data_dir"`
	Etcd    Etcd      `key:"etcd"`
	Users   []User    `key:"users"`
	TLS     ServerTLS `key:"tls"`
	Backend Backend   `key:"backend"`
	Limits  Limits    `key:"limits"`
	// BatchRows is how many rows of a bulk load go to a shard at a time.
	BatchRows int `key:"batch_rows"`
	// CopyLag is how long after writing a table a client reads its home rather than a copy.
	CopyLag time.Duration `key:"copy_lag"`

	Log Log `key:"log"`
	// TraceEndpoint is the URL of an OpenTelemetry collector. Without it there are no traces.
	TraceEndpoint string `key:"trace_endpoint"`
	// HTTPTLS serves the HTTP port with the certificate of TLS.
	HTTPTLS bool `key:"http_tls"`
	Pprof   bool `key:"pprof"`
}

// Etcd says where the topology is. With no endpoints it is an embedded etcd in the data directory.
type Etcd struct {
	Endpoints []string `key:"endpoints"`
	// Prefix starts every key, so that several clusters can share one etcd.
	Prefix string `key:"prefix"`
	User   string `key:"user"`
	Secret `key:",squash"`
	TLS    ClientTLS `key:"tls"`
}

// Backend is the login on every MySQL server.
type Backend struct {
	User          string `key:"user"`
	Secret        `key:",squash"`
	TLS           ClientTLS     `key:"tls"`
	PoolSize      int           `key:"pool_size"`
	PoolWait      time.Duration `key:"pool_wait"`
	Timeout       time.Duration `key:"timeout"`
	MaxReplicaLag time.Duration `key:"max_replica_lag"`
}

// Default returns the settings that hold when nothing else is said.
func Default() Config {
	return Config{
		Listen:  "127.0.0.1:15306",
		HTTP:    "127.0.0.1:15000",
		DataDir: "switchyard-data",
		Etcd:    Etcd{Prefix: topo.DefaultPrefix},
		Backend: Backend{
			User: "root", PoolSize: backend.DefaultPoolSize, PoolWait: backend.DefaultPoolWait,
			Timeout: backend.DefaultTimeout, MaxReplicaLag: backend.DefaultMaxReplicaLag,
		},
		Limits:    defaultLimits(),
		BatchRows: 1000,
		Log:       Log{Level: "info", Format: "text", SlowQuery: time.Second},
		CopyLag:   5 * time.Second,
	}
}

// Topology returns the way to the cluster's etcd, external or embedded.
func (c *Config) Topology() (topo.Options, error) {
	tlsConfig, err := c.Etcd.TLS.Load()
	if err != nil {
		return topo.Options{}, fmt.Errorf("etcd.tls: %w", err)
	}
	return topo.Options{
		Endpoints: c.Etcd.Endpoints, DataDir: string(c.DataDir), Prefix: c.Etcd.Prefix,
		User: c.Etcd.User, Password: c.Etcd.Password, TLS: tlsConfig,
	}, nil
}

// Shards returns the way to the MySQL servers.
func (c *Config) Shards() (backend.Config, error) {
	b := c.Backend
	tlsConfig, err := b.TLS.Load()
	if err != nil {
		return backend.Config{}, fmt.Errorf("backend.tls: %w", err)
	}
	return backend.Config{
		User: b.User, Password: b.Password, TLS: tlsConfig,
		Timeout: b.Timeout, PoolSize: b.PoolSize, PoolWait: b.PoolWait, MaxReplicaLag: b.MaxReplicaLag,
	}, nil
}

// finish reads the secrets and checks what the types alone cannot.
func (c *Config) finish() error {
	faults := []error{
		at("listen", checkAddress(c.Listen)),
		at("etcd", c.Etcd.read()),
		at("backend", c.Backend.read()),
		c.checkMonitoring(),
		checkPositive(reflect.ValueOf(*c), ""),
	}
	if c.HTTP != "" {
		faults = append(faults, at("http", checkAddress(c.HTTP)))
	}
	seen := map[string]bool{}
	for i := range c.Users {
		user, place := &c.Users[i], fmt.Sprintf("users[%d]", i)
		if user.Name == "" || seen[user.Name] {
			faults = append(faults, fmt.Errorf("%s: missing or duplicate name %q", place, user.Name))
		}
		seen[user.Name] = true
		faults = append(faults, at(place, user.finish()))
	}
	return errors.Join(faults...)
}

func checkAddress(address string) error {
	_, _, err := net.SplitHostPort(address)
	return err
}

func at(place string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", place, err)
}
