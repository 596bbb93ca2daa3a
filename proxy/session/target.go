package session

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/vschema"
)

const systemSchema = "information_schema"

// Use points the session at "keyspace", "keyspace:shard" or "keyspace/shard", each with an optional
// "@tablet_type". A tablet type alone keeps the keyspace and shard.
func (s *Session) Use(target string) error {
	if target == "" {
		return mysql.NewDefaultError(mysql.ER_NO_DB_ERROR)
	}
	place, suffix, hasSuffix := strings.Cut(target, "@")
	tablet, known := vschema.ParseTabletType(strings.ToLower(suffix))
	if hasSuffix && !known {
		return mysql.NewDefaultError(mysql.ER_BAD_DB_ERROR, target)
	}
	if tablet != s.Tablet && (s.transactionOpen() || s.Txn.Pinned()) {
		return mysql.NewError(mysql.ER_CANT_DO_THIS_DURING_AN_TRANSACTION,
			"The tablet type cannot change while a transaction, a lock or a temporary table is open")
	}
	if place != "" {
		keyspace, shard, err := s.findPlace(place)
		if err != nil {
			return err
		}
		s.Keyspace, s.Shard = keyspace, shard
	}
	s.Tablet = tablet
	return nil
}

// Target spells where the session points, as Use takes it.
func (s *Session) Target() string {
	target := s.Keyspace
	if s.Shard != "" {
		target += ":" + s.Shard
	}
	if s.Tablet != vschema.Primary {
		target += "@" + s.Tablet.String()
	}
	return target
}

// databaseName is DATABASE(). Clients reconnect to it, and one that was aimed at a shard must not land on all.
func (s *Session) databaseName() string {
	if s.Shard != "" {
		return s.Target()
	}
	return s.Keyspace
}

func (s *Session) findPlace(place string) (keyspace, shard string, err error) {
	if strings.EqualFold(place, systemSchema) {
		return systemSchema, "", nil
	}
	keyspace, shard, hasShard := strings.Cut(strings.Replace(place, "/", ":", 1), ":")
	if err := s.Require(keyspace, ReadOnly); err != nil {
		return "", "", err
	}
	found := s.env.VSchema().Keyspaces[keyspace]
	if found == nil || hasShard && found.Shard(shard) == nil {
		return "", "", mysql.NewDefaultError(mysql.ER_BAD_DB_ERROR, place)
	}
	if hasShard {
		shard = found.Shard(shard).Name
	}
	return keyspace, shard, nil
}

// shardsFrom yields one shard on each primary server, starting with the preferred keyspace or else the anchor.
func shardsFrom(vs *vschema.VSchema, preferred string) iter.Seq[*vschema.Shard] {
	return func(yield func(*vschema.Shard) bool) {
		if vs.Anchor == nil {
			return
		}
		tried := map[string]bool{}
		for _, name := range append([]string{preferred, vs.Anchor.Keyspace}, slices.Sorted(maps.Keys(vs.Keyspaces))...) {
			if vs.Keyspaces[name] == nil {
				continue
			}
			for _, shard := range vs.Keyspaces[name].Shards {
				if !tried[shard.Primary] && !yield(shard) {
					return
				}
				tried[shard.Primary] = true
			}
		}
	}
}

// Reach lists a connection to each shard of the session's keyspace or, if it has none, of all that the user may read.
func (s *Session) Reach() (wants []backend.Want) {
	keyspaces := s.env.VSchema().Keyspaces
	for _, name := range slices.Sorted(maps.Keys(keyspaces)) {
		if s.Keyspace != "" && s.Keyspace != name || s.Role(name) == NoAccess {
			continue
		}
		for _, shard := range keyspaces[name].Shards {
			if s.Shard == "" || s.Shard == shard.Name {
				wants = append(wants, backend.Want{Shard: shard, Tablet: s.Tablet, Settings: s.settings})
			}
		}
	}
	return wants
}
