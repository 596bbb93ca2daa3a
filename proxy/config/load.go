package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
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

// parseYAML reads YAML or JSON, keeping every value as the text that was typed: YAML's own guess
// would turn the password 0123 into 83.
func parseYAML[T any](text []byte) (T, error) {
	var root yaml.Node
	var value T
	parser := yaml.NewDecoder(bytes.NewReader(text))
	if err := parser.Decode(&root); errors.Is(err, io.EOF) {
		return value, nil
	} else if err != nil {
		return value, err
	}
	var next any
	if err := parser.Decode(&next); next != nil || err != nil && !errors.Is(err, io.EOF) {
		return value, errors.New("a second document, or stray text, follows the first")
	}
	normalize(&root)
	return value, root.Decode(&value)
}

var camelHump = regexp.MustCompile(`([a-z])([A-Z])`)

func normalize(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && node.Tag != "!!null" && node.Tag != "!!merge" {
		node.Tag = "!!str"
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			child.Value = strings.ToLower(camelHump.ReplaceAllString(child.Value, "${1}_$2"))
		}
		normalize(child)
	}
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
