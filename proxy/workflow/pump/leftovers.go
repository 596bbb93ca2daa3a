package pump

import (
	"fmt"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// CheckLeftovers finds what a Reshard would leave behind on its sources. It needs no priming.
func (p *Pump) CheckLeftovers() error {
	if p.Workflow.Kind != topo.Reshard {
		return nil
	}
	return p.From.Each(p.checkLeftovers)
}

func (p *Pump) checkLeftovers(l *link.Link) error {
	objects, err := l.Query(`SELECT IF(table_type = 'VIEW', 'view', 'table'), table_name FROM information_schema.tables WHERE table_schema = DATABASE()
		UNION ALL SELECT LOWER(routine_type), routine_name FROM information_schema.routines WHERE routine_schema = DATABASE()
		UNION ALL SELECT 'event', event_name FROM information_schema.events WHERE event_schema = DATABASE()`)
	if err != nil {
		return err
	}
	for _, row := range objects.Rows {
		kind, name := string(row[0]), string(row[1])
		if kind != "table" {
			return fmt.Errorf("%s %s would stay behind; drop it, and create it anew after complete", kind, name)
		}
		listed := slices.ContainsFunc(p.Homes(), func(table *vschema.Table) bool { return table.Name == name && l.Holds(table) })
		if !listed && !strings.HasPrefix(name, vschema.InternalPrefix) {
			return fmt.Errorf("table %s would stay behind; declare it in the VSchema, or drop it", name)
		}
	}
	return nil
}
