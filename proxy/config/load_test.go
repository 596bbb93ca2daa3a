package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func saved(t *testing.T, name, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func mustLoad(t *testing.T, file string, flags *pflag.FlagSet) *Config {
	t.Helper()
	config, err := Load(file, flags)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestFlagsThenVariablesThenFile(t *testing.T) {
	file := saved(t, "c.yaml", "listen: file:1\nhttp: file:2\netcd: {endpoints: [file:3], prefix: /file}\nbackend: {user: file}")
	t.Setenv("SWITCHYARD_LISTEN", "variable:1")
	t.Setenv("SWITCHYARD_ETCD_ENDPOINTS", "variable:3, variable:4")
	t.Setenv("SWITCHYARD_BACKEND_PASSWORD", "007")
	t.Setenv("SWITCHYARD_USERS", "[{name: app, password: 1e3}]")
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String("listen", "", "")
	flags.String("http", "unused:0", "")
	if err := flags.Parse([]string{"--listen=flag:1"}); err != nil {
		t.Fatal(err)
	}
	c := mustLoad(t, file, flags)
	got := []string{c.Listen, c.HTTP, strings.Join(c.Etcd.Endpoints, "+"), c.Etcd.Prefix, c.Backend.User, c.Backend.Password, c.Users[0].Password}
	if want := []string{"flag:1", "file:2", "variable:3+variable:4", "/file", "file", "007", "1e3"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "data_dir: /data\nusers:\n  - name: App.One\n    password: \"0123\"\nlimits:\n  query_memory: 1048576\n"
	want := mustLoad(t, saved(t, "c.yaml", clean), nil)
	for name, text := range map[string]string{
		"windows.txt": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"bare.yml":    strings.ReplaceAll(clean, `"`, "") + "etcd:\n",
		"camel.conf":  `{"dataDir": "/data", "users": [{"name": "App.One", "password": "0123"}], "limits": {"queryMemory": "1 MiB"}}`,
	} {
		if got := mustLoad(t, saved(t, name, text), nil); !reflect.DeepEqual(got, want) || got.Users[0].Password != "0123" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestNumbersAreDecimalAndYesIsTrue(t *testing.T) {
	if c := mustLoad(t, saved(t, "c.yaml", "batch_rows: 010\npprof: Yes\nhttp_tls: off"), nil); c.BatchRows != 10 || !c.Pprof || c.HTTPTLS {
		t.Errorf("got %+v", c)
	}
}

func TestSecretsAndRelativePaths(t *testing.T) {
	file := saved(t, "c.yaml", "backend: {password_file: secret}\nusers: [{name: app, password_env: APP_PASSWORD}]")
	dir := filepath.Dir(file)
	if err := os.WriteFile(filepath.Join(dir, "secret"), []byte(" from a file \r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("APP_PASSWORD", "from a variable")
	c := mustLoad(t, file, nil)
	if c.Backend.Password != " from a file " || c.Users[0].Password != "from a variable" || string(c.DataDir) != filepath.Join(dir, "switchyard-data") {
		t.Errorf("got %+v", c)
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"lisen: a:1":                                    "unknown key lisen",
		"lisen:":                                        "unknown key lisen",
		"etcd: {endpoint: [a:1]}":                       "unknown key etcd.endpoint",
		"users: [{name: a, pasword: b}]":                "unknown key users[0].pasword",
		"listen: a:1\nlisten: b:1":                      "already defined",
		"listen: 3306":                                  "missing port",
		"users:\n- name: a\n  password: #secret":        "password has no value",
		"users:\n- name: a\n  password: &secret":        "password has no value",
		"users:\n- name: a\n  password: !secret":        "line 3: a value that starts with ! needs quotes",
		"batch_rows: 1e3":                               `"1e3" is not a whole number`,
		"pprof: maybe":                                  `"maybe" is not true or false`,
		"copy_lag: 5":                                   "missing unit",
		"users: [{name: a, password_env: NOT_SET}]":     "NOT_SET is empty or not set",
		"backend: {password: a, password_file: b}":      "only one of",
		"listen: a:1\n---\netcd: {endpoints: [b:2379]}": "second document",
	} {
		if _, err := Load(saved(t, "c.yaml", text), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
