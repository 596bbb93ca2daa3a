package ddl

import (
	"context"

	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// defineTemporary runs a statement on the connection that holds the session's temporary tables, and
// records the table as it then is, under nameAfter. If that is empty, the statement drops it.
func (r *request) defineTemporary(ctx context.Context, table *vschema.Table, sql, nameAfter string) (wire.OK, error) {
	s, shard := r.session, r.tableShards(table)[0]
	if err := s.Txn.PinTemporary(ctx, shard, s.Settings()); err != nil {
		return wire.OK{}, err
	}
	defer func() {
		if len(s.Temporary) == 0 {
			s.Txn.UnpinTemporary()
		}
	}()
	answer := r.send(ctx, []*vschema.Shard{shard}, everywhere(sql))[0]
	if answer.err != nil {
		return wire.OK{}, answer.err
	}
	delete(s.Temporary, routing.NameOf(table))
	if nameAfter == "" {
		return answer.ok, nil
	}

	conn, err := s.Conn(ctx, shard, txn.NoTable)
	if err != nil {
		return wire.OK{}, err
	}
	defer s.Release(conn)
	definition, err := r.describe(conn, nameAfter)
	if err != nil {
		return wire.OK{}, err
	}
	table = table.Keyspace.PinnedTo(shard, nameAfter).WithSchema(definition)
	if s.Temporary == nil {
		s.Temporary = map[routing.Name]*vschema.Table{}
	}
	s.Temporary[routing.NameOf(table)] = table
	return answer.ok, nil
}
