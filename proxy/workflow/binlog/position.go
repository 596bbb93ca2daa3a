// Package binlog turns a shard's binary log into the committed row changes of some of its tables.
package binlog

import (
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Position is a set of a server's transactions. The zero Position is empty.
type Position struct{ set mysql.MysqlGTIDSet }

// ParsePosition reads a GTID set.
func ParsePosition(text string) (Position, error) {
	set, err := mysql.ParseMysqlGTIDSet(text)
	if err != nil {
		return Position{}, fmt.Errorf("read the GTID set %q: %w", text, err)
	}
	return Position{*set.(*mysql.MysqlGTIDSet)}, nil
}

// Contains reports whether p has every transaction of other.
func (p Position) Contains(other Position) bool { return p.set.Contain(&other.set) }

// Clone returns a Position that Add does not change along with p.
func (p Position) Clone() Position { return Position{*p.set.Clone().(*mysql.MysqlGTIDSet)} }

// Add puts other's transactions into p.
func (p *Position) Add(other Position) {
	if p.set == nil {
		p.set = mysql.NewMysqlGTIDSet()
	}
	for server, tags := range other.set {
		if p.set[server] == nil {
			p.set[server] = map[mysql.Tag]mysql.IntervalSlice{}
		}
		for tag, intervals := range tags {
			p.set[server][tag] = append(p.set[server][tag], intervals...).Normalize()
		}
	}
}

func (p Position) String() string { return p.set.String() }

// MarshalText implements encoding.TextMarshaler.
func (p Position) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Position) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePosition(string(text))
	return err
}

// Cut is a position on each of several shards, by shard name.
type Cut map[string]Position

// Contains reports whether c has every transaction of other.
func (c Cut) Contains(other Cut) bool {
	for shard, position := range other {
		if own, known := c[shard]; !known || !own.Contains(position) {
			return false
		}
	}
	return true
}
