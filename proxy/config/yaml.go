package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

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
	if err := normalize(&root); err != nil {
		return value, err
	}
	err := root.Decode(&value)
	return value, err
}

var camelHump = regexp.MustCompile(`([a-z])([A-Z])`)

// normalize makes all values strings, and all keys snake case.
func normalize(node *yaml.Node) error {
	if node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!") {
		return fmt.Errorf("line %d: a value that starts with ! needs quotes", node.Line)
	}
	if node.Kind == yaml.ScalarNode && node.Tag != "!!null" && node.Tag != "!!merge" {
		node.Tag = "!!str"
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			child.Value = strings.ToLower(camelHump.ReplaceAllString(child.Value, "${1}_$2"))
		}
		if err := normalize(child); err != nil {
			return err
		}
	}
	return nil
}
