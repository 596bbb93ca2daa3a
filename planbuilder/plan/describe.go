package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Description is a node of a plan as people and programs read it.
type Description struct {
	Operator string `json:"operator"`
	// Runs is "shards", "proxy" or "mysql", the last for the connection that finishes a query.
	Runs     string         `json:"runs"`
	Detail   string         `json:"detail,omitempty"`
	Keyspace string         `json:"keyspace,omitempty"`
	Kind     string         `json:"kind,omitempty"`
	Vindex   string         `json:"vindex,omitempty"`
	Shards   []string       `json:"shards,omitempty"`
	Query    string         `json:"query,omitempty"`
	Options  []Option       `json:"options,omitempty"`
	Actual   []Actual       `json:"actual,omitempty"`
	Inputs   []*Description `json:"inputs,omitempty"`
}

// Actual is what an operator did, in all or on one shard.
type Actual struct {
	Shard string        `json:"shard,omitempty"`
	Rows  uint64        `json:"rows"`
	Bytes uint64        `json:"bytes"`
	Time  time.Duration `json:"nanoseconds"`
}

// Describer describes a plan as it applies to one statement.
type Describer struct {
	Bindings *Bindings
	// Shards names the shards that a route reaches, where that is known beforehand.
	Shards func(*Route) []string
	// Actuals holds the measurements of a plan that has run.
	Actuals map[Node][]Actual
}

// Describe describes a whole plan.
func (d *Describer) Describe(p *Plan) *Description {
	if len(p.Scalars) == 0 {
		return d.node(p.Root)
	}
	return d.inProxy("Subqueries", "the results of the first inputs go into the last", append(slices.Clip(p.Scalars), p.Root)...)
}

func (d *Describer) node(n Node) *Description {
	description := n.describe(d)
	description.Actual = d.Actuals[n]
	return description
}

func (d *Describer) inProxy(operator, detail string, inputs ...Node) *Description {
	description := &Description{Operator: operator, Runs: "proxy", Detail: detail}
	for _, input := range inputs {
		description.Inputs = append(description.Inputs, d.node(input))
	}
	return description
}

func (d *Describer) text(t Template) string {
	return string((&Renderer{Bindings: d.Bindings, KeepParams: true}).Render(t))
}

func (r *Route) describe(d *Describer) *Description {
	description := &Description{
		Operator: "Route", Runs: "shards", Keyspace: r.Keyspace.Name, Kind: r.Kind.String(),
		Shards: d.Shards(r), Query: d.text(r.Query), Options: r.Options,
	}
	if r.Vindex != nil {
		description.Vindex = fmt.Sprintf("%s(%s)", r.Vindex.Vindex.Name, r.Vindex.Columns[0])
	}
	return description
}

func cellList(keys []SortKey) string {
	var cells []string
	for _, key := range keys {
		cell := strconv.Itoa(key.Cell + 1)
		if key.Desc {
			cell += " desc"
		}
		cells = append(cells, cell)
	}
	return strings.Join(cells, ", ")
}

func (m *Merge) describe(d *Describer) *Description {
	var steps []string
	if len(m.Keys) > 0 {
		steps = append(steps, "by column "+cellList(m.Keys))
	}
	if m.Distinct {
		steps = append(steps, "without duplicates")
	}
	return d.inProxy("Merge", strings.Join(steps, ", "), inputsOf(m)...)
}

func (a *Aggregate) describe(d *Describer) *Description {
	var steps []string
	for _, f := range a.Functions {
		steps = append(steps, fmt.Sprintf("%s column %d", f.Op, f.Cell+1))
	}
	if len(a.Keys) > 0 {
		steps = append(steps, "grouped by column "+cellList(a.Keys))
	}
	return d.inProxy("Aggregate", strings.Join(steps, ", "), a.Input)
}

func (l *Limit) describe(d *Describer) *Description {
	detail := d.text(l.Count)
	if len(l.Offset) > 0 {
		detail += " offset " + d.text(l.Offset)
	}
	return d.inProxy("Limit", detail, l.Input)
}

func (c *Concat) describe(d *Describer) *Description { return d.inProxy("Concat", "", c.Inputs...) }

func (j *Join) describe(d *Describer) *Description {
	return d.inProxy("Join", string(j.Kind)+", keys sent in batches", j.Left, j.Right)
}

func (p *Project) describe(d *Describer) *Description {
	keys := make([]SortKey, len(p.Cells))
	for i, cell := range p.Cells {
		keys[i].Cell = cell
	}
	return d.inProxy("Project", "column "+cellList(keys), p.Input)
}

func (f *Finish) describe(d *Describer) *Description {
	description := &Description{Operator: "Finish", Runs: "mysql", Keyspace: f.Keyspace.Name, Query: d.text(f.Query)}
	for _, input := range f.Inputs {
		ship := &Description{Operator: "Ship", Runs: "proxy", Detail: "into " + input.Table}
		if input.Route != nil {
			ship.Inputs = []*Description{d.node(input.Route)}
		} else if input.System != nil {
			ship.Detail = "information_schema." + input.System.Table + " " + ship.Detail
		} else {
			ship.Operator, ship.Runs, ship.Query = "Store", "mysql", d.text(input.Select)
		}
		description.Inputs = append(description.Inputs, ship)
	}
	return description
}

func (n *NextValues) describe(d *Describer) *Description {
	return d.inProxy("NextValues", d.text(n.Count)+" from "+n.Sequence.String())
}

func (r *Refusal) describe(d *Describer) *Description { return d.inProxy("Refusal", r.Err.Error()) }

func (w *Write) describe(d *Describer) *Description { return d.inProxy("Write", "", w.Route) }

func (i *Insert) describe(d *Describer) *Description {
	description := &Description{
		Operator: "Insert", Runs: "shards", Keyspace: i.Table.Keyspace.Name, Detail: "into " + i.Table.String(),
		Query: d.text(i.Head.Join(Text(" values (rows)"), i.Tail)),
	}
	if key := DutiesOf(i.Table).Key; key != nil {
		description.Detail += ", split by row"
		description.Vindex = fmt.Sprintf("%s(%s)", key.Vindex.Name, key.Columns[0])
	}
	if i.Select != nil {
		description.Inputs = []*Description{d.node(i.Select)}
	}
	return description
}

func (c *Change) describe(d *Describer) *Description {
	var tables []string
	for _, target := range c.Targets {
		tables = append(tables, target.Table.String())
	}
	operator := "Update"
	if c.Deletes {
		operator = "Delete"
	}
	return d.inProxy(operator, strings.Join(tables, ", ")+", by key", c.Rows)
}

// Lines draws the description as a tree.
func (d *Description) Lines() []string {
	head := strings.Join(strings.Fields(strings.Join([]string{"->", d.Operator, d.Keyspace, d.Kind, d.Vindex, d.Detail}, " ")), " ")
	if len(d.Shards) > 0 {
		head += " on " + strings.Join(d.Shards, ", ")
	}
	lines := []string{head}
	if d.Query != "" {
		lines = append(lines, "     query: "+d.Query)
	}
	for _, o := range d.Options {
		if tables := strings.Join(o.Tables, ", "); o.Chosen {
			lines = append(lines, fmt.Sprintf("     chosen: %s (%s)", tables, o.Kind))
		} else {
			lines = append(lines, fmt.Sprintf("     dropped: %s (%s): %s", tables, o.Kind, o.Reason))
		}
	}
	for _, a := range d.Actual {
		lines = append(lines, fmt.Sprintf("     %s: rows=%d bytes=%d time=%v", strings.TrimSpace("actual "+a.Shard), a.Rows, a.Bytes, a.Time.Round(time.Microsecond)))
	}
	for _, input := range d.Inputs {
		for _, line := range input.Lines() {
			lines = append(lines, "    "+line)
		}
	}
	return lines
}
