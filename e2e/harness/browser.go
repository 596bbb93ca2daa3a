package harness

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

// Browser is a headless Chromium, driven through the WebDriver protocol.
type Browser struct{ session string }

// StartBrowser runs the chromedriver on PATH, and through it a browser, until the test ends.
func StartBrowser(t testing.TB) *Browser {
	t.Helper()
	path, err := exec.LookPath("chromedriver")
	if err != nil {
		t.Fatalf("install Chromium and its driver, or run the tests with make test: %v", err)
	}
	addr := FreeAddr(t)
	_, port, _ := net.SplitHostPort(addr)
	driver, err := sandbox.Start(t.Context(), sandbox.Command{
		Path: path, Args: []string{"--port=" + port}, LogFile: filepath.Join(t.TempDir(), "driver.log"), Ready: Listening(addr),
	})
	Check(t, err)
	t.Cleanup(driver.Kill)

	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--hide-scrollbars", "--window-size=1280,1000",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 { // Chromium's sandbox refuses root.
		flags = append(flags, "--no-sandbox")
	}
	b := &Browser{session: "http://" + addr + "/session"}
	b.session += "/" + command[struct{ SessionID string }](t, b, http.MethodPost, "", Config{"capabilities": Config{"alwaysMatch": Config{
		"goog:chromeOptions": Config{"args": flags}, "goog:loggingPrefs": Config{"browser": "SEVERE"},
	}}}).SessionID
	t.Cleanup(func() { request(t, http.MethodDelete, b.session, "") })
	return b
}

func command[T any](t testing.TB, b *Browser, method, path string, arguments Config) T {
	t.Helper()
	body := ""
	if arguments != nil {
		body = JSON(t, arguments)
	}
	status, text := request(t, method, b.session+path, body)
	if status != http.StatusOK {
		t.Fatalf("WebDriver %s %s: %.500s", path, body, text)
	}
	var answer struct{ Value T }
	Check(t, json.Unmarshal([]byte(text), &answer))
	return answer.Value
}

// Open loads a page.
func (b *Browser) Open(t testing.TB, url string) {
	t.Helper()
	command[struct{}](t, b, http.MethodPost, "/url", Config{"url": url})
}

// Eval gives the value of a JavaScript expression as a string. The arguments are in `arguments`.
func (b *Browser) Eval(t testing.TB, expression string, arguments ...string) string {
	t.Helper()
	return command[string](t, b, http.MethodPost, "/execute/sync", Config{"script": "return String(" + expression + ")", "args": append([]string{}, arguments...)})
}

// Text gives what the elements that match a selector show, with single spaces.
func (b *Browser) Text(t testing.TB, selector string) string {
	t.Helper()
	return strings.Join(strings.Fields(b.Eval(t, `[...document.querySelectorAll(arguments[0])].map(e => e.innerText).join(" ")`, selector)), " ")
}

// Await waits until the elements that match a selector show a text.
func (b *Browser) Await(t testing.TB, selector, want string) {
	t.Helper()
	shown := ""
	defer func() {
		if !strings.Contains(shown, want) {
			t.Logf("%s shows: %s\nerrors of the page: %s", selector, shown, b.Errors(t))
		}
	}()
	Eventually(t, selector+" shows "+want, func() bool {
		shown = b.Text(t, selector)
		return strings.Contains(shown, want)
	})
}

// Errors returns what the page has logged as errors since the last call, refused assets and markup included.
func (b *Browser) Errors(t testing.TB) (messages []string) {
	t.Helper()
	for _, entry := range command[[]struct{ Message string }](t, b, http.MethodPost, "/se/log", Config{"type": "browser"}) {
		messages = append(messages, entry.Message)
	}
	return messages
}

// Screenshot returns the whole page as a PNG.
func (b *Browser) Screenshot(t testing.TB) []byte {
	t.Helper()
	size := Config{"x": 0, "y": 0, "scale": 1, "width": json.Number(b.Eval(t, "innerWidth")), "height": json.Number(b.Eval(t, "document.body.scrollHeight"))}
	return command[struct{ Data []byte }](t, b, http.MethodPost, "/goog/cdp/execute",
		Config{"cmd": "Page.captureScreenshot", "params": Config{"captureBeyondViewport": true, "clip": size}}).Data
}
