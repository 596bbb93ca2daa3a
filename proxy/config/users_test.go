package config

import (
	"strings"
	"testing"
)

func TestUserDefaultsGiveNoMoreThanWasWritten(t *testing.T) {
	for users, want := range map[string]Role{
		"[{name: a}]":                                          Admin,
		"[{name: a, role: read-only}]":                         ReadOnly,
		"[{name: a, grants: }]":                                None,
		"[{name: a, grants: []}]":                              None,
		"[{name: a, grants: [{keyspace: shop, role: admin}]}]": None,
	} {
		t.Setenv("SWITCHYARD_USERS", users)
		config, err := Load("", nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := config.Users[0].Role; got != want {
			t.Errorf("%s: role %s, want %s", users, got, want)
		}
	}
}

func TestEveryBadUserAndLimitIsNamed(t *testing.T) {
	t.Setenv("SWITCHYARD_USERS", "[{name: a, role: boss, auth_plugin: clear, grants: [{keyspace: shop}, {keyspace: shop, role: none}]}]")
	t.Setenv("SWITCHYARD_LIMITS_CONNECTIONS", "0")
	t.Setenv("SWITCHYARD_BACKEND_POOL_WAIT", "-1s")
	_, err := Load("", nil)
	for _, want := range []string{`"boss"`, `"clear"`, "grants[0]: role", "grants[1]: missing or duplicate", "limits.connections", "backend.pool_wait"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v\ndoes not name %s", err, want)
		}
	}
}
