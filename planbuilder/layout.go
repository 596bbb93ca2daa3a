package planbuilder

import (
	"slices"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

// layout is a join cut into the fewest routes that the planner can find.
type layout struct {
	parts []*part
	// residual are the predicates that no route could take.
	residual []*predicate
}

// part is a route, or an entry that no route could take.
type part struct {
	route *route
	entry *entry
	// outer is the layout of an outer entry.
	outer *layout
}

// only returns the route that runs the whole join, or nil.
func (l *layout) only() *route {
	if len(l.parts) != 1 || l.hasResidual() {
		return nil
	}
	return l.parts[0].route
}

func (l *layout) hasResidual() bool {
	return slices.ContainsFunc(l.residual, func(p *predicate) bool { return !p.implied })
}

// layouter cuts up the joins of one block.
type layouter struct {
	*builder
	block *block
	// inPlace says that the block runs where its enclosing queries run, so
	// that it may read their columns. Otherwise a route is sent off alone, and
	// its rows must survive the trip.
	inPlace bool
}

func (b *builder) layOut(j *join, blk *block, inPlace bool) *layout {
	return layouter{b, blk, inPlace}.layOut(j)
}

func (m layouter) layOut(j *join) *layout {
	l := &layout{}
	for _, e := range j.entries {
		p := &part{entry: e}
		if e.outer != nil {
			p.outer = m.layOut(e.outer)
		} else if p.route = m.sourceRoute(e); p.route != nil {
			for _, term := range j.predicates {
				p.route = m.narrowed(p.route, term)
			}
		}
		l.parts = append(l.parts, p)
	}
	if len(j.entries) == 0 && m.inPlace {
		l.parts = []*part{{route: &route{options: []*routeOption{anywhere()}}}}
	}
	for m.mergeInner(l, j.predicates, true) || m.mergeDependent(l) || m.mergeInner(l, j.predicates, false) {
	}
	m.place(l, j)
	return l
}

// reach returns the sources that must be in a route for it to take an expression.
func (m layouter) reach(t traits) sourceSet {
	if m.inPlace {
		return t.sources.within(m.block.sources)
	}
	return t.sources
}

func (m layouter) sourceRoute(e *entry) *route {
	s := e.source
	var r *route
	switch {
	case s.table != nil && !s.table.isSystem():
		r = m.tableRoute(s)
	case s.table != nil, len(m.reach(s.traits)) > 0, !m.inPlace && !travels(s):
	case s.derived != nil:
		r = m.derivedRoute(s)
	default: // JSON_TABLE, or a recursive CTE's read of itself
		r = m.withSubqueriesOf(&route{options: []*routeOption{anywhere()}}, &predicate{traits: s.traits})
	}
	if r == nil || !m.inPlace && r.options[0].Keyspace == nil {
		return nil
	}
	r = r.copied()
	r.entries, r.sources = []*entry{e}, sourceSet{s}
	return r
}

// travels reports whether a source's rows can be sent from a shard to another server unchanged.
func travels(s *source) bool {
	unwraps := s.block.wrapper && s.derived.subtracts() // see emitter.unwrapped
	return !s.stateful && !unwraps && !slices.ContainsFunc(s.columns, func(c *column) bool { return !c.typ.shippable() })
}

// mergeInner merges one pair of routes: that with the most rows, since those need not travel then.
// A pair that no predicate connects is a cross product, and merges only if that leaves one route.
func (m layouter) mergeInner(l *layout, predicates []*predicate, connectedOnly bool) bool {
	if !connectedOnly && !m.inPlace && len(l.parts) > 2 {
		return false
	}
	var best *route
	var bestLeft, bestRight int
	for i, left := range l.parts {
		for k := i + 1; k < len(l.parts) && left.route != nil; k++ {
			right := l.parts[k].route
			if right == nil || connectedOnly && !m.connects(predicates, left.route, right) {
				continue
			}
			both := merged(left.route, right, "join", func(x, y *routeOption) *routeOption { return m.innerJoined(x, y, predicates) })
			if both == nil {
				continue
			}
			both.entries, both.sources = slices.Concat(left.route.entries, right.entries), left.route.sources.union(right.sources)
			if best == nil || tableRows(both) > tableRows(best) {
				best, bestLeft, bestRight = both, i, k
			}
		}
	}
	if best != nil {
		l.parts[bestLeft].route = best
		l.parts = slices.Delete(l.parts, bestRight, bestRight+1)
	}
	return best != nil
}

func (m layouter) connects(predicates []*predicate, left, right *route) bool {
	return slices.ContainsFunc(predicates, func(p *predicate) bool {
		read := m.reach(p.traits)
		return left.sources.union(right.sources).covers(read) && !left.sources.covers(read) && !right.sources.covers(read)
	})
}

// mergeDependent merges one outer entry or lateral source into an earlier route that has all that it reads.
func (m layouter) mergeDependent(l *layout) bool {
	for k, dependent := range l.parts {
		for _, host := range l.parts[:k] {
			if dependent.route != nil || host.route == nil {
				continue
			}
			var both *route
			var added sourceSet
			if dependent.outer != nil {
				both, added = m.withOuter(host.route, dependent), dependent.entry.outer.sources()
			} else {
				both, added = m.withLateral(host.route, dependent.entry.source), sourceSet{dependent.entry.source}
			}
			if both != nil {
				both = both.copied()
				both.entries, both.sources = append(slices.Clip(host.route.entries), dependent.entry), host.route.sources.union(added)
				host.route, l.parts = both, slices.Delete(l.parts, k, k+1)
				return true
			}
		}
	}
	return false
}

func (m layouter) withOuter(left *route, outer *part) *route {
	if len(outer.outer.parts) != 1 {
		return nil
	}
	var both *route
	switch right := outer.outer.parts[0]; {
	case right.route != nil:
		both = merged(left, right.route, "join", func(x, y *routeOption) *routeOption {
			return m.leftJoined(x, y, outer.entry.outer.predicates)
		})
	case right.entry.source != nil:
		both = m.withLateral(left, right.entry.source)
	}
	all := left.sources.union(outer.entry.outer.sources())
	for _, p := range outer.outer.residual {
		if both == nil || !m.takes(all, p) {
			return nil
		}
		both = m.withSubqueriesOf(both, p)
	}
	return both
}

func (m layouter) withLateral(host *route, s *source) *route {
	read := m.reach(s.traits)
	switch {
	case len(read) == 0 || !host.sources.covers(read) || !m.inPlace && !travels(s):
		return nil
	case s.derived != nil:
		return m.withSubquery(host, s.derived, nil)
	}
	return m.withSubqueriesOf(host, &predicate{traits: s.traits})
}

func (m layouter) takes(sources sourceSet, p *predicate) bool {
	return sources.covers(m.reach(p.traits)) && (m.inPlace || !p.stateful)
}

// place pushes each predicate into a route that can take it, those with subqueries last.
func (m layouter) place(l *layout, j *join) {
	ordered := slices.Clone(j.predicates)
	slices.SortStableFunc(ordered, func(x, y *predicate) int { return min(len(x.subqueries), 1) - min(len(y.subqueries), 1) })
	for _, p := range ordered {
		// A volatile predicate must be evaluated once for each joined row.
		if p.volatile && (len(l.parts) > 1 || j != m.block.from) || !m.push(l, p) {
			l.residual = append(l.residual, p)
		}
	}
}

func (m layouter) push(l *layout, p *predicate) bool {
	for _, host := range l.parts {
		if host.route != nil && m.takes(host.route.sources, p) {
			if r := m.withPredicate(host.route, p); r != nil {
				host.route = r
				return true
			}
		}
	}
	return false
}

// byKeys offers routing by the keys that other rows supply for a column.
func (r *route) byKeys(c *column) *route {
	return r.offered(c, func(routing *plan.Routing) bool {
		routing.Kind, routing.ByKeys = max(routing.Kind, plan.In), true
		return true
	})
}
