package wire

import (
	"math"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/vschema"
)

// checkLiteralIsOneValue allows a sign, an introducer or a type's keyword in front of it.
func checkLiteralIsOneValue(t *testing.T, param Param) {
	t.Helper()
	for _, mode := range []lexer.Mode{0, lexer.NoBackslashEscapes | lexer.ANSIQuotes} {
		literal := param.AppendLiteral(nil, mode)
		tokens := lexer.Tokens(literal, mode)
		if tokens[0].IsAny("-", "_binary", "date", "time", "timestamp") {
			tokens = tokens[1:]
		}
		if len(tokens) != 1 || !tokens[0].Kind.IsValue() && !tokens[0].Is("null") {
			t.Fatalf("%+v is spelled %q", param, literal)
		}
	}
}

func TestParamValuesAndLiterals(t *testing.T) {
	typed := func(kind uint8, data ...byte) Param { return Param{kind: kind, data: append([]byte{}, data...)} }
	for _, c := range []struct {
		param         Param
		kind          vschema.ValueKind
		text, literal string
	}{
		{StringParam(nil), vschema.Null, "", "NULL"},
		{typed(mysql.MYSQL_TYPE_TINY, 0xff), vschema.Int, "-1", "-1"},
		{UintParam(math.MaxUint64), vschema.Int, "18446744073709551615", "18446744073709551615"},
		{DoubleParam(1), vschema.Float, "1", "1e+00"},
		{DoubleParam(-2.5e30), vschema.Float, "-2.5e30", "-2.5e+30"},
		{typed(mysql.MYSQL_TYPE_FLOAT, 0xcd, 0xcc, 0xcc, 0x3d), vschema.Float, "0.10000000149011612", "1.0000000149011612e-01"},
		{DecimalParam([]byte("-12")), vschema.Decimal, "-12", "-12."},
		{DecimalParam([]byte("1 or 1")), vschema.String, "1 or 1", "'1 or 1'"},
		{StringParam([]byte(`a'\`)), vschema.String, `a'\`, `'a''\\'`},
		{BinaryParam([]byte{}), vschema.Binary, "", "_binary''"},
		{typed(mysql.MYSQL_TYPE_DATETIME), vschema.String, "0000-00-00 00:00:00", "'0000-00-00 00:00:00'"},
		{typed(mysql.MYSQL_TYPE_DATE, 0xe8, 7, 2, 29), vschema.String, "2024-02-29", "DATE'2024-02-29'"},
		{typed(mysql.MYSQL_TYPE_TIME, 1, 2, 0, 0, 0, 3, 4, 5, 6, 0, 0, 0), vschema.String, "-51:04:05.000006", "TIME'-51:04:05.000006'"},
	} {
		value, literal := c.param.Value([]byte("used")), c.param.AppendLiteral(nil, 0)
		if value.Kind != c.kind || string(value.Bytes) != c.text || string(literal) != c.literal {
			t.Errorf("got kind %d, %q and %s; want kind %d, %q and %s", value.Kind, value.Bytes, literal, c.kind, c.text, c.literal)
		}
		checkLiteralIsOneValue(t, c.param)
	}
}

func TestBadBindingsAreRefused(t *testing.T) {
	for name, payload := range map[string][]byte{
		"no types yet": {0, 1, 0, 0, 0, 0, 0, 5},
		"short value":  {0, 1, 0, 0, 0, 0, 1, mysql.MYSQL_TYPE_LONG, 0, 5},
		"not a number": AppendExecute(nil, 1, []Param{DoubleParam(math.NaN())})[4:],
	} {
		bindings := NewBindings(1)
		if params, _, err := bindings.Bind(payload); err == nil {
			t.Errorf("%s: got %+v", name, params)
		}
	}
}
