package vschema

import (
	"encoding/hex"
	"errors"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
)

func bound(vindexType, columnType, collation string) *ColumnVindex {
	column := &Column{Name: "k", Type: columnType, Class: ClassOf(columnType), Collation: collation, Unsigned: columnType == "bigint unsigned"}
	cv := ColumnVindex{Vindex: &Vindex{Name: "v", Type: vindexType, Unique: true, function: functions[vindexType]}, Columns: []string{"k"}}
	return cv.bind(&TableSchema{Columns: []*Column{column}})
}

func value(kind ValueKind, text string) Value { return Value{Kind: kind, Bytes: []byte(text)} }

// These ids are where rows lie on users' shards. They must never change.
func TestKeyspaceIDs(t *testing.T) {
	const ci = "utf8mb4_0900_ai_ci"
	for _, c := range []struct{ vindex, column, collation, text, want string }{
		{"hash", "bigint", "", "1", "166b40b44aba4bd6"},
		{"hash", "bigint", "", "4", "d2fd8867d50d2dfe"},
		{"hash", "bigint", "", "-1", "355550b2150e2451"},
		{"hash", "bigint unsigned", "", "18446744073709551615", "355550b2150e2451"},
		{"hash", "varchar(9)", ci, "1", "166b40b44aba4bd6"},
		{"numeric", "int", "", "8", "0000000000000008"},
		{"reverse_bits", "int", "", "1", "8000000000000000"},
		{"reverse_bits", "int", "", "6", "6000000000000000"},
		{"binary", "varbinary(9)", "", "test1", "7465737431"},
		{"binary", "int", "", "1", "31"},
		{"binary_md5", "varbinary(9)", "", "Test", "0cbc6611f5540bd0809a388dc95a615b"},
		{"binary_md5", "int", "", "1", "c4ca4238a0b923820dcc509a6f75849b"},
		{"xxhash", "varchar(9)", "utf8mb4_0900_bin", "test1", "d01ab7e4d6978f0b"},
		{"xxhash", "int", "", "1", "d46405367612b4b7"},
		{"xxhash", "int", "", "-1", "d8e2a6a7c8c7623d"},
		{"unicode_loose_xxhash", "varchar(9)", ci, "Test", "42d21361087a4c07"},
		{"unicode_loose_xxhash", "varchar(9)", ci, "Tést ", "42d21361087a4c07"},
		{"unicode_loose_xxhash", "varchar(9)", ci, "Bést", "926975b9ce2ec316"},
		{"unicode_loose_xxhash", "varchar(9)", "utf8mb4_bin", " Test", "4fcb8be34ec05775"},
		{"unicode_loose_md5", "varchar(9)", ci, "Test", "0b5edbb401fd7524393690491d64f1f5"},
		{"unicode_loose_md5", "varchar(9)", ci, "TÉST", "0b5edbb401fd7524393690491d64f1f5"},
		{"collation_xxhash", "varchar(9)", "utf8mb4_general_ci", "Tést ", "8ea3e214da302327"},
		{"collation_xxhash", "varchar(9)", "utf8mb4_unicode_ci", "Test", "ce2a0742d27cbeda"},
		{"collation_xxhash", "varchar(9)", "latin1_swedish_ci", "Tést", "718caffffcdc5a97"},
		{"collation_xxhash", "varchar(9)", ci, "Test", "6135de9771a66e21"},
	} {
		cv := bound(c.vindex, c.column, c.collation)
		placed, err := cv.Place([]byte{0xAA}, value(String, c.text))
		located, ok := cv.Locate([]byte{0xAA}, value(String, c.text))
		if hex.EncodeToString(placed) != "aa"+c.want || hex.EncodeToString(located) != "aa"+c.want || err != nil || !ok {
			t.Errorf("%+v: placed at %x (%v), located at %x (%v)", c, placed, err, located, ok)
		}
	}
}

func TestSpellingsOfAnInteger(t *testing.T) {
	cv := bound("xxhash", "bigint", "")
	want, _ := cv.Locate(nil, value(Int, "7"))
	for _, v := range []Value{value(Int, "007"), value(Int, "+7"), value(String, "07"), value(Decimal, "7.0"), value(Float, "0.7e1"), value(Hex, "\x07")} {
		if got, ok := cv.Locate(nil, v); !ok || string(got) != string(want) {
			t.Errorf("%q is located at %x (%v), want %x", v.Bytes, got, ok, want)
		}
	}
}

func TestUncertainValues(t *testing.T) {
	for _, c := range []struct {
		vindex, column, collation string
		value                     Value
		code                      uint16
	}{
		{"hash", "bigint", "", value(String, "7 dwarfs"), mysql.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD},
		{"hash", "bigint", "", value(Float, "9007199254740993e0"), mysql.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD},
		{"hash", "varchar(9)", "utf8mb4_bin", value(String, "abc"), mysql.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD},
		{"numeric", "bigint", "", value(Int, "-1"), mysql.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD},
		{"unicode_loose_md5", "varbinary(9)", "", value(Binary, "\xff"), mysql.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD},
		{"collation_xxhash", "varchar(9)", "latin1_swedish_ci", value(String, "語"), mysql.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD},
		{"xxhash", "datetime", "", value(String, "2024-01-01 00:00:00.5"), mysql.ER_TRUNCATED_WRONG_VALUE},
	} {
		cv := bound(c.vindex, c.column, c.collation)
		_, err := cv.Place(nil, c.value)
		refusal, _ := errors.AsType[*mysql.MyError](err)
		if _, ok := cv.Locate(nil, c.value); ok || refusal == nil || refusal.Code != c.code {
			t.Errorf("%s on %s, %q: located %v, placed with %v", c.vindex, c.column, c.value.Bytes, ok, err)
		}
	}
}

func TestNullKey(t *testing.T) {
	cv := bound("hash", "bigint", "")
	if _, err := cv.Place(nil, Value{}); err == nil || err.Error() != "ERROR 1048 (23000): Column 'k' cannot be null" {
		t.Errorf("NULL in a NOT NULL column: %v", err)
	}
	cv.Column.Nullable = true
	if id, err := cv.Place(nil, Value{}); err != nil || hex.EncodeToString(id) != "8ca64de9c1b123a7" {
		t.Errorf("NULL is placed at %x, %v; want the id of 0", id, err)
	}
}

func TestUnsoundPairNeverNarrows(t *testing.T) {
	cv := bound("xxhash", "varchar(9)", "utf8mb4_0900_ai_ci")
	if _, ok := cv.Locate(nil, value(String, "a")); ok || cv.Sound() || cv.Colocated(cv) {
		t.Error("a byte-wise vindex was trusted with a case-insensitive column")
	}
}

func TestLocateDoesNotAllocateForIntegers(t *testing.T) {
	cv, buffer, v := bound("xxhash", "bigint", ""), make([]byte, 0, 16), value(Int, "123456")
	if allocations := testing.AllocsPerRun(100, func() { cv.Locate(buffer, v) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestShardFor(t *testing.T) {
	schema := mustBuild(t, define(t, "ks", "-40,40-80,80-", ""))
	for id, want := range map[string]string{"": "-40", "3fff": "-40", "40": "40-80", "4000": "40-80", "7f": "40-80", "80": "80-", "ffff": "80-"} {
		raw, _ := hex.DecodeString(id)
		if got := schema.Keyspaces["ks"].ShardFor(raw); got.Name != want || !got.Range.Contains(raw) {
			t.Errorf("%q is on %s, want %s", id, got, want)
		}
	}
}
