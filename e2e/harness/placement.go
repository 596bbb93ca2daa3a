package harness

import (
	"crypto/des"
	"encoding/binary"
	"fmt"
	"strconv"
	"testing"
)

// ShardOf is the shard on which the `hash` vindex puts a key. It shares no code with the proxy, so it can judge it.
func (k *Keyspace) ShardOf(key int64) Shard {
	cipher, _ := des.NewCipher(make([]byte, des.BlockSize)) // the key has the right length
	id := binary.BigEndian.AppendUint64(nil, uint64(key))
	cipher.Encrypt(id, id)
	index := len(k.Shards) - 1
	for int(id[0]) < index*256/len(k.Shards) {
		index--
	}
	return k.Shards[index]
}

// CheckPlacement checks that each row of a table spread by `hash` lies on the shard that its key names.
func (k *Keyspace) CheckPlacement(t testing.TB, table, column string) {
	t.Helper()
	for _, shard := range k.Shards {
		conn := shard.Connect(t)
		for _, cell := range conn.Must(t, fmt.Sprintf("select distinct %s from %s", column, table)).Column(0) {
			key, err := strconv.ParseInt(cell, 10, 64)
			Check(t, err)
			if home := k.ShardOf(key); home.Name != shard.Name {
				t.Errorf("%s.%s = %d lies on %s, but belongs on %s", table, column, key, shard.Name, home.Name)
			}
		}
		_ = conn.Close()
	}
}
