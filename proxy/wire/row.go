package wire

import "fmt"

// In a binary row the NULL bitmap starts at this bit.
const rowBitmapOffset = 2

// RowDecoder turns row packets into Rows. It reuses its memory, so a Row is valid until the next call.
type RowDecoder struct {
	cells Row
	text  []byte // of the binary values in cells
}

// Decode decodes a row of the result that header describes.
func (r *RowDecoder) Decode(header *Header, packet []byte, binary bool) (Row, error) {
	d := decoder{rest: packet}
	r.cells = r.cells[:0]
	if binary {
		r.decodeBinary(&d, header.formats)
	} else {
		r.decodeText(&d, header.Len())
	}
	return r.cells, d.err()
}

// Forget drops the references to the last packet, which may be large.
func (r *RowDecoder) Forget() { clear(r.cells) }

func (r *RowDecoder) decodeText(d *decoder, columns int) {
	for range columns {
		if len(d.rest) > 0 && d.rest[0] == nullCell {
			d.take(1)
			r.cells = append(r.cells, nil)
		} else {
			r.cells = append(r.cells, d.text())
		}
	}
}

func (r *RowDecoder) decodeBinary(d *decoder, formats []format) {
	d.take(1)
	nulls := d.take(uint64(bitmapSize(len(formats) + rowBitmapOffset)))
	r.text = r.text[:0]
	for i, f := range formats {
		var cell []byte
		if !d.short && !bitIsSet(nulls, i+rowBitmapOffset) {
			cell = d.value(f.kind)
			if !isString(f.kind) {
				start := len(r.text)
				r.text = f.appendText(r.text, cell)
				cell = r.text[start:len(r.text):len(r.text)]
			}
		}
		r.cells = append(r.cells, cell)
	}
}

func appendTextRow(dst []byte, row Row) []byte {
	for _, cell := range row {
		if cell == nil {
			dst = append(dst, nullCell)
		} else {
			dst = appendText(dst, cell)
		}
	}
	return dst
}

func appendBinaryRow(dst []byte, formats []format, row Row) ([]byte, error) {
	dst = append(dst, 0)
	nulls := len(dst)
	dst = append(dst, make([]byte, bitmapSize(len(row)+rowBitmapOffset))...)
	for i, cell := range row {
		if cell == nil {
			setBit(dst[nulls:], i+rowBitmapOffset)
			continue
		}
		var err error
		if dst, err = formats[i].appendBinary(dst, cell); err != nil {
			return nil, fmt.Errorf("encode column %d: %w", i+1, err)
		}
	}
	return dst, nil
}

func bitmapSize(bits int) int { return (bits + 7) / 8 }

func bitIsSet(bitmap []byte, i int) bool { return bitmap[i/8]&(1<<(i%8)) != 0 }

func setBit(bitmap []byte, i int) { bitmap[i/8] |= 1 << (i % 8) }
