package vschema

import (
	"bytes"
	"math"
	"math/big"
	"regexp"
	"strconv"
)

// integer is any value of a signed or unsigned BIGINT.
type integer struct {
	negative  bool
	magnitude uint64
}

// bits returns the two's complement.
func (n integer) bits() uint64 {
	if n.negative {
		return -n.magnitude
	}
	return n.magnitude
}

// parseInteger reads digits after an optional minus sign, without allocating.
func parseInteger(text []byte) (n integer, ok bool) {
	digits, negative := bytes.CutPrefix(text, []byte{'-'})
	for _, c := range digits {
		digit := uint64(c - '0')
		if digit > 9 || n.magnitude > (math.MaxUint64-digit)/10 {
			return integer{}, false
		}
		n.magnitude = n.magnitude*10 + digit
	}
	n.negative = negative
	return n, len(digits) > 0
}

// holdsAsWritten is the common case: an integer in range, spelt as MySQL prints it.
func (s *storage) holdsAsWritten(v Value) bool {
	if s.Class != ClassInt || v.Kind != Int && v.Kind != String {
		return false
	}
	n, ok := parseInteger(v.Bytes)
	switch {
	case !ok:
		return false
	case n.negative:
		return v.Bytes[1] != '0' && !s.Unsigned && n.magnitude-1 <= s.highestInt()
	}
	return (v.Bytes[0] != '0' || len(v.Bytes) == 1) && n.magnitude <= s.highestInt()
}

func (s *storage) highestInt() uint64 {
	if s.Unsigned {
		return math.MaxUint64 >> (64 - s.intBits)
	}
	return math.MaxUint64 >> (65 - s.intBits)
}

// exactInDouble bounds the integers that keep their identity when MySQL compares them as doubles.
var exactInDouble = big.NewInt(1e15)

func (s *storage) matchedNumber(v Value) (text []byte, ok bool) {
	if s.holdsAsWritten(v) {
		return v.Bytes, true
	}
	number, ok := exactNumber(v)
	if !ok {
		return nil, false
	}
	units := number.Mul(number, s.unitsPerOne())
	if !units.IsInt() || v.Kind != Int && v.Kind != Decimal && units.Num().CmpAbs(exactInDouble) >= 0 {
		return nil, false
	}
	return s.formatUnits(units.Num()), true
}

func (s *storage) storedNumber(v Value) (text []byte, ok bool) {
	if s.holdsAsWritten(v) {
		return v.Bytes, true
	}
	if v.Kind == Float {
		// A double is rounded in its binary form, so only one that needs no rounding is certain.
		if _, ok := s.matchedNumber(v); !ok {
			return nil, false
		}
	}
	number, ok := exactNumber(v)
	if !ok {
		return nil, false
	}
	// FloatString rounds halves away from zero, as MySQL does.
	units, _ := new(big.Int).SetString(number.Mul(number, s.unitsPerOne()).FloatString(0), 10)
	return s.formatUnits(s.clamp(units)), true
}

// unitsPerOne is 100 for a column with two digits after the point.
func (s *storage) unitsPerOne() *big.Rat { return new(big.Rat).SetInt(powerOfTen(s.Scale)) }

func (s *storage) formatUnits(units *big.Int) []byte {
	return []byte(new(big.Rat).SetFrac(units, powerOfTen(s.Scale)).FloatString(s.Scale))
}

func powerOfTen(n int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

func (s *storage) clamp(units *big.Int) *big.Int {
	lowest, highest := new(big.Int), new(big.Int)
	if s.Class == ClassInt {
		lowest.Not(highest.SetUint64(s.highestInt()))
	} else {
		lowest.Neg(highest.Sub(powerOfTen(s.length), big.NewInt(1)))
	}
	if s.Unsigned {
		lowest.SetInt64(0)
	}
	switch {
	case units.Cmp(lowest) < 0:
		return lowest
	case units.Cmp(highest) > 0:
		return highest
	}
	return units
}

// numberText admits no more digits than MySQL's own arithmetic keeps.
var numberText = regexp.MustCompile(`^ *([+-]?(?:\d{1,65}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][+-]?\d{1,2})?) *$`)

func exactNumber(v Value) (number *big.Rat, ok bool) {
	if v.Kind == Hex {
		n := new(big.Int).SetBytes(v.Bytes)
		return new(big.Rat).SetInt(n), len(v.Bytes) > 0 && len(v.Bytes) <= 8 && n.IsInt64()
	}
	match := numberText.FindSubmatch(v.Bytes)
	if match == nil {
		return nil, false
	}
	return new(big.Rat).SetString(string(match[1]))
}

var printedDecimal = regexp.MustCompile(`^(?:-?[1-9]\d{0,30}|0)\.\d{1,30}$`)

// numberAsText returns what a string column stores for a number.
func numberAsText(v Value) (text []byte, ok bool) {
	if v.Kind != Int {
		return v.Bytes, v.Kind == Decimal && printedDecimal.Match(v.Bytes)
	}
	n, ok := parseInteger(v.Bytes)
	if n.negative && n.magnitude > 0 {
		text = append(text, '-')
	}
	return strconv.AppendUint(text, n.magnitude, 10), ok
}
