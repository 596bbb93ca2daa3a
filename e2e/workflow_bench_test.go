package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

const wideSchema = `create table wide (id bigint primary key, k int not null, c char(120) not null, pad char(60) not null, key (k))`

// newWideTable fills a table in the keyspace old. The keyspace new lies on the other server.
func newWideTable(b *testing.B, rows, shards int) (w workflow, from, to *harness.Keyspace) {
	c := harness.New(b)
	from = c.Keyspace(b, harness.Spec{Name: "old", Schema: wideSchema})
	from.Shards[0].Exec(b, fmt.Sprintf(`set cte_max_recursion_depth = %d; insert into wide
		with recursive s (i) as (select 1 union all select i + 1 from s where i < %[1]d)
		select i, crc32(i) %% 100000, left(sha2(i, 512), 120), sha1(i) from s`, rows))
	c.Servers = c.Servers[1:]
	spec := harness.Spec{Name: "new", Shards: shards}
	if shards > 1 {
		spec.VSchema = harness.HashVSchema("wide.id")
	}
	to = c.Keyspace(b, spec)
	c.StartProxy(b, nil)
	return newWorkflow(c, "MoveTables", "wide", "new"), from, to
}

var createWide = []string{"create", "--source-keyspace", "old", "--tables", "wide", "--wait"}

func clientCommand(program string, database *harness.Database) string {
	host, port, _ := net.SplitHostPort(database.Server.Addr)
	return fmt.Sprintf("MYSQL_PWD=%s %s --no-defaults -h %s -P %s -u %s %s", database.Server.Password, program, host, port, database.Server.User, database.Physical)
}

// BenchmarkWorkflowFirstCopy has two sizes, to show that memory does not follow the table's.
func BenchmarkWorkflowFirstCopy(b *testing.B) {
	for _, rows := range []int{250_000, 1_000_000} {
		b.Run(strconv.Itoa(rows), func(b *testing.B) {
			w, from, to := newWideTable(b, rows, 1)
			restored := harness.NewDatabase(b, to.Shards[0].Server, "restored", "")
			began := time.Now()
			output, err := exec.Command("sh", "-c", clientCommand("mysqldump", from.Shards[0].Database)+
				" wide --single-transaction --set-gtid-purged=OFF | "+clientCommand("mysql", restored)).CombinedOutput()
			if err != nil {
				b.Fatalf("%v: %s", err, output)
			}
			dump := time.Since(began)
			restored.Connect(b).Expect(b, "select count(*) from wide", strconv.Itoa(rows))
			restored.Exec(b, "drop table wide")

			began = time.Now()
			w.run(b, createWide...)
			copying := time.Since(began)
			to.Shards[0].Connect(b).Expect(b, "select count(*) from wide", strconv.Itoa(rows))
			b.ReportMetric(dump.Seconds()/copying.Seconds(), "x-mysqldump")
			b.ReportMetric(float64(rows)/copying.Seconds(), "rows/s")
			reportPeakMemory(b, w.cluster.Proxy)
			w.run(b, "cancel")
			from.Shards[0].Exec(b, "drop table wide")
		})
	}
}

// reportPeakMemory reports nothing where there is no /proc.
func reportPeakMemory(b *testing.B, proxy *harness.Proxy) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", proxy.Pid()))
	if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
		kilobytes, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
		harness.Check(b, err)
		b.ReportMetric(kilobytes/1024, "peak-MiB")
	}
}

// BenchmarkWorkflowLag times how long a marked write takes to reach its shard, amid 2,000 one-row transactions a second.
func BenchmarkWorkflowLag(b *testing.B) {
	const rows, perSecond, seconds, writers = 50_000, 2000, 10, 4
	w, from, to := newWideTable(b, rows, 4)
	w.run(b, createWide...)
	began, failures := time.Now(), make(chan error, writers)
	for writer := range writers {
		conn := from.Shards[0].Connect(b)
		go func() {
			var err error
			for i := writer; i < perSecond*seconds && err == nil; i += writers {
				time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / perSecond)))
				_, err = conn.Run(fmt.Sprintf("update wide set k = k + 1 where id = %d", 2+i*7919%(rows-1)))
			}
			failures <- err
		}()
	}
	source, target := from.Shards[0].Connect(b), to.ShardOf(1).Connect(b)
	var lags []time.Duration
	for mark := -1; len(failures) < writers; mark-- {
		source.Must(b, fmt.Sprintf("update wide set k = %d where id = 1", mark))
		written := time.Now()
		for target.Must(b, "select k from wide where id = 1").String() != strconv.Itoa(mark) && time.Since(written) < time.Minute {
			time.Sleep(5 * time.Millisecond)
		}
		lags = append(lags, time.Since(written))
	}
	b.ReportMetric(perSecond*seconds/time.Since(began).Seconds(), "changes/s")
	for range writers {
		harness.Check(b, <-failures)
	}
	slices.Sort(lags)
	b.ReportMetric(lags[len(lags)/2].Seconds()*1000, "median-lag-ms")
	b.ReportMetric(slices.Max(lags).Seconds()*1000, "longest-lag-ms")
	w.vdiff().run(b)
}

// BenchmarkWorkflowPause reports the slowest statement of any client, over two first copies and four switches.
func BenchmarkWorkflowPause(b *testing.B) {
	m := newItemMove(b)
	traffic := startItemTraffic(b, m.proxies...)
	m.moveThereAndBack(b, func() { traffic.flows(b) })
	traffic.verifyFlawless(b, m.old.Connect(b))
	var longest time.Duration
	for _, w := range traffic.writers {
		longest = max(longest, w.longest)
	}
	b.ReportMetric(longest.Seconds()*1000, "longest-pause-ms")
}
