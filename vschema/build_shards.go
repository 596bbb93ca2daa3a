package vschema

import (
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const maxIdentifierLength = 64

var keyspaceName = regexp.MustCompile(`^[\pL\pN_$-]{1,64}$`)

// IsSystemSchema reports whether the name is one of MySQL's own databases.
func IsSystemSchema(name string) bool {
	return slices.Contains([]string{"information_schema", "performance_schema", "mysql", "sys"}, strings.ToLower(name))
}

// location is where a shard keeps its rows.
type location struct {
	server, database string
}

func (b *builder) addShards(keyspace *Keyspace, document KeyspaceDocument) {
	place := "keyspace " + keyspace.Name
	if !keyspaceName.MatchString(keyspace.Name) || IsSystemSchema(keyspace.Name) {
		b.faults.Addf(place, "invalid keyspace name: use up to 64 letters, digits, _ and -, and not the name of a system schema")
	}
	place += ", shards"
	for _, name := range sortedKeys(document.Shards) {
		entry := document.Shards[name]
		keyRange, err := ParseKeyRange(name)
		shard := &Shard{
			Keyspace: keyspace.Name, Name: name, Range: keyRange,
			Primary: entry.Primary, Replicas: entry.Replicas, Rdonly: entry.Rdonly, Database: entry.Database,
		}
		if err != nil {
			b.faults.Addf(place, "%v", err)
		} else {
			keyspace.Shards = append(keyspace.Shards, shard)
		}
		b.checkServers(shard, place+"."+name)
		b.checkDatabase(shard, place+"."+name+".database")
	}
	slices.SortStableFunc(keyspace.Shards, func(a, b *Shard) int { return compareIDs(a.Range.Start, b.Range.Start) })
	for i, shard := range keyspace.Shards {
		shard.Index = i
	}
	if len(keyspace.Shards) == len(document.Shards) {
		b.checkCoverage(keyspace.Shards, place)
	}
}

func (b *builder) checkServers(shard *Shard, place string) {
	check := func(field string, addresses ...string) {
		for _, address := range addresses {
			host, port, _ := net.SplitHostPort(address)
			if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" || strings.ContainsAny(host, " /@") {
				b.faults.Addf(place+"."+field, "%q is not a host:port address", address)
			}
		}
	}
	check("primary", shard.Primary)
	check("replicas", shard.Replicas...)
	check("rdonly", shard.Rdonly...)
}

func (b *builder) checkDatabase(shard *Shard, place string) {
	at := location{shard.Primary, shard.Database}
	switch name := shard.Database; {
	case name == "":
		b.faults.Addf(place, "is required")
	case IsSystemSchema(name) || utf8.RuneCountInString(name) > maxIdentifierLength || name != strings.TrimSpace(name):
		b.faults.Addf(place, "%q cannot be the name of a shard's database", name)
	case b.databases[at] != nil:
		b.faults.Addf(place, "database %s on %s already belongs to shard %s", name, shard.Primary, b.databases[at])
	default:
		b.databases[at] = shard
	}
}

func (b *builder) checkCoverage(shards []*Shard, place string) {
	if len(shards) == 0 {
		b.faults.Addf(place, `a keyspace needs at least one shard; an unsharded one has the single shard "-"`)
		return
	}
	gap := func(start, end []byte) { b.faults.Addf(place, "gap: no shard covers %s", KeyRange{start, end}) }
	if compareIDs(shards[0].Range.Start, nil) > 0 {
		gap(nil, shards[0].Range.Start)
	}
	furthest := shards[0]
	for _, shard := range shards[1:] {
		end := furthest.Range.End
		switch order := compareIDs(end, shard.Range.Start); {
		case len(end) == 0 || order > 0:
			b.faults.Addf(place, "shards %s and %s overlap", furthest.Name, shard.Name)
		case order < 0:
			gap(end, shard.Range.Start)
		}
		if len(end) > 0 && (len(shard.Range.End) == 0 || compareIDs(shard.Range.End, end) > 0) {
			furthest = shard
		}
	}
	if len(furthest.Range.End) > 0 {
		gap(furthest.Range.End, nil)
	}
}
