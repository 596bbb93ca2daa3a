// Package wire speaks the MySQL protocol: packets, rows, bound parameters, and the client's side of the proxy.
//
// go-mysql performs the logins. After that a [Stream] owns the socket, so that a reply can travel from a
// shard to a client with one copy, no allocation and no decoding of rows.
package wire
