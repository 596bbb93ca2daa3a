package vschema_test

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/topo/sandbox"
	"github.com/switchyard-sql/switchyard/vschema"
)

var db *sql.DB

func TestMain(m *testing.M) {
	server, err := sandbox.StartMySQL(context.Background(), sandbox.MySQLOptions{Flags: []string{"--sql-mode="}})
	if err != nil {
		log.Fatal(err)
	}
	if err := server.Exec(context.Background(), "", "create database test"); err != nil {
		log.Fatal(err)
	}
	db = server.Open("test")
	code := m.Run()
	server.Close()
	os.Exit(code)
}

func run(t *testing.T, statement string) {
	t.Helper()
	if _, err := db.ExecContext(t.Context(), statement); err != nil {
		t.Fatalf("%.200s: %v", statement, err)
	}
}

// pairs returns the two cells of each row.
func pairs(t *testing.T, query string) (all [][2][]byte) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	if err != nil {
		t.Fatalf("%.200s: %v", query, err)
	}
	defer rows.Close()
	for rows.Next() {
		var pair [2][]byte
		if err := rows.Scan(&pair[0], &pair[1]); err != nil {
			t.Fatal(err)
		}
		all = append(all, pair)
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return all
}

func vindexOn(t *testing.T, vindexType string, column vschema.Column) *vschema.ColumnVindex {
	t.Helper()
	column.Name, column.Class, column.Unsigned = "k", vschema.ClassOf(column.Type), strings.HasSuffix(column.Type, "unsigned")
	schema, faults := vschema.Build([]vschema.Definition{{
		Name:   "ks",
		Layout: vschema.KeyspaceDocument{Shards: map[string]vschema.ShardDocument{"-": {Primary: "db:1", Database: "ks"}}},
		VSchema: &vschema.Document{
			Sharded: true, Vindexes: map[string]vschema.VindexDocument{"v": {Type: vindexType}},
			Tables: map[string]vschema.TableDocument{"t": {ColumnVindexes: []vschema.ColumnVindexDocument{{Name: "v", Column: "k"}}}},
		},
		Found: map[string]vschema.Found{"t": {Schema: &vschema.TableSchema{Columns: []*vschema.Column{&column}}}},
	}})
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	return schema.Keyspaces["ks"].Tables["t"].Vindexes[0]
}

// literals maps SQL text to the value that it stands for.
func literals() map[string]vschema.Value {
	all := map[string]vschema.Value{"_latin1 x'e9'": {Kind: vschema.String, Bytes: []byte{0xE9}, Charset: "latin1"}}
	add := func(kind vschema.ValueKind, format, texts string) {
		for text := range strings.SplitSeq(texts, "|") {
			all[fmt.Sprintf(format, text)] = vschema.Value{Kind: kind, Bytes: []byte(text)}
		}
	}
	const ints = "0|-0|1|2|7|007|-7|127|128|-128|-129|300|1999|2024|24|20240229|9007199254740992|9007199254740993|" +
		"9223372036854775807|9223372036854775808|-9223372036854775808|18446744073709551615"
	const decimals = "7.0|7.5|6.5|-7.5|-0.4|.5|7.005|7.995|999.995|99999999999999999999|9007199254740993.0"
	const floats = "7e0|7.5e0|6.5e0|7e-1|1e3|-1e3|9007199254740993e0|1e30"
	add(vschema.Int, "%s", ints)
	add(vschema.Decimal, "%s", decimals)
	add(vschema.Float, "%s", floats)
	add(vschema.String, "'%s'", ints+"|"+decimals+"|"+floats+"|| | 7|7 |+7|7x|x|a|A|a |á|é|É|ß|ss|s|abcde|abcdef|abcd  e|abcde  |😀|😁|pro|PRO|pro |"+
		"2024-02-29|1999-12-31|2023-02-29|2024-2-29|2024-02-29 00:00:00|2024-02-29T10:11:12|2024-02-29 10:11:12.5|2024-02-29 10:11:12.1235|0000-00-00")
	add(vschema.Binary, "_binary x'%x'", "7|a|é|\xff|a\x00|a\x00\x00")
	add(vschema.Hex, "x'%x'", "\x07|\x00\x07|7|a|\x01\x00|\x00\x20\x00\x00\x00\x00\x00\x01|\xff\xff\xff\xff\xff\xff\xff\xff")
	return all
}

// MySQL stores every literal in every kind of column. Where we place it, it must be where the stored
// value goes; and where we locate it, every row that MySQL matches must be there.
func TestValuesConvertAsInMySQL(t *testing.T) {
	for _, column := range []vschema.Column{
		{Type: "tinyint"}, {Type: "int unsigned"}, {Type: "bigint"}, {Type: "bigint unsigned"},
		{Type: "decimal(5,2)", Scale: 2}, {Type: "decimal(20,0)"}, {Type: "year"},
		{Type: "date"}, {Type: "datetime"}, {Type: "datetime(3)", Scale: 3},
		{Type: "binary(3)", MaxBytes: 3}, {Type: "varbinary(5)", MaxBytes: 5},
		{Type: "varchar(5)", Collation: "utf8mb4_0900_ai_ci"}, {Type: "char(5)", Collation: "utf8mb4_0900_bin"},
		{Type: "varchar(5)", Collation: "utf8mb4_bin"}, {Type: "varchar(5)", Collation: "utf8mb4_general_ci"},
		{Type: "char(5)", Collation: "utf8mb3_unicode_ci"}, {Type: "varchar(5)", Collation: "latin1_swedish_ci"},
		{Type: "tinytext", Collation: "utf8mb4_unicode_ci", MaxBytes: 255}, {Type: "enum('2','1','pro','é')", Collation: "utf8mb4_0900_ai_ci"},
	} {
		t.Run(column.Type+" "+column.Collation, func(t *testing.T) { compareWithMySQL(t, column) })
	}
}

func compareWithMySQL(t *testing.T, column vschema.Column) {
	cv, values, definition := vindexOn(t, "collation_xxhash", column), literals(), column.Type
	if column.Collation != "" {
		definition += " collate " + column.Collation
	}
	run(t, "drop table if exists t")
	run(t, "create table t (literal varbinary(99), k "+definition+")")
	var rows []string
	for literal := range values {
		rows = append(rows, fmt.Sprintf("(x'%x', %s)", literal, literal))
	}
	run(t, "insert ignore into t values "+strings.Join(rows, ", "))

	placed := map[string][]byte{}
	for _, row := range pairs(t, "select literal, k from t") {
		if id, err := cv.Place(nil, values[string(row[0])]); err == nil {
			placed[string(row[0])] = id
			if want, err := cv.Place(nil, cv.Column.Value(row[1])); err != nil || !bytes.Equal(id, want) {
				t.Errorf("%s is stored as %q, which is placed elsewhere (%v)", row[0], row[1], err)
			}
		}
	}
	located := 0
	for literal, value := range values {
		id, ok := cv.Locate(nil, value)
		if !ok {
			continue
		}
		located++
		for _, row := range pairs(t, "select literal, k from t where k = "+literal) {
			if at, stored := placed[string(row[0])]; stored && !bytes.Equal(at, id) {
				t.Errorf("k = %s matches %q, which lies elsewhere", literal, row[1])
			}
		}
	}
	if len(placed) < 3 || located < 3 {
		t.Errorf("only %d values were placed and %d located", len(placed), located)
	}
}

// MySQL sorts every character of the first two planes, and some strings that trouble collations, into
// groups of equals. A vindex that claims to be sound must keep each group together.
func TestSoundPairs(t *testing.T) {
	run(t, "create table texts (s varchar(9) collate utf8mb4_0900_bin)")
	var rows []string
	for r := rune(0); r < 0x20000; r++ {
		if r < 0x3400 || r >= 0xA000 && r < 0xAD00 || r >= 0xF900 && r < 0x10D00 || r >= 0x1D400 || r%97 == 0 {
			rows = append(rows, fmt.Sprintf("(x'%x')", string(r)))
		}
	}
	for text := range strings.SplitSeq("|a |a  |a\u00a0|a \x00|a\t|ss|SS|ae|ch|ll|и\u0306|e\u0301|l·|fi|\u1100\u1161|เก", "|") {
		rows = append(rows, fmt.Sprintf("(x'%x')", text))
	}
	run(t, "insert into texts values "+strings.Join(rows, ", "))

	for collation, want := range map[string]string{
		"utf8mb4_0900_bin": "xxhash unicode_loose_xxhash", "utf8mb4_0900_ai_ci": "unicode_loose_xxhash",
		"utf8mb4_0900_as_ci": "unicode_loose_xxhash", "utf8mb4_0900_as_cs": "unicode_loose_xxhash",
		"utf8mb4_bin": "unicode_loose_xxhash", "utf8mb3_bin": "unicode_loose_xxhash", "latin1_bin": "unicode_loose_xxhash",
		"ascii_bin": "unicode_loose_xxhash", "ascii_general_ci": "unicode_loose_xxhash",
		"utf8mb4_general_ci": "", "utf8mb4_unicode_ci": "", "utf8mb4_unicode_520_ci": "", "utf8mb4_de_pb_0900_ai_ci": "",
		"utf8mb3_general_ci": "", "latin1_swedish_ci": "",
	} {
		t.Run(collation, func(t *testing.T) {
			charset, _, _ := strings.Cut(collation, "_")
			groups := pairs(t, fmt.Sprintf(`select dense_rank() over (order by convert(s using %[1]s) collate %[2]s), s from texts
				where convert(convert(s using %[1]s) using utf8mb4) collate utf8mb4_0900_bin = s`, charset, collation))
			var sound []string
			for _, vindexType := range []string{"xxhash", "unicode_loose_xxhash", "collation_xxhash"} {
				if cv := vindexOn(t, vindexType, vschema.Column{Type: "varchar(9)", Collation: collation}); cv.Sound() {
					sound = append(sound, vindexType)
					checkGroups(t, cv, groups)
				}
			}
			if got := strings.Join(sound, " "); got != strings.TrimSpace(want+" collation_xxhash") {
				t.Errorf("the sound vindexes are %q", got)
			}
		})
	}
}

func checkGroups(t *testing.T, cv *vschema.ColumnVindex, rows [][2][]byte) {
	var previousID []byte
	for i, row := range rows {
		id, err := cv.Place(nil, cv.Column.Value(row[1]))
		if err != nil {
			t.Fatalf("%s: %+q: %v", cv.Vindex.Type, row[1], err)
		}
		if i > 0 && bytes.Equal(row[0], rows[i-1][0]) && !bytes.Equal(id, previousID) {
			t.Fatalf("%s puts the equal strings %+q and %+q apart", cv.Vindex.Type, rows[i-1][1], row[1])
		}
		previousID = id
	}
}

// Folding must leave ordinary text where Vitess puts it, or a search for it would ask every shard.
func TestOrdinaryTextIsLocated(t *testing.T) {
	cv := vindexOn(t, "unicode_loose_xxhash", vschema.Column{Type: "varchar(40)", Collation: "utf8mb4_0900_ai_ci"})
	for _, text := range []string{"Zoë O'Neill", "Straße", "Łódź", "Ærø", "Ελλάδα", "Йошкар-Ола", "Екатеринбург", "東京タワー", "서울", "مرحبا", "שלום", "नमस्ते", "Việt Nam", "😀"} {
		if _, ok := cv.Locate(nil, cv.Column.Value([]byte(text))); !ok {
			t.Errorf("%s is not located", text)
		}
	}
}
