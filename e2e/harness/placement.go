package harness

import (
	"crypto/des"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
	"vitess.io/vitess/go/mysql/collations/vindex/collate"
)

// The vindexes are written again here so that the proxy is not its own judge.

// ShardOf is the shard on which the `hash` vindex puts a key.
func (k *Keyspace) ShardOf(key int64) Shard {
	cipher, _ := des.NewCipher(make([]byte, des.BlockSize)) // the key has the right length
	id := binary.BigEndian.AppendUint64(nil, uint64(key))
	cipher.Encrypt(id, id)
	return k.shardAt(id[0])
}

// ShardBy is the shard on which hash, xxhash or unicode_loose_xxhash puts a stored value.
func (k *Keyspace) ShardBy(t testing.TB, vindex, value string) Shard {
	t.Helper()
	switch vindex {
	case "xxhash":
		return k.shardAt(byte(xxhash.Sum64String(value)))
	case "unicode_loose_xxhash":
		// The id is little-endian, and Hash gives it big-endian.
		return k.shardAt(collate.New(xxhash.New()).Hash([]byte(strings.TrimRight(value, " ")))[7])
	}
	key, err := strconv.ParseInt(value, 10, 64)
	Check(t, err)
	return k.ShardOf(key)
}

func (k *Keyspace) shardAt(firstByte byte) Shard {
	index := len(k.Shards) - 1
	for int(firstByte) < index*256/len(k.Shards) {
		index--
	}
	return k.Shards[index]
}

// CheckPlacement checks that each row of a table spread by `hash` lies on the shard that its key names.
func (k *Keyspace) CheckPlacement(t testing.TB, table, column string) {
	t.Helper()
	k.CheckPlacementBy(t, "hash", table, column)
}

// CheckPlacementBy is CheckPlacement for any vindex that ShardBy knows.
func (k *Keyspace) CheckPlacementBy(t testing.TB, vindex, table, column string) {
	t.Helper()
	for _, shard := range k.Shards {
		conn := shard.Connect(t)
		for _, key := range conn.Must(t, fmt.Sprintf("select distinct %s from %s", column, table)).Column(0) {
			if home := k.ShardBy(t, vindex, key); home != shard {
				t.Errorf("%s.%s = %s lies on %s, but belongs on %s", table, column, key, shard.Name, home.Name)
			}
		}
		_ = conn.Close()
	}
}
