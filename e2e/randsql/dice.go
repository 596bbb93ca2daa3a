// Package randsql makes up SQL whose answer is determined, whatever plan a
// server chooses, so that a proxy can be compared with plain MySQL.
//
// A case is a pure function of a tree of choices, in which 0 is always the
// simplest. Shrinking edits that tree and generates again, so a shrunk case is
// as valid, and as determined, as the one it came from.
package randsql

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
)

// choices records the decisions behind one part of a case.
type choices struct {
	picks []int
	parts map[string]*choices
}

// dice makes decisions: recorded ones first, then random ones, or zeros if it has no source.
type dice struct {
	recorded *choices
	used     int
	random   *rand.Rand
}

// part gives a clause its own decisions, so that dropping one clause leaves the others as they were.
func (d *dice) part(name string) *dice {
	if d.recorded.parts == nil {
		d.recorded.parts = map[string]*choices{}
	}
	if d.recorded.parts[name] == nil {
		d.recorded.parts[name] = &choices{}
	}
	return &dice{recorded: d.recorded.parts[name], random: d.random}
}

func (d *dice) nth(name string, index int) *dice { return d.part(name + strconv.Itoa(index)) }

func (d *dice) decide(n int, draw func() int) int {
	if d.used == len(d.recorded.picks) {
		pick := 0
		if d.random != nil {
			pick = draw()
		}
		d.recorded.picks = append(d.recorded.picks, pick)
	}
	d.used++
	return d.recorded.picks[d.used-1] % n
}

func (d *dice) below(n int) int { return d.decide(n, func() int { return d.random.IntN(n) }) }

// weighted returns the index of one of the weights.
func (d *dice) weighted(weights ...int) int {
	return d.decide(len(weights), func() int {
		total := 0
		for _, weight := range weights {
			total += weight
		}
		index := 0
		for roll := d.random.IntN(total); roll >= weights[index]; index++ {
			roll -= weights[index]
		}
		return index
	})
}

func (d *dice) chance(percent int) bool { return d.weighted(100-percent, percent) == 1 }

func oneOf[T any](d *dice, options ...T) T { return options[d.below(len(options))] }

func (c *choices) clone() *choices {
	copied := &choices{picks: slices.Clone(c.picks), parts: map[string]*choices{}}
	for name, part := range c.parts {
		copied.parts[name] = part.clone()
	}
	return copied
}

// simplify tries simpler versions of c and its parts in place, and keeps each that is accepted.
func (c *choices) simplify(accept func() bool) {
	try := func(simpler *choices) bool {
		before := *c
		*c = *simpler
		if accept() {
			return true
		}
		*c = before
		return false
	}
	if try(&choices{}) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(c.parts)) {
		if try(c.parts[name].clone()) {
			break
		}
	}
	for i := range c.picks {
		for _, pick := range []int{0, c.picks[i] - 1} {
			if simpler := c.clone(); 0 <= pick && pick < c.picks[i] {
				simpler.picks[i] = pick
				try(simpler)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.parts)) {
		c.parts[name].simplify(accept)
	}
}
