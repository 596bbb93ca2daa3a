package engine

import (
	"fmt"
	"slices"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// stream is one shard's reply. It gives its connection back as soon as it has been read.
type stream struct {
	x      *execution
	shard  *vschema.Shard
	names  backend.Renames
	conn   *backend.Conn
	result *backend.Result
	header []wire.Column
	// finish is set for the reply of a finishing connection.
	finish *plan.Finish
	// retyped says that the shard's own plan gave a column another type than the first shard's, as INT for BIGINT.
	retyped bool
	// aside holds the rest of the rows, once their connection was needed for another query.
	aside *spool
	// current is the last row given out, which may still be in use when the rest are set aside.
	current wire.Row
	actual  *measure
}

func (x *execution) newStream(shard *vschema.Shard, conn *backend.Conn) *stream {
	x.streams = slices.Grow(x.streams, 1)[:len(x.streams)+1]
	last := &x.streams[len(x.streams)-1]
	if *last == nil {
		*last = new(stream)
	}
	**last = stream{x: x, shard: shard, conn: conn}
	return *last
}

// releaseStreams stops whatever the shards are still sending.
func (x *execution) releaseStreams() {
	for _, s := range x.streams {
		s.release()
		*s = stream{}
	}
	x.streams = x.streams[:0]
}

func (s *stream) release() {
	switch conn := s.conn; {
	case conn == nil:
	case s.finish != nil:
		s.x.releaseFinisher(conn, s.finish)
	default:
		s.x.release(conn)
	}
	s.conn, s.result = nil, nil
}

// scatter sends a route's query to all the given shards, and then waits for each to start its reply.
func (x *execution) scatter(route *plan.Route, calls []call, access txn.Access) ([]*stream, error) {
	first := len(x.streams)
	for i := range calls {
		conn, err := x.connFor(route, &calls[i], access)
		if err != nil {
			return nil, err
		}
		s := x.newStream(calls[i].shard, conn)
		s.names = route.Renames
		if err := s.send(route, x.requestFor(route, &calls[i])); err != nil {
			return nil, err
		}
	}
	streams := x.streams[first:len(x.streams):len(x.streams)]
	for _, s := range streams {
		if err := s.start(); err != nil {
			return nil, err
		}
		// Half-way through an ALTER, the shards' rows must not be mixed.
		if s != streams[0] && !s.result.SameNames(streams[0].result) {
			return nil, fmt.Errorf("shards %s and %s have different columns; run the unfinished DDL again", streams[0].shard, s.shard)
		}
		s.retyped = !s.result.SameTypes(streams[0].result)
	}
	return streams, nil
}

func (s *stream) send(node plan.Node, request backend.Request) error {
	s.actual = s.x.trace.sent(node, s.shard, request.SQL)
	if node == s.x.plan.Root {
		s.x.beforeEffects(s.conn)
	}
	if err := s.conn.Send(request); err != nil {
		return s.blame(err)
	}
	return s.blame(s.conn.Flush())
}

func (s *stream) start() (err error) {
	if s.result == nil && s.conn != nil {
		s.result, err = s.conn.Receive()
	}
	return s.blame(err)
}

// blame has an error, if there is one, counted against the stream's shard.
func (s *stream) blame(err error) error {
	if err != nil {
		s.x.session.Tally.Blame(s.shard)
	}
	return err
}

func (s *stream) columns() []wire.Column {
	if s.header == nil && s.result != nil {
		s.header = s.result.Columns()
		for i := range s.header {
			if written := s.names[s.header[i].OrgTable]; written != "" {
				s.header[i].OrgTable = written
			}
		}
		if s.finish != nil {
			nameOrigins(s.header, s.finish.Origins)
		}
	}
	return s.header
}

func (s *stream) next() (row wire.Row, err error) {
	switch {
	case s.aside != nil:
		row, err = s.aside.next()
	case s.conn != nil:
		if row, err = s.result.Next(); row == nil && err == nil {
			s.columns()
			s.release()
		}
	}
	s.current = row
	s.actual.count(row)
	return row, s.blame(err)
}

// setAside reads the rest of the rows into a spool, which frees the connection.
func (s *stream) setAside() error {
	if err := s.start(); err != nil {
		return err
	}
	s.columns()
	copy(s.current, s.current.Clone())
	s.result.ForgetRow()
	s.aside = s.x.newSpool()
	_, err := s.result.CopyRows(s.aside)
	s.release()
	return err
}
