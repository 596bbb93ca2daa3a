package ddl

import (
	"cmp"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// checkForeignKeys refuses those that the shards cannot enforce. One that the application guarantees
// is left out, since a shard would reject each row whose parent lies on another.
func (r *request) checkForeignKeys(table *vschema.Table, clauses []clause) ([]clause, error) {
	if r.aimedShard(table.Keyspace) != nil {
		return clauses, nil
	}
	var kept []clause
	for _, c := range clauses {
		if !c.isForeignKey() {
			if len(table.Keyspace.Shards) > 1 && r.tokens(c.sql).hasKeyword("foreign") && !c.cursor().Accept("drop") {
				return nil, unsupported("In a sharded keyspace, give each FOREIGN KEY an ADD clause of its own")
			}
			kept = append(kept, c)
			continue
		}
		key, parentKeyspace, err := c.foreignKey()
		if err != nil {
			return nil, err
		}
		constraint := vschema.Constraint{Foreign: true, Columns: key.Columns}
		switch obstacle := r.foreignKeyObstacle(table, key, parentKeyspace); {
		case obstacle == "":
			kept = append(kept, c)
		case table.Guarantees(constraint):
			r.session.Warn(mysql.ER_UNKNOWN_ERROR, fmt.Sprintf(
				"Neither %s of %s nor its index was created: the VSchema says that the application guarantees it", constraint, table))
		default:
			return nil, unsupported("%s", table.UnenforcedForeignKey(key, obstacle))
		}
	}
	return kept, nil
}

func (r *request) foreignKeyObstacle(table *vschema.Table, key vschema.ForeignKey, parentKeyspace string) string {
	own := routing.Name{Keyspace: table.Keyspace.Name, Table: key.ParentTable}
	parent := routing.Name{Keyspace: cmp.Or(parentKeyspace, own.Keyspace), Table: key.ParentTable}
	resolution, _ := r.router.Resolve(routing.Name{Keyspace: parentKeyspace, Table: key.ParentTable}, own.Keyspace, vschema.Primary)
	if len(resolution.Targets) > 0 { // a parent may be created after its child
		parent = routing.NameOf(resolution.Targets[0])
	}
	if parent != own {
		return fmt.Sprintf("the parent's rows are written to %s; keep both tables in one keyspace under their own names", parent)
	}
	return table.ForeignKeyObstacle(key)
}
