package ddl

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// outcome is one shard's answer.
type outcome struct {
	shard *vschema.Shard
	ok    wire.OK
	rows  wire.Table
	err   error
	// conflicts says that an error such as "already exists" is not left by an earlier run of the statement.
	conflicts bool
}

// script gives each shard its statement.
type script func(*vschema.Shard) string

func everywhere(sql string) script { return func(*vschema.Shard) string { return sql } }

// send runs the script on all the shards at once.
func (r *request) send(ctx context.Context, shards []*vschema.Shard, sql script) []outcome {
	outcomes, conns := make([]outcome, len(shards)), make([]*backend.Conn, len(shards))
	settings := r.settings()
	for i, shard := range shards {
		outcomes[i].shard = shard
		if conns[i], outcomes[i].err = r.session.Conn(ctx, shard, txn.NoTable); outcomes[i].err == nil {
			defer r.session.Release(conns[i])
			conns[i].Use(settings)
			outcomes[i].err = start(ctx, conns[i], sql(shard))
		}
	}
	for i, conn := range conns {
		if outcomes[i].err == nil {
			outcomes[i].err = outcomes[i].receive(conn)
		}
	}
	return outcomes
}

// settings stop the clock, so that a new column with DEFAULT NOW() gets one value on all shards.
func (r *request) settings() *backend.Settings {
	if r.session.Variable("timestamp") != "" {
		return r.session.Settings()
	}
	return r.session.Settings().With("timestamp", fmt.Sprintf("%d.%06d", r.started.Unix(), r.started.Nanosecond()/1000))
}

func start(ctx context.Context, conn *backend.Conn, sql string) error {
	if err := conn.Writable(ctx); err != nil {
		return err
	}
	return errors.Join(conn.Send(backend.Request{SQL: []byte(sql)}), conn.Flush())
}

func (o *outcome) receive(conn *backend.Conn) error {
	result, err := conn.Receive()
	if err != nil {
		return err
	}
	if err := result.CopyHeader(&o.rows, nil); err != nil {
		return err
	}
	_, err = result.CopyRows(&o.rows)
	o.ok = result.OK()
	return err
}

// incidentals differ between equal tables: the id counter, and the character set before a collation,
// which MySQL prints once a table has been made from another's definition.
var incidentals = regexp.MustCompile(` AUTO_INCREMENT=\d+| CHARACTER SET \w+( COLLATE )`)

// definitions returns each shard's CREATE TABLE without incidentals, or "" where it has no such table.
func (r *request) definitions(ctx context.Context, shards []*vschema.Shard, table *vschema.Table) ([]string, error) {
	definitions := make([]string, len(shards))
	for i, answer := range r.send(ctx, shards, everywhere("SHOW CREATE TABLE "+quoted(table))) {
		switch {
		case answer.err == nil:
			definitions[i] = incidentals.ReplaceAllString(string(answer.rows.Rows[0][1]), "$1")
		case codeOf(answer.err) != mysql.ER_NO_SUCH_TABLE:
			return nil, answer.err
		}
	}
	return definitions, nil
}

// rollout is the order in which shards get a statement: one wave, and the rest if that went well.
type rollout struct {
	first, rest []*vschema.Shard
	// resumes is the table whose definition on the first wave's shards lags behind that on the others.
	resumes *vschema.Table
}

func canaryFirst(shards []*vschema.Shard) rollout {
	return rollout{first: shards[:1], rest: shards[1:]}
}

// planRollout compares the table's definitions. Statements reach the first shard first, so shards
// that differ from it are where an earlier run stopped.
func (r *request) planRollout(ctx context.Context, table *vschema.Table) (rollout, error) {
	shards := r.tableShards(table)
	if len(shards) == 1 {
		return canaryFirst(shards), nil
	}
	definitions, err := r.lookUp(ctx, shards, table)
	if err != nil {
		return rollout{}, err
	}
	plan := rollout{resumes: table}
	for i, shard := range shards {
		if definitions[i] == definitions[0] {
			plan.rest = append(plan.rest, shard)
		} else {
			plan.first = append(plan.first, shard)
		}
	}
	if len(plan.first) == 0 {
		return canaryFirst(shards), nil
	}
	return plan, nil
}

// roll runs a script that changes definitions. If it brings lagging shards level with the others,
// those had it already; running it there again might add an index twice.
func (r *request) roll(ctx context.Context, plan rollout, sql script) (wire.OK, error) {
	progress := report{outcomes: r.send(ctx, plan.first, sql), untried: plan.rest}
	switch {
	case progress.failure() != nil:
	case plan.resumes != nil && progress.changed() && r.isLevel(ctx, plan.resumes):
		progress.untried = nil
	default:
		progress = report{outcomes: append(progress.outcomes, r.send(ctx, plan.rest, sql)...)}
	}
	r.noteChanges(progress)
	if plan.resumes != nil && progress.changed() && progress.failure() == nil && !r.isLevel(ctx, plan.resumes) {
		r.session.Warn(mysql.ER_UNKNOWN_ERROR, fmt.Sprintf("The shards do not all have the same definition of %s", plan.resumes))
		for i := range progress.outcomes {
			progress.outcomes[i].conflicts = true
		}
	}
	return progress.result()
}

func (r *request) isLevel(ctx context.Context, table *vschema.Table) bool {
	definitions, err := r.definitions(ctx, r.tableShards(table), table)
	return err == nil && len(slices.Compact(definitions)) == 1
}

func (r *request) noteChanges(progress report) {
	for _, answer := range progress.outcomes {
		if answer.err == nil || errors.Is(answer.err, backend.ErrLost) {
			r.touched[answer.shard.Keyspace], r.changed = true, append(r.changed, answer.shard)
		}
	}
}

// perShard collects the parts of a statement that each shard is concerned with.
type perShard struct {
	shards []*vschema.Shard
	parts  map[string][]string
}

func (p *perShard) add(shards []*vschema.Shard, part string) {
	if p.parts == nil {
		p.parts = map[string][]string{}
	}
	for _, shard := range shards {
		if p.parts[shard.String()] == nil {
			p.shards = append(p.shards, shard)
		}
		p.parts[shard.String()] = append(p.parts[shard.String()], part)
	}
}

// script lists each shard's parts after the head.
func (p *perShard) script(head string) script {
	return func(shard *vschema.Shard) string { return head + " " + strings.Join(p.parts[shard.String()], ", ") }
}
