package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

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
