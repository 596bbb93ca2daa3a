// Package backend holds the connections to the shards.
//
// [Pools] lends out a [Conn], which carries requests in order and streams each reply as a [Result].
// A connection belongs to no client: it moves to the [Settings] of whoever holds it, and when there is
// any doubt about its state it is reset or closed. Each server is watched for health, lag and read_only.
package backend
