package routing

import (
	"fmt"

	"github.com/switchyard-sql/switchyard/vschema"
)

// MirrorRules is the mirror rules, in Vitess's format.
type MirrorRules struct {
	Rules []MirrorRule `json:"rules"`
}

// MirrorRule has a share of one physical table's reads repeated on another.
type MirrorRule struct {
	FromTable string  `json:"from_table"`
	ToTable   string  `json:"to_table"`
	Percent   float64 `json:"percent"`
}

type mirror struct {
	MirrorRule
	to *vschema.Table
}

// WithMirrorRules returns a router that knows which reads to repeat, and where.
func (r *Router) WithMirrorRules(document MirrorRules) (*Router, vschema.Faults) {
	var faults vschema.Faults
	next := *r
	next.mirrors = map[ruleKey]mirror{}
	for i, rule := range document.Rules {
		next.addMirror(fmt.Sprintf("mirror rules[%d]", i), rule, &faults)
	}
	return &next, faults
}

func (r *Router) addMirror(place string, rule MirrorRule, faults *vschema.Faults) {
	before := len(*faults)
	key, valid := parseFromTable(rule.FromTable)
	_, err := r.VSchema.Target(key.String())
	if _, duplicate := r.mirrors[key]; !valid {
		faults.Addf(place+".from_table", "invalid table name %s", rule.FromTable)
	} else if duplicate {
		faults.Addf(place+".from_table", "duplicate rule for entry %s", rule.FromTable)
	} else if err != nil {
		faults.Addf(place+".from_table", "%v", err)
	}
	to, err := r.VSchema.Target(rule.ToTable)
	if err != nil {
		faults.Addf(place+".to_table", "%v", err)
	} else if NameOf(to) == key.Name {
		faults.Addf(place+".to_table", "table %s cannot mirror itself", to)
	}
	if rule.Percent < 0 || rule.Percent > 100 {
		faults.Addf(place+".percent", "must be from 0 to 100")
	}
	if len(*faults) == before {
		r.mirrors[key] = mirror{MirrorRule: rule, to: to}
	}
}

// HasMirrors reports whether there is any mirror rule.
func (r *Router) HasMirrors() bool { return len(r.mirrors) > 0 }

// MirrorRule finds the rule for the reads of a home table.
func (r *Router) MirrorRule(home *vschema.Table, tablet vschema.TabletType) (MirrorRule, bool) {
	m, found := ruleFor(r.mirrors, NameOf(home), tablet)
	return m.MirrorRule, found && m.Percent > 0
}

// Mirrored returns the router for repeated reads, in which each mirrored table gives way to its mirror.
func (r *Router) Mirrored() *Router {
	next := *r
	next.mirrored = true
	return &next
}

func (r *Router) onMirror(resolution Resolution, tablet vschema.TabletType) Resolution {
	if m, found := ruleFor(r.mirrors, NameOf(resolution.Targets[0]), tablet); found && m.Percent > 0 {
		resolution.Targets = []*vschema.Table{m.to}
	}
	return resolution
}
