package backend

import (
	"bytes"
	"container/list"
	"encoding/binary"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// What one connection keeps prepared. A server allows 16,382 statements in all, by default.
const (
	maxStatements     = 100
	maxStatementBytes = 1 << 20
)

// statementKey holds all that MySQL fixes when it prepares a statement.
type statementKey struct {
	settings identity
	text     string // the SQL, then the types of the parameters
}

type statement struct {
	key statementKey
	id  uint32
}

// statementCache remembers a connection's prepared statements, most recently used first.
type statementCache struct {
	byKey  map[statementKey]*list.Element
	recent list.List
	bytes  int
	text   []byte // of the key last looked up
}

func settingsFor(r Request, settings *Settings) identity {
	if bytes.IndexByte(r.SQL, '@') >= 0 { // The types of user variables are fixed too.
		return settings.identity
	}
	return settings.systemIdentity
}

func appendStatementKey(key []byte, r Request) []byte {
	key = append(key, r.SQL...)
	for _, param := range r.Params {
		key = param.AppendType(key)
	}
	return key
}

func (s *statementCache) find(r Request, settings *Settings) *statement {
	if cap(s.text) > maxStatementBytes {
		s.text = nil
	}
	s.text = appendStatementKey(s.text[:0], r)
	element := s.byKey[statementKey{settingsFor(r, settings), string(s.text)}]
	if element == nil {
		return nil
	}
	s.recent.MoveToFront(element)
	return element.Value.(*statement)
}

func (s *statementCache) add(added *statement) {
	if s.byKey == nil {
		s.byKey = map[statementKey]*list.Element{}
	}
	s.byKey[added.key] = s.recent.PushFront(added)
	s.bytes += len(added.key.text)
}

// prepared returns the id of r's statement, and prepares it if need be.
func (c *Conn) prepared(r Request) (uint32, error) {
	cache := &c.statements
	if known := cache.find(r, c.applied); known != nil {
		return known.id, nil
	}
	c.keepStatements(maxStatements - 1)
	var params, columns wire.Header
	id, err := c.prepare(r.SQL, &params, &columns)
	if wire.HasCode(err, mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED) {
		c.keepStatements(0)
		id, err = c.prepare(r.SQL, &params, &columns)
	}
	if err != nil {
		return 0, err
	}
	if params.Len() != len(r.Params) {
		c.closeStatement(id)
		return 0, mysql.NewDefaultError(mysql.ER_WRONG_ARGUMENTS, "mysqld_stmt_execute")
	}
	cache.add(&statement{key: statementKey{settingsFor(r, c.applied), string(cache.text)}, id: id})
	return id, nil
}

// keepStatements closes the least recently used statements beyond count.
func (c *Conn) keepStatements(count int) {
	cache := &c.statements
	for cache.recent.Len() > count || cache.bytes > maxStatementBytes {
		oldest := cache.recent.Remove(cache.recent.Back()).(*statement)
		delete(cache.byKey, oldest.key)
		cache.bytes -= len(oldest.key.text)
		c.closeStatement(oldest.id)
	}
}

// closeStatement queues COM_STMT_CLOSE, which has no reply.
func (c *Conn) closeStatement(id uint32) {
	c.stream.Queue(binary.LittleEndian.AppendUint32(c.stream.BeginCommand(mysql.COM_STMT_CLOSE), id))
}

// prepare takes a round trip, so only silent replies may be due.
func (c *Conn) prepare(sql []byte, params, columns *wire.Header) (uint32, error) {
	c.stream.Queue(append(c.stream.BeginCommand(mysql.COM_STMT_PREPARE), sql...))
	if err := c.readSilentReplies(); err != nil {
		return 0, err
	}
	return c.readPrepared(params, columns)
}

func (c *Conn) readPrepared(params, columns *wire.Header) (uint32, error) {
	packet, err := c.read()
	if err != nil {
		return 0, err
	}
	reply, err := wire.ParsePrepared(packet)
	if err != nil {
		c.lose(err)
	}
	if err := c.readHeader(params, reply.Params); err != nil {
		return 0, err
	}
	return reply.ID, c.readHeader(columns, reply.Columns)
}

// Describe prepares a statement without running it. No earlier reply may be unread.
func (c *Conn) Describe(sql []byte) ([]wire.Column, error) {
	if err := c.requireQuiet(); err != nil {
		return nil, err
	}
	c.applySettings()
	var params, columns wire.Header
	id, err := c.prepare(sql, &params, &columns)
	if err != nil {
		return nil, err
	}
	c.closeStatement(id)
	return columns.Columns(wire.Naming{Keyspace: c.target.keyspace}), c.Flush()
}
