package planbuilder

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/vschema"
)

var (
	functionsByClass = map[vschema.Class]string{
		vschema.ClassInt: `length char_length character_length octet_length bit_length ascii ord instr field find_in_set
			strcmp sign crc32 isnull bit_count year month day dayofmonth dayofweek dayofyear weekday week weekofyear
			yearweek quarter hour minute second microsecond datediff to_days to_seconds inet_aton grouping`,
		vschema.ClassDouble: `rand sqrt pow power exp ln log log2 log10 sin cos tan asin acos atan atan2 cot degrees radians
			st_distance st_distance_sphere`,
		vschema.ClassDate: `date last_day from_days makedate`,
		// These are in the connection's collation, or in none.
		vschema.ClassText: `date_format time_format dayname monthname hex unhex md5 sha sha1 sha2 bin oct conv format
			to_base64 soundex inet_ntoa bin_to_uuid uuid_to_bin concat_ws elt`,
	}
	// textFunctions take their collation from their arguments.
	textFunctions = strings.Fields(`upper lower ucase lcase concat left right mid replace reverse repeat lpad rpad substring_index`)
)

func (b *builder) typeOfFunction(name string, arguments []sqlparser.Expr) exprType {
	for class, names := range functionsByClass {
		if slices.Contains(strings.Fields(names), name) {
			return exprType{class: class, nullable: true}
		}
	}
	if len(arguments) == 0 {
		return exprType{nullable: true}
	}
	switch name {
	case "coalesce", "ifnull", "greatest", "least":
		return commonType(b.typesOf(arguments...)...)
	case "if":
		return commonType(b.typesOf(arguments[1:]...)...)
	case "nullif":
		return commonType(b.typeOf(arguments[0]))
	case "abs", "mod", "floor", "ceil", "ceiling":
		return numberType(b.typesOf(arguments...)...)
	case "round", "truncate":
		t := numberType(b.typeOf(arguments[0]))
		t.rounded = t.rounded || t.isFloat()
		return t
	case "left", "right", "mid", "repeat":
		return textType(b.typeOf(arguments[0]))
	}
	if slices.Contains(textFunctions, name) {
		return textType(b.typesOf(arguments...)...).unlessCollated(arguments...)
	}
	return exprType{nullable: true}
}

// unlessCollated forgets the collation where an argument brings one that the planner does not follow.
func (t exprType) unlessCollated(arguments ...sqlparser.Expr) exprType {
	for _, argument := range arguments {
		switch argument.(type) {
		case *sqlparser.ColName, *sqlparser.Literal, nil:
		default:
			t.collation = ""
		}
	}
	return t
}

// typeOfSpecialForm covers what the parser gives a node type of its own.
func (b *builder) typeOfSpecialForm(e sqlparser.Expr) exprType {
	class := vschema.ClassUnknown
	switch n := e.(type) {
	case *sqlparser.ComparisonExpr, *sqlparser.BetweenExpr, *sqlparser.IsExpr, *sqlparser.AndExpr, *sqlparser.OrExpr,
		*sqlparser.XorExpr, *sqlparser.NotExpr, *sqlparser.ExistsExpr, *sqlparser.ExtractFuncExpr,
		*sqlparser.TimestampDiffExpr, *sqlparser.LocateExpr, *sqlparser.RegexpLikeExpr:
		class = vschema.ClassInt
	case *sqlparser.MatchExpr:
		class = vschema.ClassDouble
	case *sqlparser.SubstrExpr:
		return textType(b.typeOf(n.Name))
	case *sqlparser.TrimFuncExpr:
		return textType(b.typeOf(n.StringArg)).unlessCollated(n.TrimArg)
	case *sqlparser.CollateExpr, *sqlparser.ConvertUsingExpr, *sqlparser.JSONUnquoteExpr:
		class = vschema.ClassText
	case *sqlparser.CastExpr:
		class = classOfCast(n.Type)
	case *sqlparser.ConvertExpr:
		class = classOfCast(n.Type)
	case *sqlparser.IntervalDateExpr:
		if b.typeOf(n.Date).is(vschema.ClassDate, vschema.ClassDatetime, vschema.ClassTimestamp) {
			class = vschema.ClassDatetime
		}
	}
	return exprType{class: class, nullable: true}
}

func classOfCast(to *sqlparser.ConvertType) vschema.Class {
	name, _, _ := strings.Cut(strings.ToLower(to.Type), " ")
	return map[string]vschema.Class{
		"signed": vschema.ClassInt, "unsigned": vschema.ClassInt, "decimal": vschema.ClassDecimal,
		"double": vschema.ClassDouble, "char": vschema.ClassText, "binary": vschema.ClassBinary,
		"date": vschema.ClassDate, "datetime": vschema.ClassDatetime, "time": vschema.ClassTime,
	}[name]
}
