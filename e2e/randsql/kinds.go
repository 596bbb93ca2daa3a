package randsql

import "slices"

// kind is an SQL type. Every table has one column of each kind, under the kind's name.
//
// In forms and aggregates, {name} stands for an expression of that kind, {=} for
// one of this kind and {?} for a condition. None of them can fail on a row, or
// give a result that depends on the order of rows.
type kind struct {
	name       string
	definition string
	values     []string // few, so that rows often agree
	typed      string   // gives a literal this type, where the bare one has another
	ambiguous  bool     // some values compare equal although their bytes differ
	forms      []string
	aggregates []string
}

var (
	words     = []string{"'a'", "'b'", "'A'", "'á'", "'a '", "''", "'ab'", "'B'", "'é'", "'E'", "'2'", "'10'", "'o''k'", "'z'"}
	textForms = []string{"concat({=}, 'x')", "upper({=})", "left({=}, 1)", "trim({=})", "nullif({=}, 'a')"}
	moments   = []string{"'2024-01-01 00:00:00'", "'2024-02-29 12:30:00'", "'1999-12-31 23:59:59'", "'2024-01-02 00:00:00'"}

	// anyKindForms apply to the kinds that have forms at all.
	anyKindForms = []string{"coalesce({=}, {=})", "if({?}, {=}, {=})", "case when {?} then {=} end"}
	extremes     = []string{"min({=})", "max({=})"}
)

var integer = &kind{
	name: "n", definition: "int",
	values: []string{"1", "2", "3", "4", "5", "7", "11", "0", "-1", "12"},
	forms: []string{
		"({n} + {n})", "({n} - 1)", "({n} * 2)", "({n} % 3)", "abs({n})", "({?})", "greatest({n}, {n})", "nullif({n}, 2)",
		"char_length({s})", "length({l})", "month({dt})", "datediff({da}, '2024-01-01')", "sign({d})", "json_length({j})",
	},
	aggregates: []string{
		"count(*)", "count({n})", "count(distinct {n})", "count(distinct {s})", "count(distinct {p})", "count(distinct {n}, {e})",
		"count(distinct {dt})", "count(*) + 1", "max({n}) - min({n})", "coalesce(max({n}), 0)", "json_length(json_arrayagg({n}))",
		"cast(avg({n}) as signed)",
	},
}

var decimal = &kind{
	name: "d", definition: "decimal(8,2)",
	values: []string{"1.00", "2.50", "-0.75", "0.00", "3.00", "10.10", "999.99", "2.00"},
	forms:  []string{"({d} + {d})", "({d} * {n})", "({n} + 0.5)", "round({d}, 1)", "({d} / 4)", "cast({n} as decimal(10,3))"},
	aggregates: []string{
		"sum({d})", "sum({n})", "avg({n})", "avg({d})", "sum(distinct {n})", "avg(distinct {d})", "sum({u})", "sum({?})",
		"round(sum({d}) / count(*), 2)", "coalesce(sum({d}), 0)",
	},
}

var text = &kind{
	name: "s", definition: "varchar(8)", values: words, ambiguous: true,
	forms: slices.Concat(textForms, []string{"cast({n} as char)", "hex({b})", "concat({e})", "date_format({dt}, '%Y-%m')"}),
	aggregates: []string{
		"group_concat({n} order by 1)", "group_concat(distinct {n} order by 1 desc separator '|')", "group_concat(hex({s}) order by 1)",
	},
}

var kinds = []*kind{
	integer, decimal, text,
	{
		name: "u", definition: "bigint unsigned", typed: "cast(%s as unsigned)",
		values:     []string{"1", "2", "0", "9223372036854775808", "18446744073709551615", "18446744073709551614"},
		aggregates: []string{"bit_or({n})", "bit_and({u})", "bit_xor({n})"},
	},
	{
		// Sums of these are exact, so their order does not matter.
		name: "x", definition: "double", values: []string{"1e0", "0.25e0", "-1.5e0", "2e0", "0e0", "1e9", "2.5e0"},
		forms:      []string{"({x} + {x})", "({x} + {n})", "({f} + 0e0)"},
		aggregates: []string{"sum({x})", "avg({x})", "sum({f})"},
	},
	{name: "f", definition: "float", typed: "cast(%s as float)", values: []string{"1e0", "0.1e0", "2.5e0", "1234.567e0", "1234.568e0", "-3e0"}},
	{name: "p", definition: "varchar(8) collate utf8mb4_general_ci", values: words, ambiguous: true, forms: textForms},
	{name: "c", definition: "varchar(8) collate utf8mb4_bin", values: words, ambiguous: true, forms: textForms},
	{name: "l", definition: "char(8) character set latin1", values: words, ambiguous: true, forms: textForms},
	{name: "tx", definition: "text", values: words, ambiguous: true, forms: textForms},
	{
		name: "b", definition: "varbinary(8)", typed: "cast(%s as binary)",
		values: []string{"'a'", "'A'", "'a '", "''", "x'00'", "x'6100'", "x'ff27'", "x'5c'"},
		forms:  []string{"concat({b}, 'x')", "cast({s} as binary)"},
	},
	{name: "e", definition: "enum('small','medium','large','2')", values: []string{"'small'", "'medium'", "'large'", "'2'"}},
	{name: "st", definition: "set('red','green','blue')", values: []string{"'red'", "'blue'", "'red,green'", "''", "'green,blue'"}},
	{name: "bt", definition: "bit(10)", values: []string{"1", "0", "2", "65", "513"}},
	{
		name: "da", definition: "date", typed: "date %s", values: []string{"'2024-01-01'", "'2024-02-29'", "'1999-12-31'", "'2024-01-02'"},
		forms: []string{"date({dt})", "({da} + interval 1 day)"},
	},
	{
		name: "dt", definition: "datetime(3)", typed: "timestamp %s", values: slices.Concat(moments, []string{"'2024-01-01 00:00:00.500'"}),
		forms: []string{"({dt} + interval 12 hour)", "cast({da} as datetime)"},
	},
	{name: "ts", definition: "timestamp null", typed: "timestamp %s", values: moments},
	{name: "tm", definition: "time", typed: "time %s", values: []string{"'00:00:00'", "'09:30:00'", "'-01:00:00'", "'100:00:00'", "'-20:00:00'"}},
	{name: "y", definition: "year", values: []string{"2024", "1999", "2000", "2155"}},
	{
		// MySQL does not order objects among themselves, nor arrays, so there is one of each.
		name: "j", definition: "json", typed: "cast(%s as json)",
		values: []string{"'1'", "'2.5'", `'"a"'`, `'"A"'`, "'null'", "'true'", "'10'", `'{"a": 2}'`, "'[1, 2]'"},
		forms:  []string{"json_extract({j}, '$.a')"},
	},
}

// comparableKinds are the pairs that MySQL compares after converting one side.
var comparableKinds = [][2]string{
	{"n", "d"}, {"n", "x"}, {"n", "u"}, {"d", "x"}, {"f", "x"}, {"n", "s"}, {"d", "s"}, {"n", "bt"}, {"n", "y"}, {"n", "e"},
	{"s", "c"}, {"s", "l"}, {"s", "tx"}, {"s", "b"}, {"p", "c"}, {"s", "e"}, {"da", "dt"}, {"dt", "ts"},
}

func kindNamed(name string) *kind {
	return kinds[slices.IndexFunc(kinds, func(k *kind) bool { return k.name == name })]
}

// anyKind favours the kinds that applications use most.
func anyKind(d *dice) *kind {
	return []*kind{integer, decimal, text, oneOf(d, kinds...)}[d.weighted(35, 10, 15, 40)]
}
