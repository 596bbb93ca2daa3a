package config

import (
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Path names a file or directory. A relative one starts at the configuration file's directory.
type Path string

func (p Path) from(dir string) Path {
	if p == "" || filepath.IsAbs(string(p)) {
		return p
	}
	return Path(filepath.Join(dir, string(p)))
}

// Size is a number of bytes, written as 1048576, 64MB or 64MiB.
type Size int64

var truthValues = map[string]bool{"true": true, "yes": true, "on": true, "1": true, "false": false, "no": false, "off": false, "0": false}

// textParser turns the text of a flag, variable or file entry into the type of its setting.
type textParser struct {
	dir string
}

func (p textParser) parse(from, to reflect.Type, value any) (any, error) {
	if entry, ok := value.(map[string]any); ok && to == reflect.TypeFor[User]() {
		return entry, settleBlanks(entry)
	}
	if from.Kind() != reflect.String {
		return value, nil
	}
	text := reflect.ValueOf(value).String()
	switch to {
	case reflect.TypeFor[Path]():
		return Path(text).from(p.dir), nil
	case reflect.TypeFor[time.Duration]():
		return time.ParseDuration(text)
	case reflect.TypeFor[Size]():
		size, err := humanize.ParseBytes(text)
		if err != nil || size > math.MaxInt64 {
			return nil, fmt.Errorf("%q is not a size such as 64MiB", text)
		}
		return Size(size), nil
	case reflect.TypeFor[int]():
		number, err := strconv.Atoi(text)
		if err != nil {
			return nil, fmt.Errorf("%q is not a whole number", text)
		}
		return number, nil
	case reflect.TypeFor[bool]():
		on, known := truthValues[strings.ToLower(text)]
		if !known {
			return nil, fmt.Errorf("%q is not true or false", text)
		}
		return on, nil
	case reflect.TypeFor[[]string]():
		return strings.Fields(strings.ReplaceAll(text, ",", " ")), nil
	case reflect.TypeFor[[]User]():
		return parseYAML[[]any]([]byte(text))
	}
	return value, nil
}
