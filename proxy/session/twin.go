package session

import (
	"context"
	"maps"
)

// Twin starts a session in which a read means what it now means in the client's. Its results are shown
// to nobody, so it may read everywhere; and the shards let it write nothing, not even through a function.
func (env *Environment) Twin(client *Session) *Session {
	s := &Session{
		Identity: client.Identity, Keyspace: client.Keyspace, Tablet: client.Tablet, Mode: client.Mode, Charset: client.Charset,
		LastInsertID: client.LastInsertID, FoundRows: client.FoundRows,
		env: env, login: client.login, grants: &Grants{Elsewhere: ReadOnly}, defaults: client.defaults,
		settings: client.settings.With("transaction_read_only", "1"), own: maps.Clone(client.own), rowCount: client.rowCount,
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.Txn = env.Coordinator.NewClient(s)
	return s
}
