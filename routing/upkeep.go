package routing

import (
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/vschema"
)

// Upkeep lists the tables that are in the hands of workflows.
type Upkeep struct {
	// Copies holds the tables that only their workflow may write.
	Copies map[Name]Keeper
	// Moving holds the homes that a workflow may fence at any moment.
	Moving map[Name]bool
}

// Keeper is the workflow that maintains a copy.
type Keeper struct {
	ID, Name string
	Stopped  bool
}

// KeeperOf finds the workflow that maintains a table.
func (u Upkeep) KeeperOf(table *vschema.Table) (keeper Keeper, maintained bool) {
	keeper, maintained = u.Copies[NameOf(table)]
	return keeper, maintained
}

// IsMoving reports whether a table that is missing from its shards may merely be fenced.
func (u Upkeep) IsMoving(table *vschema.Table) bool {
	return u.Moving[NameOf(table)]
}

// CheckWrite refuses a client's write to a maintained copy.
func (u Upkeep) CheckWrite(table *vschema.Table) error {
	if keeper, maintained := u.KeeperOf(table); maintained {
		return mysql.NewError(mysql.ER_OPEN_AS_READONLY, fmt.Sprintf(
			"Table '%s' is read only: workflow %s maintains it; write to its source", table, keeper.Name))
	}
	return nil
}
