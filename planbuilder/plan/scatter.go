package plan

import "slices"

// Scatters reports whether some route of the plan goes to all of several shards.
func (p *Plan) Scatters() bool { return scatters(p.Root) || slices.ContainsFunc(p.Scalars, scatters) }

func scatters(node Node) bool {
	switch n := node.(type) {
	case *Route:
		return n.scatters()
	case *Merge:
		return slices.ContainsFunc(n.Inputs, (*Route).scatters)
	case *Aggregate:
		return scatters(n.Input)
	case *Limit:
		return scatters(n.Input)
	case *Project:
		return scatters(n.Input)
	case *Concat:
		return slices.ContainsFunc(n.Inputs, scatters)
	case *Join:
		return scatters(n.Left) || n.Right.scatters()
	case *Finish:
		return slices.ContainsFunc(n.Inputs, func(input *Input) bool { return input.Route.scatters() })
	case *Write:
		return !n.Everywhere && n.Route.scatters()
	case *Insert:
		return scatters(n.Select)
	case *Change:
		return scatters(n.Rows)
	}
	return false
}

func (r *Route) scatters() bool {
	return r != nil && r.Kind == Scatter && !r.ByKeys && r.Shard == nil && len(r.Keyspace.Shards) > 1
}
