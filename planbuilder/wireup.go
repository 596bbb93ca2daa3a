package planbuilder

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/planbuilder/syntax"
	"github.com/switchyard-sql/switchyard/vschema"
)

// wireup makes the plan's node for a route under its chosen option.
func (b *builder) wireup(r *route, chosen *routeOption, text plan.Template) *plan.Route {
	node := &plan.Route{Routing: chosen.Routing, Query: text}
	if node.Keyspace == nil {
		node.Routing = b.anyShard()
	}
	for _, c := range chosen.choices {
		b.noteRead(c.source.table, c.table)
		if written := c.source.table.ref.Name; written != c.table.Name {
			if node.Renames == nil {
				node.Renames = map[string]string{}
			}
			node.Renames[c.table.Name] = written
		}
	}
	if len(chosen.choices) > 0 {
		node.Options = []plan.Option{chosen.explained("")}
		node.Options[0].Chosen = true
	}
	for _, o := range r.options {
		if o != chosen {
			node.Options = append(node.Options, o.explained(whyNot(o, chosen)))
		}
	}
	node.Options = append(node.Options, r.dropped...)
	return node
}

func whyNot(o, chosen *routeOption) string {
	switch order := compareCost(o.Routing, chosen.Routing); {
	case order > 0 && o.Kind == chosen.Kind:
		return "its vindex costs more"
	case order > 0:
		return "it costs more than " + chosen.Kind.String()
	case order < 0:
		return "an earlier target needs only one shard too"
	}
	return "an earlier target costs the same"
}

func (b *builder) noteRead(m *mention, table *vschema.Table) {
	b.noteHit(m, table)
	if !slices.Contains(b.plan.Reads, table) {
		b.plan.Reads = append(b.plan.Reads, table)
	}
	// A copy that is named directly is read as named.
	named := table.Name == m.ref.Name && table.Keyspace.Name == m.ref.Keyspace && table.Source == nil
	if read := (plan.Copy{Home: m.home(), Copy: table}); table != m.home() && !named && !slices.Contains(b.plan.Copies, read) {
		b.plan.Copies = append(b.plan.Copies, read)
	}
}

// anyShard routes a statement that names no table.
func (b *builder) anyShard() plan.Routing {
	keyspaces := b.Router.VSchema.Keyspaces
	return plan.Routing{Keyspace: cmp.Or(keyspaces[b.Keyspace], keyspaces[b.Router.VSchema.Anchor.Keyspace]), Kind: plan.Reference}
}

func (b *builder) routingTo(shard *vschema.Shard) plan.Routing {
	return plan.Routing{Keyspace: b.Router.VSchema.Keyspaces[shard.Keyspace], Kind: plan.Unsharded, Shard: shard}
}

// ownText returns the client's text with an option's table names, unless it cannot express the option.
func (b *builder) ownText(o *routeOption) (plan.Template, bool) {
	physical, ok := physicalNames(o)
	if !ok || b.rewritten {
		return nil, false
	}
	// An unused CTE is not bound, but its tables are still in the text.
	for _, ref := range b.outline.Tables {
		if physical[ref] == "" && ref.Keyspace != "" && ref.Role != syntax.DeleteTarget {
			return nil, false
		}
	}
	return b.outline.Rewrite(physical), true
}

func physicalNames(o *routeOption) (map[*syntax.TableRef]string, bool) {
	physical := map[*syntax.TableRef]string{}
	for _, c := range o.choices {
		ref := c.source.table.ref
		if earlier := physical[ref]; earlier != "" && earlier != c.table.Name {
			return nil, false
		}
		physical[ref] = c.table.Name
	}
	return physical, true
}

func position(n int) plan.Template { return plan.Text(strconv.Itoa(n)) }

// placeLocks sends GET_LOCK and its kin to the one shard that holds the cluster's named locks.
func (b *builder) placeLocks(root plan.Node) error {
	route, ok := root.(*plan.Route)
	anchor := b.Router.VSchema.Anchor
	if !ok || len(b.outline.Tables) > 0 && route.Shard != anchor {
		return unsupported("GET_LOCK and its kin in a statement with tables outside shard %s", anchor)
	}
	route.Routing = b.routingTo(anchor)
	return nil
}
