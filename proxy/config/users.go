package config

import (
	"errors"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// User is an account for clients.
type User struct {
	Name       string `key:"name"`
	Secret     `key:",squash"`
	AuthPlugin string `key:"auth_plugin"`
	// Role holds in the keyspaces that Grants does not name. With neither, the user is an admin.
	Role   Role    `key:"role"`
	Grants []Grant `key:"grants"`
	// RefuseScatters fails the statements that would ask all shards of a keyspace, unless they insist.
	RefuseScatters bool `key:"refuse_scatters"`
}

// Grant gives a user a role in one keyspace.
type Grant struct {
	Keyspace string `key:"keyspace"`
	Role     Role   `key:"role"`
}

// Role is what a user may do.
type Role string

// The roles, each including the one before.
const (
	None      Role = "none"
	ReadOnly  Role = "read-only"
	ReadWrite Role = "read-write"
	Admin     Role = "admin"
)

func (r Role) check() error {
	if r != None && r != ReadOnly && r != ReadWrite && r != Admin {
		return fmt.Errorf("role: %q is not none, read-only, read-write or admin", r)
	}
	return nil
}

// settleBlanks keeps a key without a value from opening an account or making it an admin. YAML finds
// no value in `password: #secret`, nor in a list of grants whose last entry was removed.
func settleBlanks(user map[string]any) error {
	blank := func(key string) bool {
		value, given := user[key]
		return given && value == nil
	}
	for _, key := range []string{"password", "password_file", "password_env"} {
		if blank(key) {
			return fmt.Errorf(`%s has no value; put it in quotes if it starts with # or &, or write "" for none`, key)
		}
	}
	if blank("grants") && user["role"] == nil {
		user["grants"] = []Grant{}
	}
	return nil
}

// finish reads the password, fills in the defaults and checks the rest.
func (u *User) finish() error {
	if u.Role == "" {
		if u.Role = None; u.Grants == nil {
			u.Role = Admin
		}
	}
	faults := []error{u.read(), u.Role.check()}
	switch u.AuthPlugin {
	case "":
		u.AuthPlugin = mysql.AUTH_CACHING_SHA2_PASSWORD
	case mysql.AUTH_CACHING_SHA2_PASSWORD, mysql.AUTH_NATIVE_PASSWORD:
	default:
		faults = append(faults, fmt.Errorf("auth_plugin: %q is not caching_sha2_password or mysql_native_password", u.AuthPlugin))
	}
	seen := map[string]bool{"": true}
	for i, grant := range u.Grants {
		if seen[grant.Keyspace] {
			faults = append(faults, fmt.Errorf("grants[%d]: missing or duplicate keyspace %q", i, grant.Keyspace))
		}
		seen[grant.Keyspace] = true
		faults = append(faults, at(fmt.Sprintf("grants[%d]", i), grant.Role.check()))
	}
	return errors.Join(faults...)
}
