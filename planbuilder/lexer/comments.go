package lexer

import (
	"bytes"
	"strconv"
)

// serverVersion decides which version comments hold SQL.
const serverVersion = 80499

// commentVersion reads five digits, or six when a space follows them.
func (s *scanner) commentVersion(start int) (version, end int) {
	digits := s.run(start, isDigit) - start
	switch {
	case digits < 5:
		return 0, start
	case digits > 6 || !isSpace(s.at(start+6)):
		digits = 5
	}
	version, _ = strconv.Atoi(string(s.sql[start : start+digits]))
	return version, start + digits
}

func (s *scanner) blockComment() Kind {
	kind, body := Comment, s.pos+2
	switch s.at(body) {
	case '+':
		kind = Hint
	case 'M': // MariaDB's own version comment
		s.sawConditional = s.sawConditional || s.at(body+1) == '!'
	case '!':
		body = s.pastNestedComments(body)
	}
	n := bytes.Index(s.sql[body:], []byte("*/"))
	if n < 0 {
		s.pos = len(s.sql)
		return Invalid
	}
	s.pos = body + n + 2
	return kind
}

// pastNestedComments skips the comments that a comment for a later version may hold.
func (s *scanner) pastNestedComments(i int) int {
	for ; i < len(s.sql) && !bytes.HasPrefix(s.sql[i:], []byte("*/")); i++ {
		if bytes.HasPrefix(s.sql[i:], []byte("/*")) {
			n := bytes.Index(s.sql[i+2:], []byte("*/"))
			if n < 0 {
				return len(s.sql)
			}
			i += n + 3
		}
	}
	return i
}

// withoutConditionals resolves version comments, so that no server, whatever
// its version, can find other SQL in the text than we did.
func withoutConditionals(sql []byte, mode Mode) []byte {
	s := scanner{sql: sql, mode: mode}
	plain := make([]byte, 0, len(sql))
	for end := 0; ; end = s.pos {
		t := s.nextWithComments()
		if gap := sql[end:t.Start]; bytes.IndexByte(gap, '*') < 0 {
			plain = append(plain, gap...)
		} else {
			plain = append(plain, ' ')
		}
		switch t.Kind {
		case End:
			return plain
		case Comment:
			plain = append(plain, ' ')
		default:
			if t.Is("-") && bytes.HasSuffix(plain, t.Text) {
				plain = append(plain, ' ') // A space after both would start a comment.
			}
			plain = append(plain, t.Text...)
		}
	}
}
