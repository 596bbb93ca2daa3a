package vschema

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"time"

	"vitess.io/vitess/go/mysql/collations/colldata"
)

// storage converts values as MySQL does for one column. Its results are the text that a SELECT of
// the column would give, in UTF-8, and nothing for NULL. They may share memory with the value.
type storage struct {
	*Column
	typeName string
	// length is the first number of the type: the 20 of varchar(20), the 12 of decimal(12,2).
	length    int
	intBits   int
	collation colldata.Collation
	labels    []string
}

var (
	intBits    = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
	typeLength = regexp.MustCompile(`^\w+\((\d+)`)
)

func newStorage(column *Column) *storage {
	s := &storage{Column: column, typeName: typeName(column.Type), collation: collationNamed(column.Collation)}
	s.intBits = intBits[s.typeName]
	if match := typeLength.FindStringSubmatch(column.Type); match != nil {
		s.length, _ = strconv.Atoi(match[1])
	}
	if column.Class == ClassEnum {
		s.labels = enumLabels(column.Type)
	}
	return s
}

// stored returns what the column holds after it is given v, if that is certain.
func (s *storage) stored(v Value) (text []byte, ok bool) {
	switch {
	case v.Kind == Null:
		return nil, true
	case s.Class == ClassInt || s.Class == ClassDecimal:
		return s.storedNumber(v)
	case s.Class == ClassText:
		return s.storedText(v)
	case s.Class == ClassBinary:
		return s.storedBytes(v)
	}
	return s.matched(v)
}

// matched returns a stored value to which every row with `column = v` is equal, if that is certain.
func (s *storage) matched(v Value) (text []byte, ok bool) {
	if v.Kind == Null {
		return nil, true
	}
	switch s.Class {
	case ClassInt, ClassDecimal:
		return s.matchedNumber(v)
	case ClassText:
		return s.text(v)
	case ClassBinary:
		return v.Bytes, !v.isNumber()
	case ClassEnum:
		return s.label(v)
	case ClassDate, ClassDatetime:
		return s.moment(v)
	case ClassYear:
		year, ok := parseInteger(v.Bytes)
		return v.Bytes, ok && v.Kind != Hex && len(v.Bytes) == 4 && year.magnitude >= 1901 && year.magnitude <= 2155
	}
	return nil, false
}

func (v Value) isNumber() bool { return v.Kind == Int || v.Kind == Decimal || v.Kind == Float }

func (s *storage) storedBytes(v Value) (text []byte, ok bool) {
	text = v.Bytes
	if v.isNumber() {
		if text, ok = numberAsText(v); !ok {
			return nil, false
		}
	}
	if s.MaxBytes > 0 && int64(len(text)) > s.MaxBytes {
		text = text[:s.MaxBytes]
	}
	if s.typeName == "binary" && len(text) < s.length {
		text = append(bytes.Clone(text), make([]byte, s.length-len(text))...)
	}
	return text, true
}

var plainMoment = regexp.MustCompile(`^\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d{1,6})?)?$`)

// moment accepts only dates and times that the column holds without rounding, which sql_mode steers.
func (s *storage) moment(v Value) (text []byte, ok bool) {
	if v.Kind != String || !plainMoment.Match(v.Bytes) {
		return nil, false
	}
	given := strings.Replace(string(v.Bytes), "T", " ", 1)
	if len(given) == len(time.DateOnly) {
		given += " 00:00:00"
	}
	moment, err := time.Parse(time.DateTime, given)
	if err != nil || moment.Year() == 0 {
		return nil, false
	}
	layout := time.DateTime
	if s.Class == ClassDate {
		layout = time.DateOnly
	} else if s.Scale > 0 {
		layout += "." + strings.Repeat("0", s.Scale)
	}
	text = moment.AppendFormat(nil, layout)
	kept, err := time.Parse(layout, string(text))
	return text, err == nil && kept.Equal(moment)
}
