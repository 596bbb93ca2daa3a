package engine

import (
	"strconv"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/session"
)

// loadStatement is a parsed LOAD DATA LOCAL INFILE.
type loadStatement struct {
	file string
	// verb starts the INSERT that stands for it, and table is as written, with its partitions.
	verb, table string
	charset     string
	format      fileFormat
	skipLines   int
	fields      []loadField
	assignments []loadAssignment
}

// loadField is the column or the user variable that a field is read into.
type loadField struct {
	name     string
	variable bool
}

func (f loadField) key() loadField { return loadField{strings.ToLower(f.name), f.variable} }

type loadAssignment struct {
	column string
	value  []byte
}

// loadParser notes the first fault and carries on harmlessly.
type loadParser struct {
	*lexer.Cursor
	mode lexer.Mode
	err  error
}

func (p *loadParser) require(ok bool) {
	if !ok && p.err == nil {
		p.err = p.SyntaxError()
	}
}

func (p *loadParser) text() []byte {
	cell := lexer.CellIn(p.Peek().Text, p.mode)
	value, ok := cell.Value(p.mode, "")
	p.require(ok && !p.Peek().Kind.IsNumber())
	p.Next()
	return value.Bytes
}

func parseLoad(statement *lexer.Statement) (*loadStatement, error) {
	p := &loadParser{Cursor: statement.Cursor(), mode: statement.Mode}
	if !p.Accept("load", "data") {
		return nil, notSupported("any LOAD but LOAD DATA LOCAL INFILE")
	}
	_ = p.Accept("low_priority") || p.Accept("concurrent")
	if !p.Accept("local", "infile") {
		return nil, session.ServerWideError("LOAD DATA without LOCAL")
	}
	// With LOCAL, MySQL cannot stop the client half-way, so it skips bad rows as IGNORE does.
	s := &loadStatement{file: string(p.text()), verb: "insert ignore"}
	if p.Accept("replace") {
		s.verb = "replace"
	}
	p.Accept("ignore")
	p.require(p.Accept("into", "table"))
	start := p.Rest()
	_, _, ok := p.QualifiedName()
	if p.require(ok); p.Accept("partition", "(") {
		p.Until()
		p.require(p.Accept(")"))
	}
	s.table = string(start[:len(start)-len(p.Rest())])
	if p.Accept("character", "set") || p.Accept("charset") {
		s.charset, ok = p.NameOrString()
		p.require(ok && strings.Trim(strings.ToLower(s.charset), "abcdefghijklmnopqrstuvwxyz0123456789") == "")
	}
	s.format = p.format()
	if p.Accept("ignore") {
		var err error
		s.skipLines, err = strconv.Atoi(string(p.Next().Text))
		p.require(err == nil && (p.Accept("lines") || p.Accept("rows")))
	}
	p.fields(s)
	p.require(p.AtEnd())
	if p.err == nil {
		p.err = s.checkSupported(statement.Mode)
	}
	return s, p.err
}

func (p *loadParser) format() fileFormat {
	f := fileFormat{fieldEnd: []byte("\t"), lineEnd: []byte("\n"), escape: []byte(`\`)}
	if p.mode&lexer.NoBackslashEscapes != 0 {
		f.escape = nil
	}
	for more := p.Accept("fields") || p.Accept("columns"); more && p.err == nil; {
		switch p.Accept("optionally"); {
		case p.Accept("terminated", "by"):
			f.fieldEnd = p.text()
		case p.Accept("enclosed", "by"):
			f.quote = p.text()
		case p.Accept("escaped", "by"):
			f.escape = p.text()
		default:
			more = false
		}
	}
	for more := p.Accept("lines"); more && p.err == nil; {
		switch {
		case p.Accept("terminated", "by"):
			f.lineEnd = p.text()
		case p.Accept("starting", "by"):
			f.lineStart = p.text()
		default:
			more = false
		}
	}
	return f
}

func (p *loadParser) fields(s *loadStatement) {
	if p.Accept("(") {
		for more := !p.Peek().Is(")"); more; more = p.Accept(",") {
			p.require(p.Peek().IsName() || p.Peek().Kind == lexer.UserVariable)
			field := p.Next()
			s.fields = append(s.fields, loadField{field.Name(), field.Kind == lexer.UserVariable})
		}
		p.require(p.Accept(")"))
	}
	for more := p.Accept("set"); more; more = p.Accept(",") {
		_, column, ok := p.QualifiedName()
		p.require(ok && (p.Accept("=") || p.Accept(":=")))
		s.assignments = append(s.assignments, loadAssignment{column, p.Until(",")})
	}
}

func (s *loadStatement) checkSupported(mode lexer.Mode) error {
	f := s.format
	if len(f.fieldEnd) == 0 || len(f.lineEnd) == 0 || len(f.quote) > 1 || len(f.escape) > 1 {
		return notSupported("LOAD DATA without terminators, or with a quote or escape of several characters")
	}
	switch strings.ToLower(s.charset) {
	case "gbk", "big5", "sjis", "cp932", "gb18030", "ucs2", "utf16", "utf16le", "utf32":
		return notSupported("LOAD DATA in character set %s; convert the file to utf8mb4", s.charset)
	}
	for _, assignment := range s.assignments {
		if !isSelfContained(assignment.value, mode) {
			return notSupported("subqueries, assignments, session functions and qualified names in the SET of LOAD DATA")
		}
	}
	return nil
}

// isSelfContained reports whether an expression can go to a shard as it is, since the planner has no say in it.
func isSelfContained(expression []byte, mode lexer.Mode) bool {
	for _, token := range lexer.Tokens(expression, mode) {
		name := strings.ToLower(token.Name())
		if token.IsAny("select", "table", ".", ":=") || token.Kind == lexer.SystemVariable || token.IsName() && (strings.HasSuffix(name, "_lock") ||
			name == "load_file" || name == "last_insert_id" || name == "database" || name == "schema") {
			return false
		}
	}
	return true
}
