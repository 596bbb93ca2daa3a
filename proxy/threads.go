package proxy

import (
	"context"
	"math"
	"os"
	"runtime"
	"syscall"
	"time"
)

const (
	threadCheck = 50 * time.Millisecond
	// Threads are doubled when those in use are this busy, and cut once fewer would have done for a while.
	busyShare, calmShare = 0.85, 0.6
	calmChecks           = 40
)

// fitThreads gives the Go scheduler only as many threads as the load needs. With a thread to spare, it wakes
// one for nearly every packet, which costs more than answering a short query. GOMAXPROCS turns this off.
func fitThreads(ctx context.Context) {
	if os.Getenv("GOMAXPROCS") != "" {
		return
	}
	most := runtime.GOMAXPROCS(1)
	defer runtime.SetDefaultGOMAXPROCS()
	ticker := time.NewTicker(threadCheck)
	defer ticker.Stop()
	fit := threadFit{threads: 1, most: most}
	for used, since := cpuUsed(), time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		usedBefore, before := used, since
		used, since = cpuUsed(), time.Now()
		runtime.GOMAXPROCS(fit.next(float64(used-usedBefore) / float64(since.Sub(before))))
	}
}

type threadFit struct{ threads, most, calm int }

// next takes the cores that were just in use, and returns the number of threads.
func (f *threadFit) next(cores float64) int {
	needed := max(int(math.Ceil(cores/calmShare)), 1)
	switch {
	case cores > busyShare*float64(f.threads):
		f.threads, f.calm = min(2*f.threads, f.most), 0
	case needed >= f.threads:
		f.calm = 0
	case f.calm == calmChecks:
		f.threads, f.calm = max(needed, f.threads/2), 0
	default:
		f.calm++
	}
	return f.threads
}

func cpuUsed() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a wrong argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
