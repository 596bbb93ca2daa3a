// Package sample is the small shop that the demo and docker-compose.yml serve.
// The keyspace store spreads orders by customer, and sales holds a copy of them spread by seller.
package sample

import _ "embed"

// Shards are those of each keyspace.
var Shards = []string{"-80", "80-"}

// Keyspaces lists each with its VSchema.
var Keyspaces = []struct {
	Name    string
	VSchema []byte
}{{"store", storeVSchema}, {"sales", salesVSchema}}

var (
	//go:embed store.vschema.yaml
	storeVSchema []byte
	//go:embed sales.vschema.yaml
	salesVSchema []byte

	// Rules serve the name orders from both keyspaces.
	//go:embed rules.yaml
	Rules []byte

	// SQL creates the tables and fills all but the copy, through a proxy. It can be run again.
	//go:embed sample.sql
	SQL string
)
