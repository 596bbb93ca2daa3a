package vschema

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
)

// KeyRange is the keyspace ids from Start up to, but not including, End. An empty side is open.
type KeyRange struct {
	Start, End []byte
}

// ParseKeyRange reads a shard name such as "-80", "40-80" or "-". "0" is the whole range.
func ParseKeyRange(name string) (KeyRange, error) {
	if name == "0" {
		return KeyRange{}, nil
	}
	from, to, found := strings.Cut(name, "-")
	start, startErr := hex.DecodeString(from)
	end, endErr := hex.DecodeString(to)
	if !found || startErr != nil || endErr != nil {
		return KeyRange{}, fmt.Errorf("invalid shard name %q: want start-end in hex bytes, such as -80, 40-80 or -", name)
	}
	if len(end) > 0 && compareIDs(start, end) >= 0 {
		return KeyRange{}, fmt.Errorf("invalid shard name %q: the start must be below the end", name)
	}
	return KeyRange{Start: start, End: end}, nil
}

// Contains reports whether the keyspace id lies in the range.
func (r KeyRange) Contains(keyspaceID []byte) bool {
	return compareIDs(r.Start, keyspaceID) <= 0 && (len(r.End) == 0 || compareIDs(keyspaceID, r.End) < 0)
}

// Equal reports whether both ranges hold the same ids.
func (r KeyRange) Equal(other KeyRange) bool {
	return compareIDs(r.Start, other.Start) == 0 && compareIDs(r.End, other.End) == 0
}

func (r KeyRange) String() string {
	return hex.EncodeToString(r.Start) + "-" + hex.EncodeToString(r.End)
}

// compareIDs orders keyspace ids bytewise, ignoring trailing zero bytes.
func compareIDs(a, b []byte) int {
	return bytes.Compare(bytes.TrimRight(a, "\x00"), bytes.TrimRight(b, "\x00"))
}
