package txn

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	// xidFormat is "SY" and the version of the layout below.
	xidFormat = 0x53590001
	tagSize   = 8
	// maxDeciders is how many tags fit in a branch qualifier's 64 bytes beside the branch's own.
	maxDeciders = 7
)

// tag is a name shortened to fit in an xid.
type tag uint64

func tagOf(name string) tag { return tag(xxhash.Sum64String(name)) }

// shardTag leaves out the server, so that it survives a change of primary.
func shardTag(shard *vschema.Shard) tag {
	return tagOf(shard.Keyspace + "\x00" + shard.Name + "\x00" + shard.Database)
}

func appendTags(dst []byte, tags ...tag) []byte {
	for _, t := range tags {
		dst = binary.BigEndian.AppendUint64(dst, uint64(t))
	}
	return dst
}

func parseTags(data []byte) []tag {
	var tags []tag
	for ; len(data) >= tagSize; data = data[tagSize:] {
		tags = append(tags, tag(binary.BigEndian.Uint64(data)))
	}
	return tags
}

// transactionID is a start time followed by random bytes, so younger ones sort later.
type transactionID [16]byte

func newTransactionID() (id transactionID) {
	binary.BigEndian.PutUint64(id[:8], uint64(time.Now().UnixNano()))
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	return id
}

func (id transactionID) started() time.Time {
	return time.Unix(0, int64(binary.BigEndian.Uint64(id[:8])))
}

func (id transactionID) literal() string { return fmt.Sprintf("x'%x'", id[:]) }

// xid names one XA branch, and says all that recovery needs to know of it.
type xid struct {
	cluster     tag
	transaction transactionID
	shard       tag
	// deciders are the shards that may hold the decision row. An xid is fixed before anyone
	// knows which branches will write, so it lists those that joined earlier.
	deciders []tag
}

// literal is the xid as XA statements take it.
func (x xid) literal() string {
	return fmt.Sprintf("x'%016x%x',x'%016x%x',%d",
		uint64(x.cluster), x.transaction[:], uint64(x.shard), appendTags(nil, x.deciders...), xidFormat)
}

// parseXID reads the data column of XA RECOVER.
func parseXID(data []byte) (x xid, ok bool) {
	const globalSize = tagSize + len(transactionID{})
	if len(data) < globalSize+2*tagSize {
		return xid{}, false
	}
	tags := parseTags(data[globalSize:])
	return xid{
		cluster:     tag(binary.BigEndian.Uint64(data)),
		transaction: transactionID(data[tagSize:globalSize]),
		shard:       tags[0],
		deciders:    tags[1:],
	}, true
}
