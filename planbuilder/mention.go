package planbuilder

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/planbuilder/syntax"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

const systemSchema = "information_schema"

// mention is a table name of the statement, resolved through the rules.
type mention struct {
	ref *syntax.TableRef
	// keyspace is the one that the client takes the table to be in.
	keyspace string
	// targets is empty for a table of information_schema.
	targets []*vschema.Table
	schema  *vschema.TableSchema
	// rule is the from_table that gave the targets, if any did.
	rule string
	// inlined is the text of a view that no one shard can answer.
	inlined *syntax.Outline
}

func (m *mention) isSystem() bool { return m != nil && len(m.targets) == 0 }

func (m *mention) home() *vschema.Table { return m.targets[0] }

// hiddenBy reports whether a shard would take the table for a CTE, once the client's text has a target's bare name for it.
func (m *mention) hiddenBy(isCTE func(name string) bool) bool {
	return slices.ContainsFunc(m.targets, func(target *vschema.Table) bool {
		return isCTE(target.Name) && (target.Name != m.ref.Name || m.ref.Keyspace != "")
	})
}

func (b *builder) isSystem(ref *syntax.TableRef) bool {
	return strings.EqualFold(cmp.Or(ref.Keyspace, b.Keyspace), systemSchema)
}

// mention resolves a name of the statement, or of the given view.
func (b *builder) mention(ref *syntax.TableRef, view *vschema.Table) (*mention, error) {
	if m := b.mentions[ref]; m != nil {
		return m, nil
	}
	keyspace := b.Keyspace
	if view != nil {
		keyspace = view.Keyspace.Name
	}
	m := &mention{ref: ref, keyspace: cmp.Or(ref.Keyspace, keyspace)}
	if strings.EqualFold(m.keyspace, systemSchema) {
		if m.schema = b.Router.VSchema.System[strings.ToLower(ref.Name)]; m.schema == nil {
			return nil, mysql.NewDefaultError(mysql.ER_UNKNOWN_TABLE, strings.ToUpper(ref.Name), systemSchema)
		}
	} else if err := b.resolve(m, keyspace, view == nil); err != nil {
		return nil, err
	}
	b.mentions[ref] = m
	return m, nil
}

func (b *builder) resolve(m *mention, defaultKeyspace string, seesTemporary bool) error {
	if table := b.Temporary[routing.Name{Keyspace: m.keyspace, Table: m.ref.Name}]; table != nil && seesTemporary {
		m.targets, m.schema = []*vschema.Table{table}, table.Schema
		return nil
	}
	resolution, err := b.Router.Resolve(routing.Name{Keyspace: m.ref.Keyspace, Table: m.ref.Name}, defaultKeyspace, b.Tablet)
	if err != nil {
		return err
	}
	m.targets, m.schema, m.rule = resolution.Targets, resolution.Targets[0].Schema, resolution.Rule
	if view := m.home(); view.View != nil {
		outline, err := b.outlineView(view)
		if err != nil {
			return fmt.Errorf("view %s: %w", view, err)
		}
		if !b.standsAlone(view, outline, 0) {
			m.inlined = outline
			b.plan.Reads = append(b.plan.Reads, view)
		}
	}
	return nil
}

func (b *builder) noteHit(m *mention, target *vschema.Table) {
	if hit := (plan.Hit{Rule: m.rule, Target: target}); m.rule != "" && !slices.Contains(b.plan.Hits, hit) {
		b.plan.Hits = append(b.plan.Hits, hit)
	}
}

func (b *builder) outlineView(view *vschema.Table) (*syntax.Outline, error) {
	var statement lexer.Statement
	if err := statement.Scan([]byte(view.View.SQL), 0); err != nil {
		return nil, err
	}
	return syntax.NewOutline(&statement, b.OwnsVariable)
}

// standsAlone reports whether a view on a shard still means what it says: its
// keyspace has no other shard, and no rule has taken any of its tables elsewhere.
func (b *builder) standsAlone(view *vschema.Table, outline *syntax.Outline, depth int) bool {
	const deepestView = 64
	if view.View.Stored || len(view.Keyspace.Shards) > 1 || depth > deepestView {
		return false
	}
	for _, ref := range outline.Tables {
		resolution, err := b.Router.Resolve(routing.Name{Keyspace: ref.Keyspace, Table: ref.Name}, view.Keyspace.Name, b.Tablet)
		if err != nil {
			return false
		}
		home := resolution.Targets[0]
		if home.Keyspace != view.Keyspace || home.Name != ref.Name {
			return false
		}
		if home.View != nil {
			if inner, err := b.outlineView(home); err != nil || !b.standsAlone(home, inner, depth+1) {
				return false
			}
		}
	}
	return true
}

// checkFunctions refuses a stored function of any database but the connection's own.
func (b *builder) checkFunctions() error {
	for qualifier := range b.outline.QualifiedFunctions {
		if b.Router.VSchema.Keyspaces[qualifier] == nil {
			return mysql.NewDefaultError(mysql.ER_BAD_DB_ERROR, qualifier)
		}
		if qualifier != b.Keyspace {
			return unsupported("calling a function of keyspace %s from another; USE %[1]s first", qualifier)
		}
	}
	return nil
}

// checkQualifiers keeps a statement whose names are not bound from reaching past the keyspaces.
func (b *builder) checkQualifiers() error {
	for name, qualifies := range b.outline.Names {
		if qualifies && b.isPhysicalDatabase(name) && !b.outline.HasUnqualifiedName(name) {
			return mysql.NewDefaultError(mysql.ER_BAD_DB_ERROR, name)
		}
	}
	return nil
}

// isPhysicalDatabase reports whether a name is that of a database which clients must not reach.
func (b *builder) isPhysicalDatabase(name string) bool {
	if b.Router.VSchema.Keyspaces[name] != nil || strings.EqualFold(name, systemSchema) {
		return false
	}
	for _, keyspace := range b.Router.VSchema.Keyspaces {
		if slices.ContainsFunc(keyspace.Shards, func(shard *vschema.Shard) bool { return shard.Database == name }) {
			return true
		}
	}
	return vschema.IsSystemSchema(name)
}
