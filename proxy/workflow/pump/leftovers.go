package pump

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// CheckLeftovers finds what a move would leave behind on its sources. It needs no priming.
func (p *Pump) CheckLeftovers() error {
	switch p.Workflow.Kind {
	case topo.Reshard:
		return p.From.Each(p.checkAllGoes)
	case topo.MoveTables:
		return p.From.Each(p.checkNoneDepends)
	default:
		return nil
	}
}

func (p *Pump) moves(l *link.Link, name string) bool {
	return slices.ContainsFunc(p.Homes(), func(table *vschema.Table) bool { return table.Name == name && l.Holds(table) })
}

func (p *Pump) checkAllGoes(l *link.Link) error {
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
		if !p.moves(l, name) && !strings.HasPrefix(name, vschema.InternalPrefix) {
			return fmt.Errorf("table %s would stay behind; declare it in the VSchema, or drop it", name)
		}
	}
	return nil
}

// dependentsQuery gives the kind and name of each thing that may use a table, and text that says which.
const dependentsQuery = `SELECT 'view', view_name, CONCAT('FROM "', table_name, '"') FROM information_schema.view_table_usage
		WHERE view_schema = DATABASE() AND table_schema = DATABASE()
	UNION ALL SELECT 'table', table_name, CONCAT('FROM "', referenced_table_name, '"') FROM information_schema.referential_constraints
		WHERE constraint_schema = DATABASE() AND unique_constraint_schema = DATABASE()
	UNION ALL SELECT LOWER(routine_type), routine_name, routine_definition FROM information_schema.routines WHERE routine_schema = DATABASE()
	UNION ALL SELECT 'trigger', trigger_name, action_statement FROM information_schema.triggers WHERE trigger_schema = DATABASE()
	UNION ALL SELECT 'event', event_name, event_definition FROM information_schema.events WHERE event_schema = DATABASE()`

// checkNoneDepends finds what the fence would break, and foreign keys, which would follow the fenced table.
func (p *Pump) checkNoneDepends(l *link.Link) error {
	dependents, err := l.Query(dependentsQuery)
	if err != nil {
		return err
	}
	for _, row := range dependents.Rows {
		kind, name := string(row[0]), string(row[1])
		for _, table := range tablesNamedIn(row[2], l.Shard.Database) {
			switch {
			case !p.moves(l, table):
			case kind != "table":
				return fmt.Errorf("%s %s uses table %s, and would fail once that has moved; drop it, and create it anew after the switch", kind, name, table)
			case !p.moves(l, name):
				return fmt.Errorf("a foreign key ties %s to %s; move them together, or drop it", name, table)
			}
		}
	}
	return nil
}

// tablesNamedIn lists a database's tables in a stored program, as far as the word before each tells.
func tablesNamedIn(program []byte, database string) (tables []string) {
	for cursor := lexer.NewCursor(program, lexer.ANSIQuotes); !cursor.AtEnd(); {
		if cursor.Next().IsAny("from", "join", "into", "update", "insert", "replace", "table", "truncate") {
			ahead := *cursor
			if qualifier, name, ok := ahead.QualifiedName(); ok && cmp.Or(qualifier, database) == database {
				tables = append(tables, name)
			}
		}
	}
	return tables
}
