package session

import (
	"slices"
	"time"

	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// recentWrites lets a client read its own writes, which a table's copies get late.
type recentWrites struct {
	uncommitted []routing.Name
	committed   map[routing.Name]time.Time
}

func nameOf(table *vschema.Table) routing.Name {
	return routing.Name{Keyspace: table.Keyspace.Name, Table: table.Name}
}

// NoteWrite records that the running statement writes a table.
func (s *Session) NoteWrite(home *vschema.Table) {
	if name := nameOf(home); !slices.Contains(s.writes.uncommitted, name) {
		s.writes.uncommitted = append(s.writes.uncommitted, name)
	}
}

// Committed starts the time in which copies may lack what was written.
func (s *Session) Committed() {
	for _, name := range s.writes.uncommitted {
		if s.writes.committed == nil {
			s.writes.committed = map[routing.Name]time.Time{}
		}
		s.writes.committed[name] = time.Now()
	}
	s.writes.uncommitted = s.writes.uncommitted[:0]
}

// MayReadCopy tells whether a copy can be trusted to hold this client's writes to home.
func (s *Session) MayReadCopy(home, follower *vschema.Table) bool {
	name := nameOf(home)
	if slices.Contains(s.writes.uncommitted, name) {
		return false
	}
	at, written := s.writes.committed[name]
	if asOf, maintained := s.env.CopyAsOf(follower); maintained {
		return asOf.After(at) && time.Since(asOf) < s.env.CopyLag
	}
	return !written || time.Since(at) >= s.env.CopyLag
}
