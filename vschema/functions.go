package vschema

import (
	"crypto/des"
	"crypto/md5"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// function computes keyspace ids. Its results are a stored format, pinned by test vectors.
type function struct {
	cost  int
	input input
	// number serves the integer inputs and digest the others.
	number func(uint64) uint64
	digest func(dst, input []byte) []byte
	loose  *looseHasher
}

// input is what a function sees of a stored value.
type input uint8

const (
	unsignedInteger input = iota
	signedInteger
	rawBytes
	looseWeights
	collationWeights
)

const collationVindex = "collation_xxhash"

var functions = map[string]*function{
	"hash":                 {cost: 1, input: signedInteger, number: desBlock},
	"numeric":              {cost: 0, input: unsignedInteger, number: func(n uint64) uint64 { return n }},
	"reverse_bits":         {cost: 1, input: unsignedInteger, number: bits.Reverse64},
	"binary":               {cost: 0, input: rawBytes, digest: func(dst, input []byte) []byte { return append(dst, input...) }},
	"binary_md5":           {cost: 1, input: rawBytes, digest: appendMD5},
	"xxhash":               {cost: 1, input: rawBytes, digest: appendXXHash},
	"unicode_loose_md5":    {cost: 1, input: looseWeights, loose: newLooseHasher(md5.New)},
	"unicode_loose_xxhash": {cost: 1, input: looseWeights, loose: newLooseHasher(newLittleEndianXXHash)},
	collationVindex:        {cost: 1, input: collationWeights, digest: appendXXHash},
}

// apply maps a stored value's text, which is empty for NULL.
func (f *function) apply(dst, text []byte, column *storage) (keyspaceID []byte, ok bool) {
	switch f.input {
	case rawBytes:
		return f.digest(dst, text), true
	case looseWeights:
		return f.loose.hashFolded(dst, text, column)
	case collationWeights:
		weights, ok := column.weights(text)
		return f.digest(dst, weights), ok
	}
	n, ok := parseInteger(text)
	if len(text) > 0 && !ok || n.negative && (f.input != signedInteger || column.Class != ClassInt) {
		return dst, false
	}
	return binary.BigEndian.AppendUint64(dst, f.number(n.bits())), true
}

// exactCollations call two strings equal only if they are, trailing spaces aside.
var exactCollations = []string{"utf8mb4_0900_bin", "utf8mb4_bin", "utf8mb3_bin", "utf8_bin", "latin1_bin", "ascii_bin"}

// soundFor reports whether the function gives equal values of the column one keyspace id.
func (f *function) soundFor(column *storage) bool {
	integers := f.number != nil
	switch column.Class {
	case ClassInt, ClassYear, ClassBinary:
		return true
	case ClassDecimal:
		return !integers || column.Scale == 0
	case ClassDate, ClassDatetime:
		return !integers
	case ClassEnum:
		return !integers && column.collation != nil
	case ClassText:
		return column.collation != nil && f.soundForText(column.Collation)
	}
	return false
}

func (f *function) soundForText(collation string) bool {
	switch f.input {
	case rawBytes:
		return collation == "utf8mb4_0900_bin"
	case looseWeights:
		return collation == "ascii_general_ci" || slices.Contains(exactCollations, collation) ||
			slices.Contains(foldedCollations, collation)
	}
	// The integer functions place nothing but digits, and no collation confuses those.
	return true
}

// zeroKeyDES cannot fail, since the key has the right size.
var zeroKeyDES, _ = des.NewCipher(make([]byte, des.BlockSize))

// desBuffers avoids an allocation: a block on the stack would escape through the cipher's interface.
var desBuffers = sync.Pool{New: func() any { return new([des.BlockSize]byte) }}

func desBlock(n uint64) uint64 {
	block := desBuffers.Get().(*[des.BlockSize]byte)
	defer desBuffers.Put(block)
	binary.BigEndian.PutUint64(block[:], n)
	zeroKeyDES.Encrypt(block[:], block[:])
	return binary.BigEndian.Uint64(block[:])
}

func appendMD5(dst, input []byte) []byte {
	sum := md5.Sum(input)
	return append(dst, sum[:]...)
}

func appendXXHash(dst, input []byte) []byte {
	return binary.LittleEndian.AppendUint64(dst, xxhash.Sum64(input))
}
