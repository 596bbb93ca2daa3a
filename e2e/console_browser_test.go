//go:build clients

package e2e

import (
	"flag"
	"os"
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
