package lexer

import (
	"bytes"
	"encoding/hex"
	"math/big"
	"strings"
)

// QuoteName makes name an identifier under every sql_mode.
func QuoteName(name string) string {
	return string(AppendName(nil, name))
}

// AppendName appends name as an identifier.
func AppendName(dst []byte, name string) []byte {
	return append(append(append(dst, '`'), strings.ReplaceAll(name, "`", "``")...), '`')
}

// QuoteString makes text a string literal for a connection in the given mode.
func QuoteString(text string, mode Mode) string {
	return string(AppendString(nil, []byte(text), mode))
}

// AppendString appends text as a string literal. Quotes are doubled, never
// escaped, so that the literal ends in the same place under any other mode too.
func AppendString(dst, text []byte, mode Mode) []byte {
	dst = append(dst, '\'')
	start := 0
	for i, c := range text {
		if c == '\'' || c == '\\' && mode&NoBackslashEscapes == 0 {
			dst = append(dst, text[start:i+1]...)
			start = i
		}
	}
	return append(append(dst, text[start:]...), '\'')
}

// Unquote returns the content of a String token. It appends to buf only when
// there is something to unescape; otherwise the result points into literal.
func Unquote(buf, literal []byte, mode Mode) []byte {
	quote, body := literal[0], literal[1:len(literal)-1]
	escapes := mode&NoBackslashEscapes == 0 && bytes.IndexByte(body, '\\') >= 0
	if !escapes && bytes.IndexByte(body, quote) < 0 {
		return body
	}
	for i := 0; i < len(body); i++ {
		c := body[i]
		switch {
		case c == quote:
			i++
		case c == '\\' && escapes:
			i++
			if c = Unescape(body[i]); c == '%' || c == '_' {
				buf = append(buf, '\\') // LIKE reads these later
			}
		}
		buf = append(buf, c)
	}
	return buf
}

// Unescape returns the byte that a backslash and c stand for.
func Unescape(c byte) byte {
	if i := strings.IndexByte("0bnrtZ", c); i >= 0 {
		return "\x00\b\n\r\t\x1a"[i]
	}
	return c
}

// decodeDigits returns the bytes of a Hex or Bit token.
func decodeDigits(t Token) []byte {
	digits := strings.TrimSuffix(string(t.Text[2:]), "'")
	if t.Kind == Hex {
		decoded, _ := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits) // the scanner checked them
		return decoded
	}
	var n big.Int
	n.SetString("0"+digits, 2)
	return n.FillBytes(make([]byte, (len(digits)+7)/8))
}
