// Package workflow runs Materialize, MoveTables and Reshard inside the proxies. yardctl only writes
// requests to etcd; the proxy that holds a workflow's lease, its owner, does the work.
//
// Below it, binlog reads changes, flow turns source rows into target rows, pump copies and applies
// them, link holds the connections, and course edits the topology.
//
// # One owner at a time
//
// A lease alone cannot stop an owner that froze and wakes up. So an owner first seizes a link to
// each shard, which has MySQL end its predecessor's, and only then checks its lease. It changes shards
// through these links alone and never reconnects, and etcd takes its writes only under the lease.
// Whoever passes the check has therefore outlived all that earlier owners sent, and whatever it
// sends itself ends before a later owner begins.
//
// # No change is lost or repeated
//
// The first copy reads a snapshot that was taken while the tables were locked on all source shards,
// so its position is exact and no transaction on them was prepared. From there, each target shard
// commits a batch together with the set of transactions that it now has. An XA transaction joins
// that set at its commit, prepare included. A new owner reads on from the sets.
//
// # No write is left behind
//
// A switch takes these steps:
//
//  1. The proxies drain transactions on the tables, and on the standby's keyspace, and hold new ones.
//     That spares clients errors and old snapshots; no write depends on it.
//  2. The home's tables are renamed: the fence. MySQL waits for every transaction that has used them,
//     prepared ones too. From then on reads and writes of the old names fail before they do anything,
//     whatever rules their proxy believes in. A trigger would let through reads, and writes that match no row.
//  3. The standby catches up with the home's position, which is final now, and takes over its id counters.
//  4. The standby's position is saved on the home, for the way back.
//  5. The switch is committed in etcd.
//  6. The standby's tables get their real names, if an earlier switch had fenced them.
//  7. One revision changes the rules or the shards, and the held statements are planned again.
//
// Before step 5 nothing has been written to the standby but by the owner, so lifting the fence undoes
// the switch; every new owner begins with that. After it, the fence is never lifted but by a later
// switch, and a new owner goes on with step 6. If the outcome of step 5 is unknown, the owner does
// neither and gives up its lease. So at no time do both sides take writes. The fence outlasts the
// workflow, since a proxy may sleep for any length of time.
//
// A statement that meets the fence has changed nothing. The engine fetches the newest topology and
// runs it again, and so does package ddl, lest a CREATE TABLE take the old name. A transaction cannot
// straddle a switch with the moved tables: one that has used them holds up step 2, and one that has
// not yet finds them at their new home.
package workflow
