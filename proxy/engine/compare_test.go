package engine

import (
	"cmp"
	"strings"
	"testing"
)

func TestDecimalsCompareByValue(t *testing.T) {
	// Each group is equal within itself, and less than the next.
	groups := []string{"-100", "-20.5 -20.50", "-3", "-0.01", "0 -0.00 0.0 000", "0.001", "1.00 1 001", "1.5", "9.99", "10", "18446744073709551615"}
	for i, lower := range groups {
		for k, upper := range groups {
			for x := range strings.FieldsSeq(lower) {
				for y := range strings.FieldsSeq(upper) {
					if got := compareDecimals([]byte(x), []byte(y)); cmp.Compare(got, 0) != cmp.Compare(i, k) {
						t.Errorf("%s against %s: got %d", x, y, got)
					}
				}
			}
		}
	}
}

func TestTrailingSpacesDoNotCountWhenPadded(t *testing.T) {
	for _, c := range []struct {
		x, y, space string
		want        int
	}{
		{"\x00a", "\x00a\x00 ", "\x00 ", 0},
		{"\x00a", "\x00a\x00\t", "\x00 ", 1},
		{"\x00a", "\x00a\x00 \x00b", "\x00 ", -1},
		{"a", "a ", "", -1},
	} {
		if got := comparePadded([]byte(c.x), []byte(c.y), []byte(c.space)); cmp.Compare(got, 0) != c.want {
			t.Errorf("%q against %q: got %d, want %d", c.x, c.y, got, c.want)
		}
	}
}
