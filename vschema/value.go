package vschema

// Value is a literal, a bound parameter or a cell, before MySQL has converted it for a column.
type Value struct {
	Kind  ValueKind
	Bytes []byte
	// Charset is that of a String. Empty means utf8mb4.
	Charset string
}

// ValueKind says how to read the bytes of a Value.
type ValueKind uint8

// The kinds of values. The bytes of Int, Decimal and Float are the number's text, with its sign.
const (
	Null ValueKind = iota
	Int
	Decimal
	Float
	// String is unescaped text.
	String
	// Binary is _binary '..' or a blob.
	Binary
	// Hex is the decoded bytes of 0x07, x'07' or b'1', which are a number in a numeric column.
	Hex
)

// Value types a cell that was read from the column, in UTF-8. A nil cell is NULL.
func (c *Column) Value(cell []byte) Value {
	switch {
	case cell == nil:
		return Value{Kind: Null}
	case c.Class == ClassInt || c.Class == ClassYear:
		return Value{Kind: Int, Bytes: cell}
	case c.Class == ClassDecimal:
		return Value{Kind: Decimal, Bytes: cell}
	case c.Class == ClassFloat || c.Class == ClassDouble:
		return Value{Kind: Float, Bytes: cell}
	case c.Class == ClassBinary || c.Class == ClassBit || c.Class == ClassGeometry:
		return Value{Kind: Binary, Bytes: cell}
	}
	return Value{Kind: String, Bytes: cell}
}
