package txn

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/switchyard-sql/switchyard/vschema"
)

// preparedBranch is a branch that XA RECOVER lists.
type preparedBranch struct {
	xid
	// server is any shard on the branch's server.
	server *vschema.Shard
}

// census is the cluster's prepared branches, as far as its servers answered.
type census struct {
	topology topology
	prepared map[transactionID][]preparedBranch
	// foreign are other clusters' transactions. A topology that was made anew on the same
	// databases must not sweep away the decisions of the old one.
	foreign map[transactionID]bool
	// silent holds the error of each server that did not answer, by address.
	silent map[string]error
}

func (c *Coordinator) takeCensus(ctx context.Context, topology topology) census {
	type answer struct {
		branches []preparedBranch
		err      error
	}
	servers := topology.servers()
	answers := inParallel(servers, func(shards []*vschema.Shard) answer {
		branches, err := c.listPrepared(ctx, shards[0])
		return answer{branches, err}
	})
	result := census{
		topology: topology, prepared: map[transactionID][]preparedBranch{}, foreign: map[transactionID]bool{}, silent: map[string]error{},
	}
	for i, answer := range answers {
		if answer.err != nil {
			result.silent[servers[i][0].Primary] = answer.err
		}
		for _, b := range answer.branches {
			if b.cluster == c.cluster {
				result.prepared[b.transaction] = append(result.prepared[b.transaction], b)
			} else {
				result.foreign[b.transaction] = true
			}
		}
	}
	return result
}

func (c *Coordinator) listPrepared(ctx context.Context, server *vschema.Shard) ([]preparedBranch, error) {
	rows, err := c.query(ctx, server, "xa recover")
	if err != nil {
		return nil, fmt.Errorf("list the prepared transactions of %s: %w", server.Primary, err)
	}
	var branches []preparedBranch
	for _, row := range rows {
		if x, ok := parseXID(row[3]); ok && number(row[0]) == xidFormat {
			branches = append(branches, preparedBranch{x, server})
		}
	}
	return branches, nil
}

// finished reports whether the transaction is certainly prepared on none of the shards.
func (c census) finished(id transactionID, shards []tag) bool {
	return len(c.prepared[id]) == 0 && !c.foreign[id] && !slices.ContainsFunc(shards, func(t tag) bool {
		return c.topology[t] == nil || c.silent[c.topology[t].Primary] != nil
	})
}

// verdict is what the shards say of a prepared branch.
type verdict struct {
	outcome Outcome
	// decider is set while the outcome is Undecided, and err while it is Unknown.
	decider *vschema.Shard
	err     error
}

// judge asks each shard that may hold the decision. Only if all deny it is the branch rolled back.
func (c *Coordinator) judge(ctx context.Context, census census, b preparedBranch) verdict {
	result := verdict{outcome: RolledBack}
	for _, tag := range b.deciders {
		shard := census.topology[tag]
		if shard == nil {
			result = verdict{err: errors.New("a shard that may hold the decision has left the topology")}
			continue
		}
		outcome, err := Unknown, census.silent[shard.Primary]
		if err == nil {
			outcome, err = c.readDecision(ctx, shard, b.transaction)
		}
		switch outcome {
		case Committed, Undecided:
			return verdict{outcome: outcome, decider: shard}
		case Unknown:
			result = verdict{err: fmt.Errorf("shard %s may hold the decision: %w", shard, err)}
		}
	}
	return result
}

// Doubt is a branch that is prepared on a shard and not yet finished.
type Doubt struct {
	Transaction string    `json:"transaction"`
	Started     time.Time `json:"started"`
	Shard       string    `json:"shard"`
	Server      string    `json:"server"`
	// XID is as XA COMMIT and XA ROLLBACK take it.
	XID     string `json:"xid"`
	Outcome string `json:"outcome"`
	// Reason says why the outcome is unknown.
	Reason string `json:"reason,omitempty"`
}

// InDoubt lists the cluster's prepared branches, oldest first. The error names the servers that
// did not answer; the list still holds what the others said.
func (c *Coordinator) InDoubt(ctx context.Context) ([]Doubt, error) {
	census := c.takeCensus(ctx, c.topology())
	doubts := []Doubt{}
	for id, branches := range census.prepared {
		for _, b := range branches {
			verdict := c.judge(ctx, census, b)
			doubt := Doubt{
				Transaction: hex.EncodeToString(id[:]), Started: id.started().UTC(),
				Server: b.server.Primary, XID: b.literal(), Outcome: verdict.outcome.String(),
			}
			if shard := census.topology[b.shard]; shard != nil {
				doubt.Shard = shard.String()
			}
			if verdict.err != nil {
				doubt.Reason = verdict.err.Error()
			}
			doubts = append(doubts, doubt)
		}
	}
	slices.SortFunc(doubts, func(a, b Doubt) int { return strings.Compare(a.XID, b.XID) })
	return doubts, errors.Join(slices.Collect(maps.Values(census.silent))...)
}
