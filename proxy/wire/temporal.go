package wire

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const microDigits = 6

func isTemporal(kind uint8) bool {
	switch kind {
	case mysql.MYSQL_TYPE_DATE, mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP, mysql.MYSQL_TYPE_TIME:
		return true
	}
	return false
}

// appendTemporalText formats a binary date or time. The protocol leaves off trailing fields that are zero,
// and a decoder reads those as zero.
func (f format) appendTemporalText(dst, value []byte) []byte {
	d := decoder{rest: value}
	var days uint64
	if f.kind == mysql.MYSQL_TYPE_TIME {
		if d.fixed(1) != 0 {
			dst = append(dst, '-')
		}
		days = d.fixed(4)
	} else {
		dst = append(appendDigits(dst, d.fixed(2), 4), '-')
		dst = append(appendDigits(dst, d.fixed(1), 2), '-')
		dst = appendDigits(dst, d.fixed(1), 2)
		if f.kind == mysql.MYSQL_TYPE_DATE {
			return dst
		}
		dst = append(dst, ' ')
	}
	dst = append(appendDigits(dst, 24*days+d.fixed(1), 2), ':')
	dst = append(appendDigits(dst, d.fixed(1), 2), ':')
	dst = appendDigits(dst, d.fixed(1), 2)
	return appendFraction(dst, d.fixed(4), int(f.decimals))
}

// appendFraction writes the given number of digits. More than six means "as many as it takes".
func appendFraction(dst []byte, micros uint64, digits int) []byte {
	if digits == 0 || digits > microDigits && micros == 0 {
		return dst
	}
	end := len(dst) + 1 + min(digits, microDigits)
	return appendDigits(append(dst, '.'), micros, microDigits)[:end]
}

func appendDigits(dst []byte, n uint64, width int) []byte {
	for bound := uint64(10); width > 1; width, bound = width-1, bound*10 {
		if n < bound {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendUint(dst, n, 10)
}

func (f format) appendTemporalBinary(dst, cell []byte) ([]byte, error) {
	text, negative := bytes.CutPrefix(cell, []byte("-"))
	text, fraction, _ := bytes.Cut(text, []byte("."))
	n, ok := temporalFields(text)
	if !ok {
		return dst, fmt.Errorf("%q is no date or time", cell)
	}
	var micros uint64
	for i := range microDigits {
		micros *= 10
		if i < len(fraction) {
			micros += uint64(fraction[i] - '0')
		}
	}
	var value [12]byte
	if f.kind != mysql.MYSQL_TYPE_TIME {
		fields := append(appendFixed(value[:0], n[0], 2), byte(n[1]), byte(n[2]), byte(n[3]), byte(n[4]), byte(n[5]))
		return appendShortest(dst, appendMicros(fields, micros), 0, 4, 7), nil
	}
	if negative {
		value[0] = 1
	}
	fields := append(appendFixed(value[:1], n[0]/24, 4), byte(n[0]%24), byte(n[1]), byte(n[2]))
	return appendShortest(dst, appendMicros(fields, micros), 0, 8), nil
}

func appendMicros(dst []byte, micros uint64) []byte {
	return append(dst, byte(micros), byte(micros>>8), byte(micros>>16), 0)
}

// temporalFields reads the numbers between the separators of a date or time.
func temporalFields(text []byte) (fields [6]uint64, ok bool) {
	i := 0
	for _, c := range text {
		switch {
		case c >= '0' && c <= '9':
			fields[i] = 10*fields[i] + uint64(c-'0')
		case (c == '-' || c == ':' || c == ' ') && i < len(fields)-1:
			i++
		default:
			return fields, false
		}
	}
	return fields, i >= 2
}

// appendShortest appends value cut to the first of sizes that loses only zeros.
func appendShortest(dst, value []byte, sizes ...int) []byte {
	used := len(bytes.TrimRight(value, "\x00"))
	for _, size := range sizes {
		if used <= size {
			return appendText(dst, value[:size])
		}
	}
	return appendText(dst, value)
}
