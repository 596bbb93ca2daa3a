package demo

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const greetingText = `
Switchyard is serving a sample shop. In another terminal:

  %s -h %s -P %s -u demo -pdemo store

The name orders has two targets, one sharded by customer and one by seller.
Each query goes to the one that needs fewer shards:

  select item, total from orders where customer_id = 1;
  vexplain queries select item, total from orders where seller_id = 4;
  explain select item, total from orders where seller_id = 4;

Take the second target away, and the open session follows at once:

  %s --config %s ApplyRoutingRules --rules '{"rules": [
    {"from_table": "orders", "to_tables": ["store.orders"]},
    {"from_table": "seller", "to_tables": ["sales.seller"]}]}'

The console shows the shards, the rules and their traffic: http://%s

Press Ctrl-C to stop.
`

// greeting gives full paths, since the other terminal may not have our PATH.
func greeting(listen, http, configFile string) string {
	host, port, _ := net.SplitHostPort(listen) // we listen there, so it is well formed
	if host == "" {
		host = "127.0.0.1"
	}
	self, _ := os.Executable()
	yardctl := locate(filepath.Join(filepath.Dir(self), "yardctl"))
	return fmt.Sprintf(greetingText, locate("mysql"), host, port, yardctl, shellWord(configFile), http)
}

func locate(program string) string {
	if path, err := exec.LookPath(program); err == nil {
		return shellWord(path)
	}
	return filepath.Base(program)
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
