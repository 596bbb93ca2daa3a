package engine

import (
	"bytes"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// makeLiteral replaces DEFAULT and expressions in the needed cells by their values, so that each is evaluated once.
func (in *inserter) makeLiteral(rows []newRow) error {
	const mostPerSelect = 1000
	for _, i := range in.needed {
		var unknown []*[]byte
		for _, row := range rows {
			cell := &row.cells[i]
			if bytes.EqualFold(*cell, defaultCell) {
				var err error
				if *cell, err = in.defaultOf(in.columns[i]); err != nil {
					return err
				}
			}
			if _, isLiteral := in.valueOf(*cell); !isLiteral {
				unknown = append(unknown, cell)
			}
		}
		for cells := range slices.Chunk(unknown, mostPerSelect) {
			if err := in.evaluate(in.columns[i], cells); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *inserter) evaluate(c *vschema.Column, cells []*[]byte) error {
	sql := []byte("select ")
	for _, cell := range cells {
		sql = append(append(sql, *cell...), " as _,"...)
	}
	values, ok, err := in.runInner(string(sql[:len(sql)-1]))
	switch {
	case wire.HasCode(err, mysql.ER_BAD_FIELD_ERROR):
		return notSupported("a key of %s that is computed from other columns of the new row", in.Table)
	case err != nil:
		return err
	case ok.Warnings > 0 && !in.plan.CallsStored: // An INSERT may fail where a SELECT warns, but a stored function must run once.
		return in.convert(c, cells)
	}
	for i, literal := range literals(values.Header, values.Rows[0]) {
		*cells[i] = literal
	}
	return nil
}

func (in *inserter) defaultOf(c *vschema.Column) ([]byte, error) {
	switch {
	case c == in.duties.Generated:
	case c.DefaultExpr != "":
		return []byte(c.DefaultExpr), nil
	case c.Default != nil && (c.Class == vschema.ClassBit || c.Class == vschema.ClassBinary && bytes.HasPrefix([]byte(*c.Default), []byte("0x"))):
		return []byte(*c.Default), nil
	case c.Default != nil:
		return appendText(nil, "utf8mb4", []byte(*c.Default)), nil
	case !c.Nullable:
		return nil, mysql.NewDefaultError(mysql.ER_NO_DEFAULT_FOR_FIELD, c.Name)
	}
	return []byte("NULL"), nil
}
