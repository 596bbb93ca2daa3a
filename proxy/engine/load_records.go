package engine

import (
	"bytes"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
)

// fileFormat is the FIELDS and LINES clauses of LOAD DATA. quote and escape are one byte or none.
type fileFormat struct {
	fieldEnd, lineEnd, lineStart []byte
	quote, escape                []byte
}

// recordReader cuts a file into records as its blocks arrive.
type recordReader struct {
	format fileFormat
	// rest is the start of a record that has not all arrived.
	rest []byte
	// retryAt keeps a long record from being parsed again for every block.
	retryAt int
}

// feed passes on each record that the block completes. A nil field is NULL.
func (r *recordReader) feed(block []byte, last bool, visit func(fields [][]byte) error) error {
	if r.rest = append(r.rest, block...); len(r.rest) < r.retryAt && !last {
		return nil
	}
	text := r.rest
	for len(text) > 0 {
		fields, after, complete := r.format.record(text, last)
		if !complete {
			break
		}
		if text = after; fields != nil {
			if err := visit(fields); err != nil {
				return err
			}
		}
	}
	r.rest, r.retryAt = append(r.rest[:0], text...), 2*len(text)
	return nil
}

// record reads one line. It gives no fields for the end of a file that has no further line start.
func (f *fileFormat) record(text []byte, last bool) (fields [][]byte, after []byte, complete bool) {
	_, text, found := bytes.Cut(text, f.lineStart)
	if !found {
		return nil, nil, last
	}
	for {
		var field []byte
		field, text = f.field(text)
		fields = append(fields, field)
		switch {
		case len(text) == 0:
			return fields, nil, last
		case bytes.HasPrefix(text, f.lineEnd) && (len(f.lineEnd) > len(f.fieldEnd) || !bytes.HasPrefix(text, f.fieldEnd)):
			return fields, text[len(f.lineEnd):], true
		}
		text = text[len(f.fieldEnd):]
	}
}

func (f *fileFormat) endsField(text []byte) bool {
	return len(text) == 0 || bytes.HasPrefix(text, f.fieldEnd) || bytes.HasPrefix(text, f.lineEnd)
}

// field reads up to the terminator of a field or a line.
func (f *fileFormat) field(text []byte) (field, after []byte) {
	is := func(special []byte, i int) bool { return len(special) == 1 && i < len(text) && text[i] == special[0] }
	quoted, i := is(f.quote, 0), 0
	if quoted {
		i++
	}
	field, escapedNull := []byte{}, false
	for ; i < len(text) && (quoted || !f.endsField(text[i:])); i++ {
		switch c := text[i]; {
		case quoted && is(f.quote, i) && is(f.quote, i+1):
			field, i = append(field, c), i+1
		case quoted && is(f.quote, i) && f.endsField(text[i+1:]):
			return nullIf(escapedNull && len(field) == 1, field), text[i+1:]
		case is(f.escape, i) && !is(f.quote, i) && i+1 < len(text):
			i++
			field, escapedNull = append(field, lexer.Unescape(text[i])), escapedNull || text[i] == 'N'
		default:
			field = append(field, c)
		}
	}
	if quoted {
		return append(bytes.Clone(f.quote), field...), nil // never closed, so the quote was data
	}
	return nullIf(escapedNull && len(field) == 1 || len(f.quote) == 1 && string(field) == "NULL", field), text[i:]
}

func nullIf(isNull bool, field []byte) []byte {
	if isNull {
		return nil
	}
	return field
}
