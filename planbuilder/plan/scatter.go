package plan

import "slices"

// NoteScatters fills in Scatters, once the plan's nodes are final.
func (p *Plan) NoteScatters() {
	for _, node := range append(slices.Clone(p.Scalars), p.Root) {
		p.noteScatters(node)
	}
}

func (p *Plan) noteScatters(node Node) {
	if route, ok := node.(*Route); ok && route.scatters() && !slices.Contains(p.Scatters, route.Keyspace) {
		p.Scatters = append(p.Scatters, route.Keyspace)
	}
	if write, ok := node.(*Write); ok && write.Everywhere { // No filter could spare a shard.
		return
	}
	for _, input := range inputsOf(node) {
		p.noteScatters(input)
	}
}

func (r *Routing) scatters() bool {
	return r.Kind == Scatter && !r.ByKeys && r.Shard == nil && len(r.Keyspace.Shards) > 1
}

func inputsOf(node Node) (inputs []Node) {
	switch n := node.(type) {
	case *Merge:
		for _, route := range n.Inputs {
			inputs = append(inputs, route)
		}
	case *Finish:
		for _, input := range n.Inputs {
			if input.Route != nil {
				inputs = append(inputs, input.Route)
			}
		}
	case *Concat:
		return n.Inputs
	case *Join:
		return []Node{n.Left, n.Right}
	case *Aggregate:
		return []Node{n.Input}
	case *Limit:
		return []Node{n.Input}
	case *Project:
		return []Node{n.Input}
	case *Write:
		return []Node{n.Route}
	case *Insert:
		return []Node{n.Select}
	case *Change:
		return []Node{n.Rows}
	}
	return inputs
}
