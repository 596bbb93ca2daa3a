package harness

import (
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Request asks the proxy's HTTP port for a path, with POST if there is a body. Headers are given as name, value.
func (p *Proxy) Request(t testing.TB, path, body string, headers ...string) (status int, answer string) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	return request(t, method, "http://"+p.HTTPAddr+path, body, headers...)
}

func request(t testing.TB, method, url, body string, headers ...string) (status int, answer string) {
	t.Helper()
	r, err := http.NewRequest(method, url, strings.NewReader(body)) // with no context, since clean-ups call it too
	Check(t, err)
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	r.Host = r.Header.Get("Host")
	response, err := (&http.Client{Timeout: statementTimeout}).Do(r)
	Check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Check(t, err)
	return response.StatusCode, string(text)
}

// Metric adds up the samples of a metric that have all the labels, each written name=value.
func (p *Proxy) Metric(t testing.TB, name string, labels ...string) (sum float64) {
	t.Helper()
	status, page := p.Request(t, "/metrics", "")
	if status != http.StatusOK {
		t.Fatalf("/metrics gives %d: %s", status, page)
	}
	for line := range strings.Lines(page) {
		lacks := func(label string) bool { return !strings.Contains(line, strings.Replace(label, "=", `="`, 1)+`"`) }
		if (strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{")) && !slices.ContainsFunc(labels, lacks) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			Check(t, err)
			sum += value
		}
	}
	return sum
}
