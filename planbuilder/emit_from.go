package planbuilder

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

func (e emitter) fromWhere(j *join) plan.Template {
	if len(j.entries) == 0 {
		return listed(" from dual where ", " and ", e.terms(j.predicates))
	}
	return sql(" from %", e.tables(j.entries)).Join(listed(" where ", " and ", e.terms(j.predicates)))
}

func (e emitter) tables(entries []*entry) plan.Template {
	var text plan.Template
	for _, one := range entries {
		if one.outer != nil {
			text = leftJoin(text, e.tables(one.outer.entries), len(one.outer.entries), e.terms(one.outer.predicates))
		} else {
			text = innerJoin(text, e.source(one.source))
		}
	}
	return text
}

func innerJoin(left, right plan.Template) plan.Template {
	if left == nil {
		return right
	}
	// Without an ON of its own, MySQL would read a later one as this join's.
	return sql("% join % on true", left, right)
}

func leftJoin(left, right plan.Template, rightTables int, on []plan.Template) plan.Template {
	if rightTables > 1 {
		right = sql("(%)", right)
	}
	if len(on) == 0 {
		on = []plan.Template{plan.Text("true")}
	}
	return sql("% left join %", left, right).Join(listed(" on ", " and ", on))
}

func (e emitter) terms(predicates []*predicate) []plan.Template {
	return mapped(predicates, func(p *predicate) plan.Template {
		switch p.expr.(type) {
		case *sqlparser.OrExpr, *sqlparser.XorExpr, *sqlparser.AssignmentExpr:
			return sql("(%)", e.node(p.expr))
		}
		return e.node(p.expr)
	})
}

func (e emitter) source(s *source) plan.Template {
	switch {
	case s.table != nil:
		return e.table(s)
	case s.jsonTable != nil:
		return e.node(s.jsonTable)
	case s.derived == nil:
		return sql("% as %", name(s.recursion), name(s.alias))
	}
	body, columns := e.query(s.derived), plan.Template(nil)
	if len(s.columnList) > 0 {
		columns = e.node(s.columnList)
	}
	if s.recursion != "" {
		body, columns = sql("with recursive %% as (%) select * from %", name(s.recursion), columns, body, name(s.recursion)), nil
	}
	if s.lateral {
		return sql("lateral (%) as %%", body, name(s.alias), columns)
	}
	return sql("(%) as %%", body, name(s.alias), columns)
}

func (e emitter) table(s *source) plan.Template {
	physical := e.tableName(s)
	text := name(physical)
	if !e.shadow {
		text = text.Join(e.node(s.syntax.Partitions))
	}
	if physical != s.alias {
		text = sql("% as %", text, name(s.alias))
	}
	if !e.shadow {
		text = text.Join(e.node(s.syntax.Hints))
	}
	return text
}

// routeQuery prints the rows of a route that is sent off alone, narrowed by further terms.
func (e emitter) routeQuery(r *route, cells []plan.Template, further ...plan.Template) plan.Template {
	if len(cells) == 0 {
		cells = []plan.Template{plan.Text("1")}
	}
	return listed("select ", ", ", cells).Join(
		sql(" from %", e.tables(r.entries)), listed(" where ", " and ", slices.Concat(e.terms(r.where), further)))
}
