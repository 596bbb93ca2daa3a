package bench

import (
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

func sysbench(t testing.TB, s side, args ...string) string {
	host, port, err := net.SplitHostPort(s.login.Addr)
	harness.Check(t, err)
	output, err := exec.CommandContext(t.Context(), "sysbench", append([]string{
		"--mysql-host=" + host, "--mysql-port=" + port, "--mysql-user=" + s.login.User, "--mysql-password=" + s.login.Password,
		"--mysql-db=" + s.database, fmt.Sprint("--table-size=", tableRows), "--rand-type=uniform",
	}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("sysbench on %s: %v\n%s", s.name, err, output)
	}
	return string(output)
}

var histogramLine = regexp.MustCompile(`(?m)^ +([\d.]+) \|\** +(\d+)$`)

func underSysbench(b *testing.B, script string, clients int, protocol string) func(side) sample {
	return func(s side) sample {
		output := sysbench(b, s, script, "run", "--histogram", fmt.Sprint("--threads=", clients), fmt.Sprint("--time=", max(int(roundTime.Seconds()), 1)),
			"--db-ps-mode="+map[string]string{"text": "disable", "prepared": "auto"}[protocol])
		measured := sample{
			operations: numberFrom(output, `total number of events:\s+(\d+)`),
			elapsed:    time.Duration(numberFrom(output, `total time:\s+([\d.]+)s`) * float64(time.Second)),
		}
		var below float64
		for _, bucket := range histogramLine.FindAllStringSubmatch(output, -1) {
			milliseconds, _ := strconv.ParseFloat(bucket[1], 64)
			count, _ := strconv.ParseFloat(bucket[2], 64)
			if latency := time.Duration(milliseconds * float64(time.Millisecond)); below < measured.operations/2 {
				measured.p50, measured.p99 = latency, latency
			} else if below < measured.operations*0.99 {
				measured.p99 = latency
			}
			below += count
		}
		return measured
	}
}

func BenchmarkPointSelect(b *testing.B) {
	r := sharedRig(b)
	for _, clients := range []int{64, 16, 1} {
		for _, protocol := range []string{"text", "prepared"} {
			b.Run(fmt.Sprintf("%d_clients/%s", clients, protocol), func(b *testing.B) {
				compare(b, underSysbench(b, "oltp_point_select", clients, protocol), r.haproxy, r.sharded)
			})
		}
	}
}

func BenchmarkReadWrite(b *testing.B) {
	r := sharedRig(b)
	b.Run("unsharded", func(b *testing.B) {
		compare(b, underSysbench(b, "oltp_read_write", 16, "prepared"), r.haproxy, r.unsharded)
	})
	b.Run("4_shards", func(b *testing.B) {
		compare(b, underSysbench(b, "oltp_read_write", 16, "prepared"), r.haproxy, r.sharded)
	})
}
