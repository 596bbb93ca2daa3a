package vschema

import (
	"bytes"
	"encoding/binary"
	"hash"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"vitess.io/vitess/go/mysql/collations/vindex/collate"
)

// looseHasher hashes the primary weights that Vitess's frozen Unicode table gives a string.
type looseHasher struct {
	pool sync.Pool
}

func newLooseHasher(newHash func() hash.Hash) *looseHasher {
	return &looseHasher{pool: sync.Pool{New: func() any { return collate.New(newHash()) }}}
}

func (l *looseHasher) hash(text []byte) []byte {
	hasher := l.pool.Get().(*collate.Hasher)
	defer l.pool.Put(hasher)
	return hasher.Hash(bytes.TrimRight(text, " "))
}

func (l *looseHasher) hashFolded(dst, text []byte, column *storage) (keyspaceID []byte, ok bool) {
	if !utf8.Valid(text) {
		return dst, false
	}
	if needsFolding(text, column) {
		text = fold(text)
	}
	return append(dst, l.hash(text)...), true
}

// misplacedByVitess reports whether folding changed the text's id. Vitess, which does not fold,
// would have put such a row elsewhere, so a search for it must ask all shards.
func (f *function) misplacedByVitess(keyspaceID, text []byte, column *storage) bool {
	return f.loose != nil && needsFolding(text, column) && !bytes.Equal(keyspaceID, f.loose.hash(text))
}

// foldedCollations follow a newer Unicode than the frozen table, and call some rare characters equal
// that it tells apart. Strings that are equal under any of them are equal under the first.
var foldedCollations = []string{"utf8mb4_0900_ai_ci", "utf8mb4_0900_as_ci", "utf8mb4_0900_as_cs"}

func needsFolding(text []byte, column *storage) bool {
	unusual := func(b byte) bool { return b < ' ' || b > '~' }
	return slices.ContainsFunc(text, unusual) && slices.Contains(foldedCollations, column.Collation)
}

var foldingCollation = collationNamed(foldedCollations[0])

// fold spells the text anew from MySQL's weights alone, so that equal strings become identical.
func fold(text []byte) []byte {
	weights := foldingCollation.WeightString(nil, text, 0)
	folded := make([]byte, 0, len(text))
	for len(weights) > 0 {
		weight := binary.BigEndian.Uint16(weights)
		weights = weights[2:]
		r := runeByWeight()[weight]
		if isImplicit(weight) && len(weights) > 0 {
			r = implicitRune(weight, binary.BigEndian.Uint16(weights))
			weights = weights[2:]
		}
		folded = utf8.AppendRune(folded, r)
	}
	return folded
}

// Ideographs and unassigned characters have no listed weight. Their code point is split over two.
func isImplicit(weight uint16) bool { return weight >= 0xFB00 && weight < 0xFC00 }

func implicitRune(high, low uint16) rune {
	const tangutWeight, firstTangut = 0xFB00, 0x17000
	if high == tangutWeight {
		return firstTangut + rune(low&0x7FFF)
	}
	return rune(high&0x3F)<<15 | rune(low&0x7FFF)
}

// runeByWeight holds a plain character of each listed weight: the lowest of those with the fewest accents.
var runeByWeight = sync.OnceValue(func() *[1 << 16]rune {
	const lastListed = 0x1FFFF
	accents := collationNamed(foldedCollations[1])
	size := func(r rune) int { return len(accents.WeightString(nil, []byte(string(r)), 0)) }
	var table [1 << 16]rune
	var text, weights []byte
	for r := rune(1); r <= lastListed; r++ {
		text = utf8.AppendRune(text[:0], r)
		if weights = foldingCollation.WeightString(weights[:0], text, 0); len(weights) != 2 {
			continue
		}
		if best := &table[binary.BigEndian.Uint16(weights)]; *best == 0 || size(r) < size(*best) {
			*best = r
		}
	}
	return &table
})

type littleEndianXXHash struct {
	*xxhash.Digest
}

func newLittleEndianXXHash() hash.Hash { return littleEndianXXHash{xxhash.New()} }

func (h littleEndianXXHash) Sum(dst []byte) []byte {
	return binary.LittleEndian.AppendUint64(dst, h.Sum64())
}
