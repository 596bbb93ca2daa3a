package backend

import (
	"slices"
	"strings"
	"unique"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
)

// Settings is an immutable set of session variables and user variables. Nil is the empty set:
// the server's defaults, with SET NAMES utf8mb4.
type Settings struct {
	values    []setting // by name
	foundRows bool
	// Equal settings have equal identities, whichever client made them.
	identity, systemIdentity identity
}

type identity = unique.Handle[string]

type setting struct{ name, literal string }

func (s setting) isUserVariable() bool { return strings.HasPrefix(s.name, "@") }

// isTransient is true of values that no server refuses and no prepared statement depends on.
func (s setting) isTransient() bool { return s.isUserVariable() || s.name == "timestamp" }

var noSettings = &Settings{}

func (s *Settings) orEmpty() *Settings {
	if s == nil {
		return noSettings
	}
	return s
}

// With returns s with one variable changed. The name is in lower case, and starts with @ for a user variable.
// The literal must read the same under every sql_mode; an empty one restores the default.
func (s *Settings) With(name, literal string) *Settings {
	s = s.orEmpty()
	if s.Literal(name) == literal {
		return s
	}
	next := &Settings{values: slices.Clone(s.values), foundRows: s.foundRows}
	i, found := s.find(name)
	switch {
	case literal == "":
		next.values = slices.Delete(next.values, i, i+1)
	case found:
		next.values[i].literal = literal
	default:
		next.values = slices.Insert(next.values, i, setting{name, literal})
	}
	next.identity = identify(next.values)
	next.systemIdentity = identify(slices.DeleteFunc(slices.Clone(next.values), setting.isTransient))
	return next
}

// WithFoundRows returns s for a client that wants UPDATE to count matched rows. That is fixed at login,
// so it decides which connection Pools.Get picks, and Conn.Use ignores it.
func (s *Settings) WithFoundRows() *Settings {
	next := *s.orEmpty()
	next.foundRows = true
	return &next
}

// forMariaDB renames the two variables that MariaDB 10 knows only as tx_isolation and tx_read_only.
func (s *Settings) forMariaDB() *Settings {
	for _, name := range []string{"isolation", "read_only"} {
		if literal := s.Literal("transaction_" + name); literal != "" {
			s = s.With("transaction_"+name, "").With("tx_"+name, literal)
		}
	}
	return s
}

// Literal returns the value of a variable, or "" if it is not set.
func (s *Settings) Literal(name string) string {
	s = s.orEmpty()
	if i, found := s.find(name); found {
		return s.values[i].literal
	}
	return ""
}

// lasting returns s without its transient values.
func (s *Settings) lasting() *Settings {
	return &Settings{values: slices.DeleteFunc(slices.Clone(s.values), setting.isTransient), identity: s.systemIdentity, systemIdentity: s.systemIdentity}
}

// SystemKey is equal for settings that differ only in user variables and the time.
func (s *Settings) SystemKey() string {
	if s = s.orEmpty(); s.systemIdentity == (identity{}) {
		return ""
	}
	return s.systemIdentity.Value()
}

// Size is the number of bytes that it takes to state the settings.
func (s *Settings) Size() int {
	if s = s.orEmpty(); len(s.values) == 0 {
		return 0
	}
	return len(s.identity.Value())
}

func (s *Settings) find(name string) (int, bool) {
	return slices.BinarySearchFunc(s.values, name, func(v setting, name string) int { return strings.Compare(v.name, name) })
}

func identify(values []setting) identity {
	if len(values) == 0 {
		return identity{}
	}
	var text []byte
	for _, v := range values {
		text = v.appendTo(text)
	}
	return unique.Make(string(text))
}

// appendTo appends the assignment and a comma.
func (s setting) appendTo(dst []byte) []byte {
	literal := "DEFAULT"
	if s.isUserVariable() {
		dst, literal = append(append(dst, '@'), lexer.QuoteName(s.name[1:])...), "CAST(NULL AS BINARY)" // A bare NULL would keep the type.
	} else {
		// Without the scope, transaction_isolation would hold for the next transaction only.
		dst = append(append(dst, "@@session."...), s.name...)
	}
	if s.literal != "" {
		literal = s.literal
	} else if s.name == "foreign_key_checks" || s.name == "unique_checks" {
		literal = "@@global." + s.name // MySQL 8.4 turns these two off when told DEFAULT.
	}
	return append(append(append(dst, '='), literal...), ',')
}

// namesVariables are those that SET NAMES sets. Their DEFAULT is the server's, which need not be ours.
var namesVariables = []string{"character_set_client", "character_set_connection", "character_set_results", "collation_connection"}

// appendChange appends the SET statement that leads from one state to another, which must differ.
func appendChange(dst []byte, from, to *Settings) []byte {
	dst = append(dst, "SET "...)
	renamed := slices.ContainsFunc(namesVariables, func(name string) bool { return from.Literal(name) != to.Literal(name) })
	if renamed {
		dst = append(dst, "NAMES utf8mb4,"...)
	}
	for _, old := range from.values {
		if to.Literal(old.name) == "" && !slices.Contains(namesVariables, old.name) {
			dst = setting{name: old.name}.appendTo(dst)
		}
	}
	for _, v := range to.values {
		overwritten := renamed && slices.Contains(namesVariables, v.name) ||
			v.name == "sql_big_selects" && from.Literal("max_join_size") != to.Literal("max_join_size")
		if overwritten || from.Literal(v.name) != v.literal {
			dst = v.appendTo(dst)
		}
	}
	return dst[:len(dst)-1]
}
