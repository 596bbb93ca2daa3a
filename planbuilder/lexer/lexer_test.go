package lexer_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
)

func scan(t *testing.T, sql string, mode lexer.Mode) *lexer.Statement {
	t.Helper()
	var statement lexer.Statement
	if err := statement.Scan([]byte(sql), mode); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return &statement
}

func TestSlots(t *testing.T) {
	for _, c := range []struct {
		sql   string
		mode  lexer.Mode
		slots string
	}{
		{sql: "select 1, 1.5, .5, 1e3, 0x1F, x'1f', 0b01, b'01', ?", slots: "1|1.5|.5|1e3|0x1F|x'1f'|0b01|b'01'|?"},
		{sql: "select 1a, 0x1G, 1e, t.1e3, t1.c2, `5`, @6, @'7'", slots: ""},
		{sql: `select 'a''b', 'a\'b', "a""b", 'a\\'`, slots: `'a''b'|'a\'b'|"a""b"|'a\\'`},
		{sql: `select 'a\', "b"`, mode: lexer.NoBackslashEscapes | lexer.ANSIQuotes, slots: `'a\'`},
		{sql: "select 1--2 -- three\n# four\n/* five */ /*+ six */", slots: "1|2|-- three|# four|/* five */"},
		{sql: "select /*!80000 1 */ /*!99999 2 */ /*M! 3 */ /*! 4*/;", slots: "1|4"},
		{sql: "select a in (1, -2, null, _binary'x', ?), a in (1, b)", slots: "1, -2, null, _binary'x', ?|1"},
		{sql: "insert t values (1, default), (2, 'b') on duplicate key update a = 3", slots: "(1, default), (2, 'b')|3"},
		{sql: "insert into value (a) values (1 + 2)", slots: "1|2"},
	} {
		var slots []string
		for _, slot := range scan(t, c.sql, c.mode).Slots {
			slots = append(slots, string(slot.Text))
		}
		if got := strings.Join(slots, "|"); got != c.slots {
			t.Errorf("%s: got slots %s, want %s", c.sql, got, c.slots)
		}
	}
}

func TestShapes(t *testing.T) {
	for _, c := range []struct {
		one, other string
		same       bool
	}{
		{"select a from t where b in (1) /* x */", "select a from t where b in ('a', 2, 3) /* y */;", true},
		{"insert into t values (1)", "insert into t values (1, 'a'), (null)", true},
		{"select 1", "select '1'", false},
		{"select 1", "select 1.0", false},
		{"select /*+ a */ 1", "select /*+ b */ 1", false},
	} {
		if same := bytes.Equal(scan(t, c.one, 0).Shape, scan(t, c.other, 0).Shape); same != c.same {
			t.Errorf("%s and %s have the same shape: %t", c.one, c.other, same)
		}
	}
}

func TestTextLeftOpenIsASyntaxError(t *testing.T) {
	for _, sql := range []string{"select 'a", "select `a", `select 'a\'`, "select /* a", "select /*! 1", "select x'1'", "select \x00", "select 1; select 2"} {
		if err := new(lexer.Statement).Scan([]byte(sql), 0); err == nil || !strings.Contains(err.Error(), "1064") {
			t.Errorf("%q: got %v", sql, err)
		}
	}
}

func TestSplit(t *testing.T) {
	for _, statements := range [][]string{
		{"select ';' -- ;\n", " select 2 /* ; */", "select `;`"},
		{"create procedure p() begin if a then select case 1 when 1 then 2 end; end if; l: loop leave l; end loop; end", "call p()"},
		{"create trigger t before insert on u for each row set new.a = 1", "create table function (begin int)", "do 1"},
		{"create trigger t before insert on u for each row if a then set new.a = 1; end if"},
	} {
		var got []string
		for rest := []byte(strings.Join(statements, ";")); rest != nil; {
			var first []byte
			first, rest = lexer.Split(rest, 0)
			got = append(got, string(first))
		}
		if !slices.Equal(got, statements) {
			t.Errorf("got %q, want %q", got, statements)
		}
	}
}

func TestValueRows(t *testing.T) {
	var got [][]string
	for row := range lexer.ValueRows([]byte(`(1, 'a,)' /* ( */, f(2, (3)) ), (), row(- 4,'\\', "(")`), 0) {
		got = append(got, nil)
		for _, cell := range row {
			got[len(got)-1] = append(got[len(got)-1], string(cell))
		}
	}
	want := [][]string{{"1", "'a,)'", "f(2, (3))"}, nil, {"- 4", `'\\'`, `"("`}}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTwoMinusSignsStayWhatTheyWere(t *testing.T) {
	for sql, want := range map[string]string{"do 5--;": "do 5--", "do 5--/*!50000 1*/": "do 5- - 1"} {
		if got := string(scan(t, sql, 0).SQL); got != want {
			t.Errorf("%q is read as %q, want %q", sql, got, want)
		}
	}
	if err := new(lexer.Statement).Scan([]byte("do 5--;/**/"), 0); err == nil {
		t.Error("a statement may not end in two minus signs")
	}
}

func TestScanningAgainAllocatesNothing(t *testing.T) {
	sql := []byte("select c from sbtest1 where id = 5 and k in (1, 2) /* trace */")
	statement := scan(t, string(sql), 0)
	if allocations := testing.AllocsPerRun(10, func() { _ = statement.Scan(sql, 0) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzScan(f *testing.F) {
	f.Add("select 'a\\'' /*!50000 , ? */ from t where a in (1, -2, x'ff') -- c", uint8(0))
	f.Add("insert into t values (1, \"a\"), (?, default); create trigger t begin end", uint8(3))
	f.Add("?", uint8(4))
	f.Add("--;", uint8(0))
	f.Fuzz(func(t *testing.T, sql string, modeBits uint8) {
		mode := lexer.Mode(modeBits)
		quoted := lexer.AppendString(nil, []byte(sql), mode)
		if tokens := lexer.Tokens(quoted, mode); len(tokens) != 1 || string(lexer.Unquote(nil, tokens[0].Text, mode)) != sql {
			t.Fatalf("%q does not come back from %q", sql, quoted)
		}
		if first, rest := lexer.Split([]byte(sql), mode); !strings.HasPrefix(sql, string(first)) || !strings.HasSuffix(sql, string(rest)) {
			t.Fatalf("%q is split into %q and %q", sql, first, rest)
		}
		var statement lexer.Statement
		if statement.Scan([]byte(sql), mode) != nil {
			return
		}
		params, slots := 0, 0
		for _, token := range statement.Tokens() {
			if token.Kind >= lexer.Comment {
				slots++
				params += len(slices.Collect(lexer.ParamOffsets(token.Text, mode)))
			}
			if token.Kind == lexer.List {
				for cell := range lexer.Cells(token.Text, mode) {
					cell.Value(mode, "")
				}
			}
		}
		if params != statement.Params || slots != len(statement.Slots) {
			t.Fatalf("%q: the tokens have %d parameters and %d slots, the statement %d and %d", sql, params, slots, statement.Params, len(statement.Slots))
		}
	})
}
