package link

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/schema"
	"github.com/switchyard-sql/switchyard/proxy/workflow/binlog"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Has reports whether the shard has a table.
func (l *Link) Has(table string) (bool, error) {
	found, err := l.Value("SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = " + lexer.QuoteString(table, 0))
	return found != "", err
}

// CheckTable refuses a table that has no snapshots, whose rows cannot commit with a checkpoint, or
// that can change without a trace in the binlog.
func (l *Link) CheckTable(table string) error {
	named := "table_name = " + lexer.QuoteString(table, 0)
	engine, err := l.Value("SELECT engine FROM information_schema.tables WHERE table_schema = DATABASE() AND engine <> 'InnoDB' AND " + named)
	if err != nil {
		return err
	}
	if engine != "" {
		return fmt.Errorf("table %s uses the engine %s; convert it to InnoDB", table, engine)
	}
	key, err := l.Value("SELECT constraint_name FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE() AND " + named +
		" AND NOT (update_rule IN ('RESTRICT', 'NO ACTION') AND delete_rule IN ('RESTRICT', 'NO ACTION'))")
	if key != "" {
		return fmt.Errorf("foreign key %s of %s cascades, which MySQL leaves out of the binlog; make it RESTRICT, or drop it", key, table)
	}
	return err
}

// Describe reads a table's columns and keys.
func (l *Link) Describe(table string) (*vschema.TableSchema, error) {
	found, err := schema.Describe(l.Conn, table)
	if err != nil {
		return nil, err
	}
	sizes, err := l.Query("SELECT column_name, character_octet_length FROM information_schema.columns " +
		"WHERE table_schema = DATABASE() AND table_name = " + lexer.QuoteString(table, 0))
	if err != nil {
		return nil, err
	}
	for _, row := range sizes.Rows {
		if column := found.Column(string(row[0])); column != nil {
			column.MaxBytes, _ = strconv.ParseInt(string(row[1]), 10, 64) // NULL is 0
		}
	}
	for _, column := range found.Columns {
		if column.Type, err = l.trueType(table, column); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// Definition is what follows the name in a table's CREATE TABLE.
type Definition string

var (
	counterOption = regexp.MustCompile(`(?m)^\).*?ENGINE=\w+ AUTO_INCREMENT=(\d+)`)
	plainKey      = regexp.MustCompile(",\n  KEY .*[^,\n]")
	countedColumn = regexp.MustCompile("\n  (`.*?`) .* AUTO_INCREMENT")
	constraint    = regexp.MustCompile(",\n  CONSTRAINT .*[^,\n]")
)

// Define reads a table's definition.
func (l *Link) Define(table string) (Definition, error) {
	shown, err := l.show(table)
	if err != nil {
		return "", err
	}
	found, err := schema.Describe(l.Conn, table)
	if err != nil {
		return "", err
	}
	for _, column := range found.Columns {
		columnType, err := l.trueType(table, column)
		if err != nil {
			return "", err
		}
		start := "\n  " + lexer.QuoteName(column.Name) + " "
		shown = strings.Replace(shown, start+column.Type, start+columnType, 1)
	}
	return Definition(shown), nil
}

func (l *Link) show(table string) (definition string, err error) {
	result, err := l.Query("SHOW CREATE TABLE " + lexer.QuoteName(table))
	if err != nil {
		return "", err
	}
	_, definition, _ = strings.Cut(string(result.Rows[0][1]), " TABLE "+lexer.QuoteName(table))
	return definition, nil
}

// LastID is the highest id by a table's AUTO_INCREMENT counter, which also remembers rows that are gone.
func (l *Link) LastID(table string) (uint64, error) {
	definition, err := l.show(table)
	match := counterOption.FindStringSubmatch(definition)
	if match == nil {
		return 0, err
	}
	next, err := strconv.ParseUint(match[1], 10, 64)
	return next - 1, err
}

// WithoutConstraints leaves out foreign keys and checks.
func (d Definition) WithoutConstraints() Definition {
	return Definition(constraint.ReplaceAllString(string(d), ""))
}

// SplitKeys takes out the indexes that can as well be added later: those that are not unique, unless a
// foreign key or the AUTO_INCREMENT column may need them.
func (d Definition) SplitKeys() (rest Definition, keys []string) {
	if strings.Contains(string(d), " FOREIGN KEY ") {
		return d, nil
	}
	counted := countedColumn.FindStringSubmatch(string(d))
	return Definition(plainKey.ReplaceAllStringFunc(string(d), func(line string) string {
		if counted != nil && strings.Contains(line, "("+counted[1]) {
			return line
		}
		keys = append(keys, strings.TrimLeft(line, ",\n "))
		return ""
	})), keys
}

// AddKeys adds those of the indexes from SplitKeys that the table lacks.
func (l *Link) AddKeys(table string, keys []string) error {
	definition, err := l.show(table)
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		name, _, _ := strings.Cut(key, "` (")
		return strings.Contains(definition, name+"` (")
	})
	if err != nil || len(keys) == 0 {
		return err
	}
	return l.Run(binlog.Harmless + "ALTER TABLE " + lexer.QuoteName(table) + " ADD " + strings.Join(keys, ", ADD "))
}

// Rename gives tables new names all at once. It skips those that the shard does not have.
func (l *Link) Rename(patience time.Duration, names map[string]string) error {
	var pairs []string
	for from, to := range names {
		if found, err := l.Has(from); err != nil {
			return err
		} else if found {
			pairs = append(pairs, lexer.QuoteName(from)+" TO "+lexer.QuoteName(to))
		}
	}
	if pairs == nil {
		return nil
	}
	return l.Within(patience, binlog.Harmless+"RENAME TABLE "+strings.Join(pairs, ", "))
}
