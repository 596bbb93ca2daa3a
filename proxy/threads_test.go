package proxy

import "testing"

func TestThreadsRiseAtOnceAndFallSlowly(t *testing.T) {
	fit := threadFit{threads: 1, most: 6}
	for _, step := range []struct {
		cores         float64
		checks, wants int
	}{
		{0.7, 100, 1}, {0.95, 1, 2}, {1.9, 1, 4}, {4, 5, 6}, {3.5, 100, 6}, {0.1, calmChecks, 6}, {0.1, 1, 3}, {0.1, 100, 1},
	} {
		got := 0
		for range step.checks {
			got = fit.next(step.cores)
		}
		if got != step.wants {
			t.Fatalf("after %d checks at %v cores: %d threads, want %d", step.checks, step.cores, got, step.wants)
		}
	}
}
