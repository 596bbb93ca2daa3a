package planbuilder

import (
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

func nextValues(statement sqlparser.TableStatement) (*sqlparser.Nextval, bool) {
	sel, ok := statement.(*sqlparser.Select)
	if !ok {
		return nil, false
	}
	next, ok := sel.SelectExprs.Exprs[0].(*sqlparser.Nextval)
	return next, ok
}

func (b *builder) planNextValues(next *sqlparser.Nextval) (plan.Node, error) {
	if len(b.outline.Tables) != 1 {
		return nil, unsupported("NEXT VALUES from anything but one sequence table")
	}
	m, err := b.mention(b.outline.Tables[0], nil)
	if err != nil {
		return nil, err
	}
	if m.isSystem() || m.home().Kind != vschema.Sequence {
		return nil, unsupported("NEXT VALUES from %s, which is not a sequence", m.ref.Name)
	}
	b.noteWrite(m)
	return &plan.NextValues{Sequence: m.home(), Count: emitter{builder: b}.node(next.Expr)}, nil
}
