package vschema

import (
	"fmt"
	"strings"
)

// Fault is one thing wrong with a document.
type Fault struct {
	Place, Cause string
}

func (f Fault) String() string { return f.Place + ": " + f.Cause }

// Faults collects all that is wrong, so that the user can fix it in one go.
type Faults []Fault

// Addf records a fault.
func (f *Faults) Addf(place, format string, args ...any) {
	*f = append(*f, Fault{Place: place, Cause: fmt.Sprintf(format, args...)})
}

// Err returns the faults as an error, or nil if there are none.
func (f Faults) Err() error {
	if len(f) == 0 {
		return nil
	}
	return f
}

func (f Faults) Error() string {
	if len(f) == 1 {
		return f[0].String()
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d faults:", len(f))
	for _, fault := range f {
		text.WriteString("\n  " + fault.String())
	}
	return text.String()
}
