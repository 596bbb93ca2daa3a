package stats

import (
	"sync/atomic"
	"time"
)

// bounds are the upper ends of the latency buckets.
var bounds = [...]time.Duration{
	100 * time.Microsecond, 250 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond,
	100 * time.Millisecond, 250 * time.Millisecond, time.Second, 5 * time.Second, 30 * time.Second,
}

// Totals sums up some statements.
type Totals struct {
	Count  uint64        `json:"count"`
	Errors uint64        `json:"errors"`
	Time   time.Duration `json:"nanoseconds"`
}

// series is a latency histogram with a count of errors. Prometheus's own costs twice as much to update.
type series struct {
	time    atomic.Int64
	buckets [len(bounds) + 1]atomic.Uint64
	errors  atomic.Uint64
}

func (s *series) observe(elapsed time.Duration, failed bool) {
	bucket := 0
	for bucket < len(bounds) && elapsed > bounds[bucket] {
		bucket++
	}
	s.buckets[bucket].Add(1)
	s.time.Add(int64(elapsed))
	if failed {
		s.errors.Add(1)
	}
}

func (s *series) totals() Totals {
	sum := Totals{Errors: s.errors.Load(), Time: time.Duration(s.time.Load())}
	for i := range s.buckets {
		sum.Count += s.buckets[i].Load()
	}
	return sum
}

// cumulative gives, for each bound in seconds, the statements that took no longer.
func (s *series) cumulative() map[float64]uint64 {
	counts, sum := make(map[float64]uint64, len(bounds)), uint64(0)
	for i, bound := range bounds {
		sum += s.buckets[i].Load()
		counts[bound.Seconds()] = sum
	}
	return counts
}
