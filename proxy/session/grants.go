package session

import (
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/txn"
)

// Role is what a user may do in a keyspace. Each includes the one before.
type Role uint8

// The roles.
const (
	NoAccess  Role = iota
	ReadOnly       // reads without locks
	ReadWrite      // locks, writes, temporary tables and CALL
	Admin          // DDL
)

// Grants gives a user's role in each keyspace.
type Grants struct {
	Keyspaces      map[string]Role
	Elsewhere      Role // Admin here also shows and kills other users' connections.
	RefuseScatters bool
}

// SetGrants takes effect from the next check on.
func (s *Session) SetGrants(grants *Grants) { s.grants = grants }

// Role is the role in a keyspace.
func (g *Grants) Role(keyspace string) Role {
	if role, listed := g.Keyspaces[keyspace]; listed {
		return role
	}
	return g.Elsewhere
}

// Role is the user's role in a keyspace.
func (s *Session) Role(keyspace string) Role { return s.grants.Role(keyspace) }

// RefusesScatters tells whether the user is set to refuse scatters.
func (s *Session) RefusesScatters() bool { return s.grants.RefuseScatters }

// Oversees tells whether the user may see and kill the other session.
func (s *Session) Oversees(other *Session) bool {
	return s.User == other.User || s.grants.Elsewhere == Admin
}

// Authorize fails unless the user may access tables of the keyspace in this way.
func (s *Session) Authorize(keyspace string, access txn.Access) error {
	if access == txn.Lock || access == txn.Write {
		return s.Require(keyspace, ReadWrite)
	}
	return s.Require(keyspace, ReadOnly)
}

// Require fails unless the user has at least the given role in the keyspace.
func (s *Session) Require(keyspace string, needed Role) error {
	switch role := s.Role(keyspace); {
	case role >= needed:
		return nil
	case role == NoAccess:
		return mysql.NewDefaultError(mysql.ER_DBACCESS_DENIED_ERROR, s.User, "%", keyspace)
	default:
		name := map[Role]string{ReadWrite: "read-write", Admin: "admin"}[needed]
		return mysql.NewError(mysql.ER_TABLEACCESS_DENIED_ERROR,
			fmt.Sprintf("Command denied to user '%s'@'%%': it takes the %s role in keyspace '%s'", s.User, name, keyspace))
	}
}

// ServerWideError refuses something that would act on a shard's server, whose account all clients share.
func ServerWideError(what string) error {
	return mysql.NewError(mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR,
		fmt.Sprintf("Access denied; %s acts on a MySQL server, which Switchyard lets no client do", what))
}
