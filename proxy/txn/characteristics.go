package txn

import (
	"cmp"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
)

// Characteristics is what SET TRANSACTION sets. The zero value changes nothing.
type Characteristics struct {
	// Isolation is spelled as in transaction_isolation, such as "READ-COMMITTED".
	Isolation           string
	ReadOnly, ReadWrite bool
}

// ParseCharacteristics reads all that follows SET TRANSACTION.
func ParseCharacteristics(cur *lexer.Cursor) (Characteristics, error) {
	var ch Characteristics
	for more := true; more; more = cur.Accept(",") {
		if !ch.acceptIsolation(cur) && (ch.ReadOnly || ch.ReadWrite || !ch.acceptAccess(cur)) {
			return Characteristics{}, cur.SyntaxError()
		}
	}
	return ch, expectEnd(cur)
}

func (ch *Characteristics) acceptIsolation(cur *lexer.Cursor) bool {
	for _, level := range []string{"read uncommitted", "read committed", "repeatable read", "serializable"} {
		if ch.Isolation == "" && cur.Accept(strings.Fields("isolation level "+level)...) {
			ch.Isolation = strings.ToUpper(strings.ReplaceAll(level, " ", "-"))
			return true
		}
	}
	return false
}

func (ch *Characteristics) acceptAccess(cur *lexer.Cursor) bool {
	switch {
	case !ch.ReadWrite && cur.Accept("read", "only"):
		ch.ReadOnly = true
	case !ch.ReadOnly && cur.Accept("read", "write"):
		ch.ReadWrite = true
	default:
		return false
	}
	return true
}

// over fills in from base what ch leaves open.
func (ch Characteristics) over(base Characteristics) Characteristics {
	if !ch.ReadOnly && !ch.ReadWrite {
		ch.ReadOnly, ch.ReadWrite = base.ReadOnly, base.ReadWrite
	}
	ch.Isolation = cmp.Or(ch.Isolation, base.Isolation)
	return ch
}

// sql is the tail of a SET TRANSACTION.
func (ch Characteristics) sql() string {
	var parts []string
	if ch.Isolation != "" {
		parts = append(parts, "isolation level "+strings.ReplaceAll(ch.Isolation, "-", " "))
	}
	if ch.ReadOnly {
		parts = append(parts, "read only")
	} else if ch.ReadWrite {
		parts = append(parts, "read write")
	}
	return strings.Join(parts, ", ")
}

// apply is for a statement under autocommit, where an unused SET TRANSACTION could outlive it
// on a pooled connection.
func (ch Characteristics) apply(settings *backend.Settings) *backend.Settings {
	if ch.Isolation != "" {
		settings = settings.With("transaction_isolation", "'"+ch.Isolation+"'")
	}
	if ch.ReadOnly {
		settings = settings.With("transaction_read_only", "1")
	} else if ch.ReadWrite {
		settings = settings.With("transaction_read_only", "0")
	}
	return settings
}
