package session

import "sync"

// setCache remembers the outcome of constant SET statements, which drivers send on every connection
// or around every transaction.
type setCache struct {
	mu     sync.RWMutex
	values map[setKey][]value
}

type setKey struct {
	sql    string
	before string // Some outcomes, such as that of optimizer_switch, depend on the earlier values.
}

const (
	maxCachedSets    = 1024
	maxCachedSetSize = 4096
)

func (c *setCache) find(key setKey) []value {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.values[key]
}

func (c *setCache) add(key setKey, values []value) {
	if len(key.sql) > maxCachedSetSize {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.values == nil || len(c.values) >= maxCachedSets {
		c.values = map[setKey][]value{}
	}
	c.values[key] = values
}
