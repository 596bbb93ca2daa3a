package config

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const reloadInterval = time.Second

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

// ErrNoUsers refuses a proxy that nobody could log in to.
var ErrNoUsers = errors.New("users: none is configured, and there is no default account")

// WatchUsers reads the configuration again and again until ctx ends, and sends the users whenever they change.
// A change counts once it has been read twice, since the file may be half written, or at once after a signal.
func WatchUsers(ctx context.Context, current []User, load func() (*Config, error), signals <-chan os.Signal, changes chan<- []User) {
	ticker := time.NewTicker(reloadInterval)
	defer ticker.Stop()
	previous, complaint := current, ""
	for {
		asked := false
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-signals:
			asked = true
		}
		users, err := loadUsers(load)
		if err != nil {
			if asked || err.Error() != complaint {
				slog.Warn("the users stay as they were", "error", err)
			}
			complaint = err.Error()
			continue
		}
		if (asked || reflect.DeepEqual(users, previous)) && !reflect.DeepEqual(users, current) {
			select {
			case changes <- users:
				current = users
			case <-ctx.Done():
			}
		}
		previous, complaint = users, ""
	}
}

func loadUsers(load func() (*Config, error)) ([]User, error) {
	config, err := load()
	if err != nil {
		return nil, err
	}
	if len(config.Users) == 0 {
		return nil, ErrNoUsers
	}
	return config.Users, nil
}
