package config

import (
	"errors"
	"fmt"
	"reflect"
	"time"
)

// Limits bound what clients can make a proxy hold or wait for.
type Limits struct {
	Connections        int           `key:"connections"`
	PacketSize         Size          `key:"packet_size"`
	PreparedStatements int           `key:"prepared_statements"` // of one connection
	CursorSize         Size          `key:"cursor_size"`
	QueryMemory        Size          `key:"query_memory"`
	ProcessMemory      Size          `key:"process_memory"`
	LoginTime          time.Duration `key:"login_time"`
	IdleTransaction    time.Duration `key:"idle_transaction"`
	DrainTime          time.Duration `key:"drain_time"`
}

func defaultLimits() Limits {
	return Limits{
		Connections: 20000, PacketSize: 64 << 20, PreparedStatements: 16382, CursorSize: 1 << 30,
		QueryMemory: 256 << 20, ProcessMemory: 1 << 30,
		LoginTime: 10 * time.Second, IdleTransaction: 30 * time.Minute, DrainTime: 25 * time.Second,
	}
}

// checkPositive refuses a zero or negative number, size or duration anywhere in a section.
func checkPositive(section reflect.Value, prefix string) error {
	var faults []error
	for field, value := range section.Fields() {
		name := prefix + field.Tag.Get(tagName)
		if value.Kind() == reflect.Struct {
			faults = append(faults, checkPositive(value, name+"."))
		} else if value.CanInt() && value.Int() <= 0 {
			faults = append(faults, fmt.Errorf("%s: must be above zero, not %v", name, value))
		}
	}
	return errors.Join(faults...)
}
