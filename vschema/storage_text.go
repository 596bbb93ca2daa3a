package vschema

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"vitess.io/vitess/go/mysql/collations"
	"vitess.io/vitess/go/mysql/collations/charset"
	"vitess.io/vitess/go/mysql/collations/colldata"
)

// collationNamed returns nil for a collation whose weights are not known.
func collationNamed(name string) colldata.Collation {
	return colldata.Lookup(collations.MySQL8().LookupByName(name))
}

// text returns a string value in UTF-8, if the column's character set can hold it.
func (s *storage) text(v Value) (text []byte, ok bool) {
	if v.isNumber() || s.collation == nil {
		return nil, false
	}
	from := s.charsetOf(v)
	if from == nil || !charset.Validate(from, v.Bytes) {
		return nil, false
	}
	text, err := charset.Convert(nil, charset.Charset_utf8mb4{}, v.Bytes, from)
	if err != nil {
		return nil, false
	}
	if s.typeName == "char" {
		text = bytes.TrimRight(text, " ")
	}
	_, err = charset.ConvertFromUTF8(nil, s.collation.Charset(), text)
	return text, err == nil
}

// charsetOf returns nil for an unknown character set. MySQL reads raw bytes in the column's own.
func (s *storage) charsetOf(v Value) charset.Charset {
	switch {
	case v.Kind != String || v.Charset == "binary":
		return s.collation.Charset()
	case v.Charset == "" || v.Charset == "utf8mb4":
		return charset.Charset_utf8mb4{}
	}
	if collation := colldata.Lookup(collations.MySQL8().DefaultCollationForCharset(v.Charset)); collation != nil {
		return collation.Charset()
	}
	return nil
}

func (s *storage) storedText(v Value) (text []byte, ok bool) {
	if v.isNumber() {
		text, ok = numberAsText(v)
	} else {
		text, ok = s.text(v)
	}
	if s.typeName != "char" && s.typeName != "varchar" {
		return text, ok && (s.MaxBytes == 0 || int64(len(text)) <= s.MaxBytes)
	}
	if utf8.RuneCount(text) > s.length {
		text = charset.Slice(charset.Charset_utf8mb4{}, text, 0, s.length)
	}
	if s.typeName == "char" {
		text = bytes.TrimRight(text, " ")
	}
	return text, ok
}

// weights returns bytes that are the same for all texts that the column's collation calls equal.
func (s *storage) weights(text []byte) (weights []byte, ok bool) {
	if s.Class != ClassText {
		return text, true
	}
	if weights, ok = s.weightString(text); !ok || strings.Contains(s.Collation, "_0900_") {
		return weights, ok
	}
	// The older collations pad with spaces, and some give other characters the weight of a space.
	space, ok := s.weightString([]byte{' '})
	for len(space) > 0 && bytes.HasSuffix(weights, space) {
		weights = weights[:len(weights)-len(space)]
	}
	return weights, ok
}

func (s *storage) weightString(text []byte) (weights []byte, ok bool) {
	if s.collation == nil {
		return nil, false
	}
	native, err := charset.ConvertFromUTF8(nil, s.collation.Charset(), text)
	return s.collation.WeightString(nil, native, 0), err == nil
}

// label finds the member of an ENUM that a string names.
func (s *storage) label(v Value) (text []byte, ok bool) {
	if text, ok = s.text(v); !ok || v.Kind != String {
		return nil, false
	}
	wanted, _ := s.weightString(text)
	for _, label := range s.labels {
		if weights, _ := s.weightString([]byte(label)); bytes.Equal(weights, wanted) {
			return []byte(label), true
		}
	}
	return nil, false
}

var (
	quotedLabel  = regexp.MustCompile(`'((?:[^']|'')*)'`)
	labelEscapes = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")
)

func enumLabels(columnType string) []string {
	var labels []string
	for _, match := range quotedLabel.FindAllStringSubmatch(columnType, -1) {
		labels = append(labels, labelEscapes.Replace(match[1]))
	}
	return labels
}
