package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"flag"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

var screenshot = flag.String("screenshot", "", "where TestConsoleInABrowser saves a picture of the console")

func drawPlan(t *testing.T, browser *harness.Browser, sql string) {
	t.Helper()
	browser.Eval(t, `(document.querySelector("#sql").value = arguments[0], document.querySelector("#draw").click())`, sql)
}

func TestConsoleInABrowser(t *testing.T) {
	c, proxy := sampleShop(t, nil)
	browser := harness.StartBrowser(t)
	browser.Open(t, "http://"+proxy.HTTPAddr)
	browser.Await(t, "#shapes", "No statement has run yet")
	browser.Await(t, "#figures", "4 of 4")
	browser.Await(t, "#keyspaces", "store2 shards, 2 tables -80")
	keepSellerOrders(t, c)
	browser.Await(t, "#workflows", "by_seller Materialize store → sales Running 10 rows copied")

	shoppers := startLoad(t, proxy, "store", repeating(
		"select item, total from orders where customer_id = 1", "select item, total from orders where customer_id = 4",
		"select item, total from orders where seller_id = 4", "select name from seller where id = 1",
		"select item, total from orders order by total desc limit 3", "update customer set country = 'GB' where id = 6"))
	browser.Await(t, "#rules", "store.orders home, by customer_id 75%")
	browser.Await(t, "#shapes tr:has(.scatter)", "select item, total from orders order by total desc limit ?")
	browser.Eval(t, `[...document.querySelectorAll(".shape")].find(e => e.innerText.includes("seller_id")).click()`)
	browser.Await(t, "#plan .kept", "sales.seller_orders")
	browser.Await(t, "#plan .dropped", "store.orders")
	drawPlan(t, browser, "select s.name, sum(o.total) from orders o join customer c on c.id = o.customer_id\n"+
		"join seller s on s.id = o.seller_id where c.country = 'GB' group by s.name")
	browser.Await(t, "#plan .inputs", "Route")
	if *screenshot != "" {
		harness.Eventually(t, "the charts have filled", func() bool {
			return browser.Eval(t, `document.querySelector("polyline").points.length > 8`) == "true"
		})
		harness.Check(t, os.WriteFile(*screenshot, browser.Screenshot(t), 0o600))
	}
	shoppers.finishWithoutErrors(t)

	conn := proxy.Connect(t, "store")
	drawPlan(t, browser, "delete from orders")
	browser.Await(t, "#plan", "Write")
	conn.Expect(t, "select count(*) from store.orders", "10")

	const markup = "<img src=x onerror=alert(1)>"
	conn.Must(t, "select item as `"+markup+"` from orders")
	browser.Await(t, "#shapes", markup)
	drawPlan(t, browser, "select '"+markup+"' from orders")
	browser.Await(t, "#plan", markup)
	c.Yardctl(t, "ApplyMirrorRules", "-r", "rules: [{from_table: store.orders, to_table: sales.seller_orders, percent: 100}]")
	conn.Must(t, "select item from store.orders where customer_id = 2")
	browser.Await(t, "#mirrors", "store.orders sales.seller_orders 1 0 0 0")
	if same := proxy.Metric(t, "switchyard_mirrored_reads_total", "from=store.orders", "outcome=same"); same != 1 {
		t.Errorf("the metrics count %v mirrored reads", same)
	}
	c.ApplyRules(t, "retired ->")
	browser.Await(t, "#rules", "retired disabled")
	if errors := browser.Errors(t); len(errors) > 0 {
		t.Errorf("the page logged errors: %s", errors)
	}
	drawPlan(t, browser, "select * from `"+markup+"`")
	browser.Await(t, "#plan .error", markup)
	if images := browser.Eval(t, `document.querySelectorAll("main img").length`); images != "0" {
		t.Errorf("SQL became %s elements", images)
	}

	harness.Check(t, proxy.Stop())
	browser.Await(t, "#link", "out of date")
}

func expectPage(t *testing.T, proxy *harness.Proxy, want int, path, body string, headers ...string) string {
	t.Helper()
	status, page := proxy.Request(t, path, body, headers...)
	if status != want {
		t.Errorf("%s %.100s %s gives %d, want %d: %.300s", path, body, headers, status, want, page)
	}
	return page
}

func TestConsoleOnLoopback(t *testing.T) {
	t.Parallel()
	proxy := people(t).Cluster.StartProxy(t, harness.Config{"pprof": true})
	for _, path := range []string{"/", "/api/overview", "/metrics", "/debug/pprof/heap"} {
		expectPage(t, proxy, http.StatusOK, path, "")
		expectPage(t, proxy, http.StatusOK, path, "", "Host", "localhost:9000")
		expectPage(t, proxy, http.StatusForbidden, path, "", "Host", "localhost.rebound.example")
	}
	expectPage(t, proxy, http.StatusUnauthorized, "/api/overview", "", "X-Forwarded-For", "192.0.2.1")
	expectPage(t, proxy, http.StatusForbidden, "/api/plan", `{"sql": "select 1"}`, "Sec-Fetch-Site", "cross-site")
	expectPage(t, proxy, http.StatusOK, "/api/plan", `{"sql": "select 1"}`)
	for _, bad := range []string{
		"select 1", `{"sql": "drop table person"}`, `{"sql": "explain analyze select 1"}`, `{"sql": "select '"}`, `{"sql": ""}`,
		`{"sql": "select 1", "tablet": "spare"}`, `{"sql": "select '` + strings.Repeat("x", 70_000) + `'"}`,
	} {
		expectPage(t, proxy, http.StatusBadRequest, "/api/plan", bad)
	}
}

func TestConsoleOffLoopbackFollowsTheUsersGrants(t *testing.T) {
	t.Parallel()
	addr := harness.FreeAddr(t)
	c, proxy := sampleShop(t, harness.Config{"http": ":" + portOf(addr), "pprof": true, "users": []harness.Config{
		{"name": harness.User, "password": harness.Password},
		{"name": "clerk", "password": "till", "grants": []harness.Config{{"keyspace": "store", "role": "read-only"}}},
	}})
	proxy.HTTPAddr = addr
	keepSellerOrders(t, c)
	as := func(login string) []string {
		return []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(login))}
	}
	conn := proxy.Connect(t, "store")
	conn.Must(t, "select country from customer")
	conn.Must(t, "select name from sales.seller")

	expectPage(t, proxy, http.StatusOK, "/readyz", "")
	for _, path := range []string{"/", "/api/overview", "/debug/pprof/heap"} {
		for _, headers := range [][]string{nil, as("clerk:wrong"), as("nobody:"), as(harness.User + ":")} {
			expectPage(t, proxy, http.StatusUnauthorized, path, "", headers...)
		}
	}
	admin, clerk := as(harness.User+":"+harness.Password), as("clerk:till")
	expectPage(t, proxy, http.StatusOK, "/debug/pprof/heap", "", admin...)
	expectPage(t, proxy, http.StatusForbidden, "/debug/pprof/heap", "", clerk...)
	mustMention(t, expectPage(t, proxy, http.StatusOK, "/api/overview", "", admin...), "sales.seller_orders", "by_seller", "select name from sales.seller")

	seen := expectPage(t, proxy, http.StatusOK, "/api/overview", "", clerk...) +
		expectPage(t, proxy, http.StatusOK, "/api/plan", `{"keyspace": "store", "sql": "select * from orders where seller_id = 1"}`, clerk...) +
		expectPage(t, proxy, http.StatusForbidden, "/api/plan", `{"keyspace": "store", "sql": "select * from seller"}`, clerk...) +
		expectPage(t, proxy, http.StatusForbidden, "/api/plan", `{"keyspace": "sales", "sql": "select 1"}`, clerk...)
	mustMention(t, seen, "select country from customer", "store.orders", `"kind":"Scatter"`)
	if strings.Contains(seen, "sales") {
		t.Errorf("the clerk sees another keyspace: %s", seen)
	}
}

func TestConsoleLoginKeepsToRequiredTLS(t *testing.T) {
	t.Parallel()
	cert := harness.NewCertificate(t)
	config := harness.Config{"tls": harness.Config{"cert_file": cert.CertFile, "key_file": cert.KeyFile, "required": true}}
	plain := people(t).Cluster.StartProxy(t, config)
	mustMention(t, expectPage(t, plain, http.StatusForbidden, "/", "", "X-Forwarded-For", "192.0.2.1"), "http_tls")

	config["http_tls"] = true
	secure := people(t).Cluster.StartProxy(t, config)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+secure.HTTPAddr, nil)
	harness.Check(t, err)
	request.Header.Set("X-Forwarded-For", "192.0.2.1")
	request.SetBasicAuth(harness.User, harness.Password)
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: cert.Pool}}).RoundTrip(request)
	harness.Check(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("a login over TLS gives %s", response.Status)
	}
}
