package vschema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxDocumentBytes is the size of the largest document that Decode reads.
const MaxDocumentBytes = 8 << 20

// maxValues stops YAML aliases from multiplying a small file into a huge document.
const maxValues = 2_000_000

// Decode reads a JSON or YAML document. Field names are those of T's json tags, in snake case or
// camel case. If the text is well-formed but has wrong fields, the error is a Faults and the rest
// of the document comes with it, so that the caller can look for more.
func Decode[T any](text []byte) (T, error) {
	var document T
	root, err := parseDocument(text)
	if err != nil {
		return document, err
	}
	var d decoder
	d.value(root, reflect.ValueOf(&document).Elem(), "")
	if d.values > maxValues {
		return document, fmt.Errorf("the document expands to more than %d values", maxValues)
	}
	return document, d.faults.Err()
}

func parseDocument(text []byte) (*yaml.Node, error) {
	if len(text) > MaxDocumentBytes {
		return nil, fmt.Errorf("the document is larger than the limit of %d MB", MaxDocumentBytes>>20)
	}
	parser := yaml.NewDecoder(bytes.NewReader(text))
	var root *yaml.Node
	for {
		var document yaml.Node
		err := parser.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("the document is empty; write {} if that is meant")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("the document is neither JSON nor YAML (look for // comments, tabs that indent YAML, or text around it): %w", err)
		case isNull(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d: a second document starts here; give only one", document.Line)
		case document.Content[0].Kind != yaml.MappingNode:
			return nil, errors.New("the document must be an object with named fields")
		default:
			root = document.Content[0]
		}
	}
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// decoder fills a Go value from a YAML tree. The library's own decoding would stop short of
// naming each fault's place, and would read a shard name such as -80 or an id such as 00 as a number.
type decoder struct {
	faults Faults
	values int
}

func (d *decoder) fault(node *yaml.Node, path, format string, args ...any) {
	d.faults.Addf(fmt.Sprintf("%s (line %d)", strings.TrimPrefix(path, "."), node.Line), format, args...)
}

func (d *decoder) value(node *yaml.Node, into reflect.Value, path string) {
	if node.Alias != nil {
		node = node.Alias
	}
	if d.values++; d.values > maxValues || isNull(node) {
		return
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.value(node, into.Elem(), path)
	case reflect.Struct, reflect.Map:
		d.object(node, into, path)
	case reflect.Slice:
		d.list(node, into, path)
	case reflect.String:
		if node.Kind != yaml.ScalarNode {
			d.fault(node, path, "must be a string")
		}
		into.SetString(node.Value)
	default:
		plain := yaml.Node{Kind: node.Kind, Value: node.Value}
		if node.Kind != yaml.ScalarNode || plain.Decode(into.Addr().Interface()) != nil {
			d.fault(node, path, "must be of type %s", into.Kind())
		} else if into.CanFloat() && (math.IsNaN(into.Float()) || math.IsInf(into.Float(), 0)) {
			d.fault(node, path, "must be a finite number")
			into.SetZero()
		}
	}
}

func (d *decoder) list(node *yaml.Node, into reflect.Value, path string) {
	if node.Kind != yaml.SequenceNode {
		d.fault(node, path, "must be a list")
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		d.value(item, into.Index(i), fmt.Sprintf("%s[%d]", path, i))
	}
}

func (d *decoder) object(node *yaml.Node, into reflect.Value, path string) {
	if node.Kind != yaml.MappingNode {
		d.fault(node, path, "must be an object")
		return
	}
	seen := map[string]bool{}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		name, place := key.Value, path+"."+key.Value
		if into.Kind() == reflect.Struct {
			name = withoutUnderscores(name)
		}
		switch {
		case seen[name]:
			d.fault(key, place, "given more than once")
		case into.Kind() == reflect.Struct:
			d.field(key, value, into, place)
		default:
			d.entry(name, value, into, place)
		}
		seen[name] = true
	}
}

func (d *decoder) entry(name string, value *yaml.Node, into reflect.Value, path string) {
	if into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	entry := reflect.New(into.Type().Elem()).Elem()
	d.value(value, entry, path)
	into.SetMapIndex(reflect.ValueOf(name), entry)
}

func (d *decoder) field(key, value *yaml.Node, into reflect.Value, path string) {
	var known []string
	for i := range into.NumField() {
		name, _, _ := strings.Cut(into.Type().Field(i).Tag.Get("json"), ",")
		if withoutUnderscores(name) == withoutUnderscores(key.Value) {
			d.value(value, into.Field(i), path)
			return
		}
		known = append(known, name)
	}
	d.fault(key, path, "unknown field %q; the fields here are %s", key.Value, strings.Join(known, ", "))
}

// withoutUnderscores makes from_table and fromTable the same name.
func withoutUnderscores(name string) string {
	return strings.ToLower(strings.ReplaceAll(name, "_", ""))
}
