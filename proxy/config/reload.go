package config

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"reflect"
	"time"
)

const reloadInterval = time.Second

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
