package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/viper"
)

const exampleFile = "../../docs/switchyard.example.yaml"

func TestExampleShowsEveryDefault(t *testing.T) {
	shown := viper.New()
	if err := mergeFile(shown, exampleFile); err != nil {
		t.Fatal(err)
	}
	for _, key := range keys(reflect.TypeFor[Config](), "") {
		if !slices.Contains(shown.AllKeys(), key) {
			t.Errorf("add %s to %s", key, exampleFile)
		}
	}
	got, err := Load(exampleFile, nil)
	if err != nil {
		t.Fatal(err)
	}
	want := Default()
	if want.DataDir = want.DataDir.from(filepath.Dir(exampleFile)); !reflect.DeepEqual(*got, want) {
		t.Errorf("the example gives\n%+v\nbut the defaults are\n%+v", *got, want)
	}
}

func TestExampleShowsEveryDefaultOfAUser(t *testing.T) {
	text, err := os.ReadFile(exampleFile)
	if err != nil {
		t.Fatal(err)
	}
	uncommented := regexp.MustCompile(`(?m)^# ([- ] )`).ReplaceAllString(string(text), "$1")
	_, entry, _ := strings.Cut(uncommented, "\nusers:")
	entry, _, _ = strings.Cut(entry, "\n\n")
	for _, key := range keys(reflect.TypeFor[User](), "") {
		if !strings.Contains(entry, " "+key+":") {
			t.Errorf("add %s to the user in %s", key, exampleFile)
		}
	}
	file := filepath.Join(t.TempDir(), "switchyard.yaml")
	if err := os.WriteFile(file, []byte(uncommented), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := Load(file, nil)
	if err != nil {
		t.Fatal(err)
	}
	want := []User{{Name: "app"}}
	if err := want[0].finish(); err != nil || !reflect.DeepEqual(got.Users, want) {
		t.Errorf("the example gives %+v, but the defaults are %+v (%v)", got.Users, want, err)
	}
}
