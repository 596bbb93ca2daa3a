package proxy

import "testing"

func TestPanicEndsOnlyItsClient(t *testing.T) {
	var c client
	if !c.guard(func() {}) {
		t.Error("a client left after a step that went well")
	}
	if c.guard(func() { c.scanned.Slots[0].Param++ }) {
		t.Error("a client stayed after a panic")
	}
}
