package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

const (
	variablePrefix = "SWITCHYARD_"
	tagName        = "key"
)

// flagKeys maps the flags that a command may have to their settings.
var flagKeys = map[string]string{"listen": "listen", "http": "http", "etcd": "etcd.endpoints", "data-dir": "data_dir"}

// Load reads the configuration. With no file named, SWITCHYARD_CONFIG may name one. Flags may be
// nil; those called listen, http, etcd and data-dir count, if they were given.
func Load(file string, flags *pflag.FlagSet) (*Config, error) {
	file = cmp.Or(file, os.Getenv(variablePrefix+"CONFIG"))
	config, err := load(file, flags)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmp.Or(file, "configuration"), err)
	}
	return config, nil
}

func load(file string, flags *pflag.FlagSet) (*Config, error) {
	settings := viper.New()
	if file != "" {
		if err := mergeFile(settings, file); err != nil {
			return nil, err
		}
	}
	known := keys(reflect.TypeFor[Config](), "")
	unknown := slices.DeleteFunc(settings.AllKeys(), func(key string) bool {
		return slices.ContainsFunc(known, func(k string) bool { return strings.HasPrefix(k+".", key+".") })
	})
	for _, key := range known {
		settings.MustBindEnv(key, variablePrefix+strings.ToUpper(strings.ReplaceAll(key, ".", "_")))
	}
	for name, key := range flagKeys {
		if flags != nil && flags.Changed(name) {
			settings.Set(key, flags.Lookup(name).Value.String())
		}
	}

	dir := filepath.Dir(file)
	config := Default()
	config.DataDir = config.DataDir.from(dir)
	var decoded mapstructure.Metadata
	err := settings.Unmarshal(&config, func(decoder *mapstructure.DecoderConfig) {
		decoder.TagName, decoder.Metadata = tagName, &decoded
		decoder.DecodeHook = textParser{dir: dir}.parse
	})
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err) // the list of causes, without the library's heading
	}
	// Viper sees the keys that have no value, and the decoder those inside lists.
	var faults []error
	for _, key := range slices.Compact(slices.Sorted(slices.Values(append(unknown, decoded.Unused...)))) {
		faults = append(faults, fmt.Errorf("unknown key %s", key))
	}
	return &config, errors.Join(append(faults, config.finish())...)
}

func mergeFile(settings *viper.Viper, file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	entries, err := parseYAML[map[string]any](text)
	if err != nil {
		return err
	}
	return settings.MergeConfigMap(entries)
}

// keys lists the dotted names of all settings in a section.
func keys(section reflect.Type, prefix string) []string {
	var all []string
	for field := range section.Fields() {
		switch name := field.Tag.Get(tagName); {
		case field.Anonymous:
			all = append(all, keys(field.Type, prefix)...)
		case field.Type.Kind() == reflect.Struct:
			all = append(all, keys(field.Type, prefix+name+".")...)
		default:
			all = append(all, prefix+name)
		}
	}
	return all
}
