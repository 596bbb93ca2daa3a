package harness

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

// Sent is a statement as a shard's server logged it. A prepared one has its values filled in.
type Sent struct {
	Shard  string // such as "shop/-80"
	Server string // host:port
	SQL    string
}

// Traffic is what the shards were sent, in order of arrival on each server.
type Traffic []Sent

// housekeeping is what a proxy sends of its own accord.
var housekeeping = regexp.MustCompile(`(?is)information_schema|^\s*(xa recover|show |select @@|select 1$)`)

// recording lets one test at a time switch the servers' general logs.
var recording sync.Mutex

// Record returns what the shards of this cluster were sent while action ran, read from the servers'
// general logs. Replicas are left out unless they are given. In the shared cluster, narrow it with In.
func (c *Cluster) Record(t testing.TB, action func(), replicas ...sandbox.Login) (traffic Traffic) {
	t.Helper()
	recording.Lock()
	defer recording.Unlock()
	servers := slices.Concat(c.Servers, replicas)
	conns := make([]*Conn, len(servers))
	for i, server := range servers {
		conn := Connect(t, server, "")
		defer conn.Close()
		conn.Must(t, "set sql_log_bin = 0, sql_log_off = 1")
		conn.Must(t, "set global log_output = 'TABLE', global general_log = 1")
		defer func() { _, _ = conn.Run("set global general_log = 0") }()
		conns[i] = conn
	}
	starts := make([]string, len(conns))
	for i, conn := range conns {
		starts[i] = conn.Must(t, "select now(6)").String()
	}
	action()
	for i, conn := range conns {
		traffic = append(traffic, c.readLog(t, conn, servers[i].Addr, starts[i])...)
	}
	return traffic
}

func (c *Cluster) readLog(t testing.TB, conn *Conn, server, start string) (traffic Traffic) {
	t.Helper()
	// A proxy's connection stays in its shard's database, so the database tells the shard.
	databases := map[string]string{}
	for _, row := range conn.Must(t, "select id, db from information_schema.processlist").Rows {
		databases[row[0]] = row[1]
	}
	shards := c.shardsByDatabase()
	log := conn.Must(t, fmt.Sprintf("select thread_id, command_type, argument from mysql.general_log where event_time >= '%s'", start))
	for _, row := range log.Rows {
		thread, command, text := row[0], row[1], row[2]
		if words := strings.Fields(text); command == "Connect" && len(words) > 2 {
			databases[thread] = words[2] // "user@host on database using TCP/IP"
		}
		shard, ours := shards[databases[thread]]
		if ours && (command == "Query" || command == "Execute") && !housekeeping.MatchString(text) {
			traffic = append(traffic, Sent{Shard: shard, Server: server, SQL: text})
		}
	}
	return traffic
}

func (c *Cluster) shardsByDatabase() map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	shards := map[string]string{}
	for _, keyspace := range c.keyspaces {
		for _, shard := range keyspace.Shards {
			shards[shard.Physical] = keyspace.Name + "/" + shard.Name
		}
	}
	return shards
}

// In keeps what went to the shards of one keyspace.
func (traffic Traffic) In(keyspace string) Traffic {
	return slices.DeleteFunc(slices.Clone(traffic), func(s Sent) bool { return !strings.HasPrefix(s.Shard, keyspace+"/") })
}

// Matching keeps the statements that match a regular expression, whatever their case.
func (traffic Traffic) Matching(pattern string) Traffic {
	matcher := regexp.MustCompile("(?is)" + pattern)
	return slices.DeleteFunc(slices.Clone(traffic), func(s Sent) bool { return !matcher.MatchString(s.SQL) })
}

// Shards lists the shards that were reached, as "shop/-80 shop/80-".
func (traffic Traffic) Shards() string {
	shards := make([]string, len(traffic))
	for i, sent := range traffic {
		shards[i] = sent.Shard
	}
	slices.Sort(shards)
	return strings.Join(slices.Compact(shards), " ")
}

// String gives a line for each statement.
func (traffic Traffic) String() string {
	var text strings.Builder
	for _, sent := range traffic {
		fmt.Fprintf(&text, "\n%s: %.500s", sent.Shard, sent.SQL)
	}
	return text.String()
}
