package engine

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// runWrites is the comment, as Vitess spells it, with which a client agrees that explaining a write runs it.
const runWrites = "EXECUTE_DML_QUERIES"

// explanation is what an EXPLAIN or VEXPLAIN asks for.
type explanation struct {
	runs, asJSON, queries bool
	statement             []byte
}

func readExplanation(statement *lexer.Statement) (explanation, error) {
	var e explanation
	c := statement.Cursor()
	if c.Accept("vexplain") {
		e.queries = c.Accept("queries")
		e.runs, e.asJSON = e.queries || c.Accept("all") || c.Accept("trace"), true
		c.Accept("plan")
	} else {
		c.Next()
		e.runs = c.Accept("analyze")
		if c.Accept("format", "=") {
			format, _ := c.NameOrString()
			if !slices.Contains([]string{"json", "tree", "traditional"}, strings.ToLower(format)) {
				return e, mysql.NewDefaultError(mysql.ER_UNKNOWN_EXPLAIN_FORMAT, format)
			}
			e.asJSON = strings.EqualFold(format, "json")
		}
	}
	if !c.Peek().IsAny("select", "with", "table", "values", "(", "insert", "replace", "update", "delete") {
		return e, c.SyntaxError()
	}
	e.statement = c.Rest()
	return e, nil
}

func (x *execution) explain(out wire.Sink) error {
	e, err := readExplanation(x.query.Statement)
	if err != nil {
		return err
	}
	original := x.query.Statement.SQL
	mayWrite := bytes.Contains(original[:len(original)-len(e.statement)], []byte(runWrites))
	if err := x.rescan(e.statement); err != nil {
		return err
	}
	if err := x.prepare(x.schemas.Router()); err != nil {
		return err
	}
	describer := plan.Describer{Bindings: &x.bindings, Shards: x.shardNames}
	if e.runs {
		if len(x.plan.Writes) > 0 && !mayWrite {
			return mysql.NewError(mysql.ER_NOT_SUPPORTED_YET,
				"Explaining a write this way runs it; to go ahead, put /*vt+ "+runWrites+" */ after the first word")
		}
		x.trace = &trace{}
		if _, err := x.execute(discard{}); err != nil {
			return err
		}
		describer.Actuals = x.trace.actuals()
	}
	switch description := describer.Describe(x.plan); {
	case e.queries:
		return x.trace.queryTable().CopyTo(out)
	case e.asJSON:
		return explainJSON(description, out)
	default:
		table := wire.Table{Header: []wire.Column{wire.TextColumn("EXPLAIN")}}
		for _, line := range description.Lines() {
			table.Rows = append(table.Rows, wire.TextRow(line))
		}
		return table.CopyTo(out)
	}
}

func explainJSON(description *plan.Description, out wire.Sink) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(description); err != nil {
		return err
	}
	table := wire.Table{Header: []wire.Column{wire.TextColumn("JSON")}, Rows: []wire.Row{{bytes.TrimSpace(text.Bytes())}}}
	return table.CopyTo(out)
}

func (t *trace) queryTable() *wire.Table {
	table := &wire.Table{Header: []wire.Column{wire.UintColumn("#"), wire.TextColumn("keyspace"), wire.TextColumn("shard"), wire.TextColumn("query")}}
	for i, query := range t.queries {
		table.Rows = append(table.Rows, wire.TextRow(strconv.Itoa(i), query.shard.Keyspace, query.shard.Name, query.sql))
	}
	return table
}
