package plan

import (
	"slices"
	"strings"
)

// PassHints puts optimizer hints into every query of the plan's scalars and of its root to be.
func (p *Plan) PassHints(root Node, hints []string) {
	if len(hints) == 0 {
		return
	}
	for _, node := range append(slices.Clone(p.Scalars), root) {
		passHints(node, "/*+ "+strings.Join(hints, " ")+" */ ")
	}
}

func passHints(node Node, comment string) {
	switch n := node.(type) {
	case *Route:
		n.Query = n.Query.hinted(comment)
	case *Finish:
		n.Query = n.Query.hinted(comment)
		for _, input := range n.Inputs {
			input.Select = input.Select.hinted(comment)
		}
	}
	for _, input := range inputsOf(node) {
		passHints(input, comment)
	}
}

func (t Template) hinted(comment string) Template {
	if len(t) == 0 {
		return t
	}
	return Text(strings.Replace(t[0].Text, "select ", "select "+comment, 1)).Join(t[1:])
}
