package bench

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var (
	rounds    = flag.Int("rounds", 5, "how many times each side is measured")
	roundTime = flag.Duration("round", 2*time.Second, "the length of a round under sysbench; other rounds take a fifth of it")
)

// sample is what one side did in one round.
type sample struct {
	operations float64
	elapsed    time.Duration
	p50, p99   time.Duration
	cpu        time.Duration
	// grownKB is by how much the proxy's resident memory rose above where it started.
	grownKB float64
}

// figures are the medians of a side's rounds.
type figures struct{ rate, p50, p99, cpu, grownKB float64 }

func median(samples []sample, of func(sample) float64) float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = of(s)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// compare runs work on each side in turn, after a round to warm up, and prints the figures with their ratios to the first side's.
func compare(b *testing.B, work func(side) sample, sides ...side) []figures {
	samples := make([][]sample, len(sides))
	for round := range *rounds + 1 {
		for i, s := range sides {
			if measured := watched(s.pid, func() sample { return work(s) }); round > 0 || s.pid != 0 {
				samples[i] = append(samples[i], measured)
			}
		}
	}
	all := make([]figures, len(sides))
	for i, s := range sides {
		all[i] = summarize(samples[i])
		line := fmt.Sprintf("%-52s %-10s %9.1f/s  p50 %9.3f ms  p99 %9.3f ms", strings.TrimPrefix(b.Name(), "Benchmark"), s.name, all[i].rate, all[i].p50, all[i].p99)
		if s.pid != 0 {
			line += fmt.Sprintf("  cpu %9.1f µs  memory %+5.1f MB", all[i].cpu, all[i].grownKB/1024)
		}
		if i > 0 {
			line += fmt.Sprintf("  | rate ×%.2f  time ×%.2f", all[i].rate/all[0].rate, all[i].p50/all[0].p50)
		}
		if i > 0 && s.pid != 0 && sides[0].pid != 0 {
			line += fmt.Sprintf("  cpu ×%.2f", all[i].cpu/all[0].cpu)
		}
		fmt.Println(line)
	}
	return all
}

// summarize counts the warm-up round towards memory alone, since that is when it grows.
func summarize(samples []sample) (f figures) {
	for _, s := range samples {
		f.grownKB = max(f.grownKB, s.grownKB)
	}
	samples = samples[len(samples)-*rounds:]
	f.rate = median(samples, func(s sample) float64 { return s.operations / s.elapsed.Seconds() })
	f.p50 = median(samples, func(s sample) float64 { return s.p50.Seconds() * 1e3 })
	f.p99 = median(samples, func(s sample) float64 { return s.p99.Seconds() * 1e3 })
	f.cpu = median(samples, func(s sample) float64 { return s.cpu.Seconds() * 1e6 / s.operations })
	return f
}

func watched(pid int, work func() sample) sample {
	if pid == 0 {
		return work()
	}
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0) // resets the peak; if not, the figure errs on the high side
	cpu, resident := cpuTime(pid), memoryKB(pid, "VmRSS")
	s := work()
	s.cpu, s.grownKB = cpuTime(pid)-cpu, memoryKB(pid, "VmHWM")-resident
	return s
}

func cpuTime(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, thread := range threads {
		total += time.Duration(numberIn(thread, `^(\d+)`))
	}
	return total
}

func memoryKB(pid int, field string) float64 {
	return numberIn(fmt.Sprintf("/proc/%d/status", pid), field+`:\s+(\d+)`)
}

func numberIn(path, pattern string) float64 {
	text, _ := os.ReadFile(path) // a thread may have ended
	return numberFrom(string(text), pattern)
}

func numberFrom(text, pattern string) float64 {
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	n, _ := strconv.ParseFloat(match[1], 64)
	return n
}

// timed repeats an operation for a short round, and at least once.
func timed(operation func()) sample {
	var times []time.Duration
	start := time.Now()
	for len(times) == 0 || time.Since(start) < *roundTime/5 {
		began := time.Now()
		operation()
		times = append(times, time.Since(began))
	}
	elapsed := time.Since(start)
	slices.Sort(times)
	return sample{operations: float64(len(times)), elapsed: elapsed, p50: times[len(times)/2], p99: times[len(times)*99/100]}
}
