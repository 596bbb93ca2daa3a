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

// anyTable stands for the tables that MySQL writes unseen, as in a trigger or a stored procedure.
var anyTable routing.Name

func (w *recentWrites) add(name routing.Name) {
	if !slices.Contains(w.uncommitted, name) {
		w.uncommitted = append(w.uncommitted, name)
	}
}

// NoteWrite records that the running statement writes a table, and whatever its triggers and foreign keys do.
func (s *Session) NoteWrite(home *vschema.Table) {
	s.writes.add(routing.NameOf(home))
	if schema := home.Schema; schema != nil && (schema.HasTriggers || slices.ContainsFunc(schema.ReferencedBy, changesChildren)) {
		s.writes.add(anyTable)
	}
}

func changesChildren(key vschema.ForeignKey) bool {
	acts := func(rule string) bool { return rule != "RESTRICT" && rule != "NO ACTION" }
	return acts(key.OnUpdate) || acts(key.OnDelete)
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
	var lastWrite time.Time
	for _, name := range [...]routing.Name{routing.NameOf(home), anyTable} {
		if slices.Contains(s.writes.uncommitted, name) {
			return false
		}
		if at := s.writes.committed[name]; at.After(lastWrite) {
			lastWrite = at
		}
	}
	if asOf, maintained := s.env.CopyAsOf(follower); maintained {
		return asOf.After(lastWrite) && time.Since(asOf) < s.env.CopyLag
	}
	return lastWrite.IsZero() || time.Since(lastWrite) >= s.env.CopyLag
}
