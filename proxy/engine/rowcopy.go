package engine

import "github.com/switchyard-sql/switchyard/proxy/wire"

// keptRow holds a copy of a row in memory that it reuses.
type keptRow struct {
	row   wire.Row
	cells []byte
}

func (k *keptRow) keep(row wire.Row) {
	size := 1
	for _, cell := range row {
		size += len(cell)
	}
	if size > cap(k.cells) {
		k.cells = make([]byte, 0, 2*size)
	}
	k.row, k.cells = k.row[:0], k.cells[:0]
	for _, cell := range row {
		if cell != nil {
			start := len(k.cells)
			k.cells = append(k.cells, cell...)
			cell = k.cells[start:len(k.cells):len(k.cells)]
		}
		k.row = append(k.row, cell)
	}
}

// rowArena copies rows into a few large allocations.
type rowArena struct {
	bytes []byte
	cells [][]byte
}

func (a *rowArena) keep(row wire.Row) wire.Row {
	const blockBytes, blockCells = 8 << 10, 512
	if len(row) > cap(a.cells)-len(a.cells) {
		a.cells = make([][]byte, 0, max(len(row), blockCells))
	}
	first := len(a.cells)
	for _, cell := range row {
		if cell != nil {
			if len(cell) >= cap(a.bytes)-len(a.bytes) {
				a.bytes = make([]byte, 0, max(len(cell), blockBytes))
			}
			a.bytes = append(a.bytes, cell...)
			cell = a.bytes[len(a.bytes)-len(cell) : len(a.bytes) : len(a.bytes)]
		}
		a.cells = append(a.cells, cell)
	}
	return a.cells[first:len(a.cells):len(a.cells)]
}
