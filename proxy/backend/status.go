package backend

import (
	"context"

	"github.com/switchyard-sql/switchyard/vschema"
)

// Condition is how a server did in its last health check.
type Condition string

// The conditions. ReadOnly is a fault only of a primary, and Lagging only of a replica.
const (
	Unchecked Condition = "unchecked"
	Up        Condition = "up"
	Down      Condition = "down"
	ReadOnly  Condition = "read-only"
	Lagging   Condition = "lagging"
)

// ServerStatus describes one server of a shard.
type ServerStatus struct {
	Address   string    `json:"address"`
	Role      string    `json:"role"`
	Condition Condition `json:"condition"`
	Error     string    `json:"error,omitempty"`
}

// Status describes a shard's servers, the primary first. For those not yet checked it waits until ctx ends.
func (p *Pools) Status(ctx context.Context, shard *vschema.Shard) (all []ServerStatus) {
	for role, addresses := range [][]string{vschema.Primary: {shard.Primary}, vschema.Replica: shard.Replicas, vschema.Rdonly: shard.Rdonly} {
		for _, address := range addresses {
			server := p.pool(Want{Shard: shard, Settings: noSettings}, address).server
			all = append(all, server.status(ctx, vschema.TabletType(role)))
		}
	}
	return all
}

func (s *server) status(ctx context.Context, role vschema.TabletType) ServerStatus {
	status := ServerStatus{Address: s.address, Role: role.String(), Condition: Up}
	lagging := role != vschema.Primary && !s.servesReplicaReads(ctx)
	h := s.health.Load()
	if h == nil {
		h = s.freshHealth(ctx)
	}
	switch {
	case h != nil && h.err != nil:
		status.Condition, status.Error = Down, h.err.Error()
	case h == nil || lagging && !h.lagKnown:
		status.Condition = Unchecked
	case lagging:
		status.Condition = Lagging
	case role == vschema.Primary && h.readOnly:
		status.Condition = ReadOnly
	}
	return status
}
