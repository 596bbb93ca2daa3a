package wire

import (
	"bytes"
	"cmp"
	"slices"
)

const (
	catalog      = "\x03def"
	typeInfoSize = 13 // the fixed fields that end a column definition
)

// Header holds a result's column definitions as a server sent them. It is meant to be reused.
type Header struct {
	packets []byte
	ends    []int
	formats []format
}

// Naming turns the physical names in column definitions into those that the client knows.
type Naming struct {
	Keyspace string            // replaces the database; empty keeps it
	Tables   map[string]string // physical table to the name that the client wrote
}

// definition is a column definition cut into its fields.
type definition struct {
	schema, table, orgTable, name, orgName, typeInfo []byte
}

func (def *definition) parse(packet []byte) error {
	d := decoder{rest: packet}
	d.text()
	def.schema, def.table, def.orgTable, def.name, def.orgName = d.text(), d.text(), d.text(), d.text(), d.text()
	def.typeInfo = d.take(typeInfoSize)
	return d.err()
}

func (def *definition) format() format {
	info := def.typeInfo
	return format{length: uint32(littleEndian(info[3:7])), kind: info[7], flags: uint16(littleEndian(info[8:10])), decimals: info[10]}
}

// Reset empties the header.
func (h *Header) Reset() { h.packets, h.ends, h.formats = h.packets[:0], h.ends[:0], h.formats[:0] }

// Size is the number of bytes of the definitions.
func (h *Header) Size() int { return len(h.packets) }

// Len is the number of columns.
func (h *Header) Len() int { return len(h.ends) }

// SameTypes tells whether both headers have as many columns, with the same types.
func (h *Header) SameTypes(other *Header) bool {
	return slices.EqualFunc(h.formats, other.formats, func(a, b format) bool { return a.kind == b.kind })
}

// SameNames tells whether both headers have as many columns, with the same names.
func (h *Header) SameNames(other *Header) bool {
	for i := range min(h.Len(), other.Len()) {
		// An expression is named by its text, which may hold the shard's own share of a list.
		if a, b := h.definition(i), other.definition(i); len(a.orgName) > 0 && len(b.orgName) > 0 && !bytes.EqualFold(a.name, b.name) {
			return false
		}
	}
	return h.Len() == other.Len()
}

// Add copies one column definition packet.
func (h *Header) Add(packet []byte) error {
	var def definition
	if err := def.parse(packet); err != nil {
		return err
	}
	h.packets = append(h.packets, packet...)
	h.ends = append(h.ends, len(h.packets))
	h.formats = append(h.formats, def.format())
	return nil
}

// CopyFirst makes the header hold the first n columns of another. n is at least 1.
func (h *Header) CopyFirst(other *Header, n int) {
	h.packets = append(h.packets[:0], other.packets[:other.ends[n-1]]...)
	h.ends, h.formats = append(h.ends[:0], other.ends[:n]...), append(h.formats[:0], other.formats[:n]...)
}

func (h *Header) definition(i int) (def definition) {
	start := 0
	if i > 0 {
		start = h.ends[i-1]
	}
	_ = def.parse(h.packets[start:h.ends[i]]) // Add has checked it.
	return def
}

// Columns decodes the definitions.
func (h *Header) Columns(naming Naming) []Column {
	columns := make([]Column, h.Len())
	for i, f := range h.formats {
		def := h.definition(i)
		c := Column{
			Schema: string(def.schema), Table: string(def.table), OrgTable: string(def.orgTable),
			Name: string(def.name), OrgName: string(def.orgName), Collation: uint16(littleEndian(def.typeInfo[1:3])),
			Length: f.length, Type: f.kind, Flags: f.flags, Decimals: f.decimals,
		}
		schema, table, orgTable := naming.replacements(&def)
		c.Schema, c.Table, c.OrgTable = cmp.Or(schema, c.Schema), cmp.Or(table, c.Table), cmp.Or(orgTable, c.OrgTable)
		columns[i] = c
	}
	return columns
}

// replacements gives the new names of a definition; an empty one stays as it is.
func (n Naming) replacements(def *definition) (schema, table, orgTable string) {
	if len(def.schema) > 0 && string(def.schema) != "information_schema" {
		schema = n.Keyspace
	}
	orgTable = n.Tables[string(def.orgTable)]
	if string(def.table) == string(def.orgTable) { // else it is the client's alias
		table = orgTable
	}
	return schema, table, orgTable
}

func (h *Header) appendDefinition(dst []byte, i int, naming Naming) []byte {
	def := h.definition(i)
	schema, table, orgTable := naming.replacements(&def)
	dst = appendName(append(dst, catalog...), schema, def.schema)
	dst = appendName(appendName(dst, table, def.table), orgTable, def.orgTable)
	return append(appendText(appendText(dst, def.name), def.orgName), def.typeInfo...)
}

func appendName(dst []byte, replacement string, original []byte) []byte {
	if replacement != "" {
		return appendText(dst, replacement)
	}
	return appendText(dst, original)
}

func appendColumn(dst []byte, c *Column) []byte {
	dst = append(dst, catalog...)
	for _, name := range [...]string{c.Schema, c.Table, c.OrgTable, c.Name, c.OrgName} {
		dst = appendText(dst, name)
	}
	dst = appendFixed(append(dst, typeInfoSize-1), uint64(c.Collation), 2)
	dst = append(appendFixed(dst, uint64(c.Length), 4), c.Type)
	return append(appendFixed(dst, uint64(c.Flags), 2), c.Decimals, 0, 0)
}
