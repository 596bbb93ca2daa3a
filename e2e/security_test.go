package e2e

import (
	"crypto/tls"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

func loginAs(proxy *harness.Proxy, user, password string) sandbox.Login {
	return sandbox.Login{Addr: proxy.Addr, User: user, Password: password}
}

// loginCode is the error number of a login, or 0 if it works.
func loginCode(t *testing.T, login sandbox.Login, database string, options ...harness.Option) uint16 {
	t.Helper()
	conn, err := harness.Dial(t.Context(), login, database, options...)
	if err == nil {
		harness.Check(t, conn.Quit())
	} else if harness.ErrorCode(err) == 0 {
		t.Fatal(err)
	}
	return harness.ErrorCode(err)
}

func TestLoginsAndReloadedUsers(t *testing.T) {
	ks := people(t)
	passwordFile := harness.WriteFile(t, "password", "from-a-file\r\n")
	proxy := ks.Cluster.StartProxy(t, harness.Config{"users": []harness.Config{
		{"name": "modern", "password_file": passwordFile, "role": "admin"},
		{"name": "legacy", "password_env": "LEGACY_PASSWORD", "auth_plugin": "mysql_native_password"},
		{"name": "open"},
	}}, "LEGACY_PASSWORD=from-a-variable")
	const denied = mysql.ER_ACCESS_DENIED_ERROR
	for login, want := range map[[2]string]uint16{
		{"modern", "from-a-file"}: 0, {"legacy", "from-a-variable"}: 0, {"open", ""}: 0,
		{"modern", "wrong"}: denied, {"modern", ""}: denied, {"legacy", "wrong"}: denied, {"legacy", ""}: denied,
		{"open", "wrong"}: denied, {"root", ""}: denied, {"", ""}: denied,
	} {
		if got := loginCode(t, loginAs(proxy, login[0], login[1]), ks.Name); got != want {
			t.Errorf("%q: got error %d, want %d", login, got, want)
		}
	}
	if got := loginCode(t, loginAs(proxy, "open", ""), "nowhere"); got != mysql.ER_BAD_DB_ERROR {
		t.Errorf("an unknown keyspace gives error %d", got)
	}

	modern, open := harness.Connect(t, loginAs(proxy, "modern", "from-a-file"), ks.Name), harness.Connect(t, loginAs(proxy, "open", ""), "")
	harness.Check(t, os.WriteFile(passwordFile, []byte("rotated"), 0o600))
	harness.Eventually(t, "the new password works", func() bool { return loginCode(t, loginAs(proxy, "modern", "rotated"), "") == 0 })
	if got := loginCode(t, loginAs(proxy, "modern", "from-a-file"), ""); got != denied {
		t.Errorf("the old password gives error %d", got)
	}

	text, err := os.ReadFile(proxy.ConfigFile)
	harness.Check(t, err)
	edited := strings.NewReplacer(`"admin"`, `"read-only"`, `"open"`, `"renamed"`).Replace(string(text))
	harness.Check(t, os.WriteFile(proxy.ConfigFile, []byte(edited), 0o600))
	proxy.Signal(syscall.SIGHUP)
	harness.Eventually(t, "the removed user is disconnected", func() bool { return open.Ping() != nil })
	modern.Fails(t, mysql.ER_TABLEACCESS_DENIED_ERROR, "delete from person where id = 99")
	if log := proxy.Log(); strings.Contains(log, "from-a-") || strings.Contains(log, "rotated") {
		t.Errorf("the log holds a password:\n%s", log)
	}
}

func TestRoles(t *testing.T) {
	cluster := harness.New(t)
	own, other := addPeople(t, cluster), addPeople(t, cluster)
	cluster.ApplyRules(t, "alias -> "+other.Name+".person")
	grant := func(role string) []harness.Config { return []harness.Config{{"keyspace": own.Name, "role": role}} }
	proxy := cluster.StartProxy(t, harness.Config{"users": []harness.Config{
		{"name": harness.User, "password": harness.Password},
		{"name": "reader", "grants": grant("read-only")},
		{"name": "writer", "grants": grant("read-write")},
	}})
	admin := proxy.Connect(t, own.Name)
	reader, writer := harness.Connect(t, loginAs(proxy, "reader", ""), own.Name), harness.Connect(t, loginAs(proxy, "writer", ""), own.Name)

	reader.Expect(t, "select count(*) from person", "4")
	writer.Must(t, "update person set name = 'new' where id = 1")
	writer.Fails(t, mysql.ER_TABLEACCESS_DENIED_ERROR, "drop table person")
	for _, target := range []string{own.Name, own.Name + ":-80"} {
		reader.Must(t, "use "+target)
		for _, sql := range []string{"delete from person", "select * from person for update", "lock tables person write", "call anything", "truncate person"} {
			reader.Fails(t, mysql.ER_TABLEACCESS_DENIED_ERROR, sql)
		}
	}
	for _, sql := range []string{
		"use %s", "use %s:-80", "select * from %s.person", "select * from alias -- %s", "set @a = (select count(*) from %s.person)",
		"call %s.anything", "prepare p from 'select * from %s.person'", "kill (select count(*) from %s.person)", "show tables from %s",
	} {
		writer.Fails(t, mysql.ER_DBACCESS_DENIED_ERROR, fmt.Sprintf(sql, other.Name))
	}
	if got := loginCode(t, loginAs(proxy, "writer", ""), other.Name); got != mysql.ER_DBACCESS_DENIED_ERROR {
		t.Errorf("a login to the other keyspace gives error %d", got)
	}

	if users := writer.Must(t, "show processlist").Column(1); strings.Join(users, " ") != "writer" {
		t.Errorf("the writer sees the connections of %q", users)
	}
	writer.Fails(t, mysql.ER_KILL_DENIED_ERROR, fmt.Sprint("kill ", admin.GetConnectionID()))
	admin.Must(t, fmt.Sprint("kill ", writer.GetConnectionID()))
}

func TestStatementsThatActOnAServerAreRefused(t *testing.T) {
	conn := people(t).Connect(t)
	for _, sql := range []string{
		"set global sort_buffer_size = default", "set @a = 1, @@global.sort_buffer_size = default", "set persist sort_buffer_size = default",
		"/*!50000 set global sort_buffer_size = default */", "set password for nobody = ''", "set role none", "set gtid_next = automatic",
		"grant usage on *.* to nobody", "drop user if exists nobody", "flush status", "stop replica", "unlock instance",
	} {
		conn.Fails(t, mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, sql)
	}
	conn.Fails(t, mysql.ER_WRONG_VALUE_FOR_VAR, "set sql_log_bin = 0")
	for _, sql := range []string{
		"set @a = (select count(*) from mysql.user)", "set @a = load_file('missing')", "set @a = sys.version_major()",
		"set @a = (select count(*) from " + people(t).Shards[0].Physical + ".person)", "show variables where exists (select 1 from mysql.user)",
	} {
		if _, err := conn.Run(sql); harness.ErrorCode(err) == 0 {
			t.Errorf("%s: got %v, want a refusal", sql, err)
		}
	}
}

func TestTLS(t *testing.T) {
	cert := harness.NewCertificate(t)
	server := harness.StartMySQL(t, "--performance-schema=1", "--ssl-cert="+cert.CertFile, "--ssl-key="+cert.KeyFile)
	cluster := harness.New(t, server.Login)
	ks := addPeople(t, cluster)
	config := withBackend(cluster, harness.Config{"tls": harness.Config{"ca_file": cert.CertFile}})
	config["tls"] = harness.Config{"cert_file": cert.CertFile, "key_file": cert.KeyFile, "required": true}
	proxy := cluster.StartProxy(t, config)

	conn := proxy.Connect(t, ks.Name, func(c *client.Conn) error {
		c.SetTLSConfig(&tls.Config{RootCAs: cert.Pool, ServerName: "127.0.0.1", MinVersion: tls.VersionTLS13})
		return nil
	})
	harness.Check(t, conn.ChangeUser(harness.User, harness.Password, ks.Name))
	conn.Expect(t, "show status like 'Ssl_version'", "Ssl_version TLSv1.3")
	conn.Expect(t, "select repeat(name, 100000) from person where id = 1", strings.Repeat("ann", 100000))
	harness.Connect(t, server.Login, "").Expect(t,
		"select distinct connection_type from performance_schema.threads where processlist_db = ?", "SSL/TLS", ks.Shards[0].Physical)
	if got := loginCode(t, proxy.Login, ""); got != 3159 {
		t.Errorf("a login without TLS gives error %d", got)
	}

	distrustful := cluster.StartProxy(t, withBackend(cluster, harness.Config{"tls": harness.Config{"ca_file": harness.NewCertificate(t).CertFile}}))
	if message := distrustful.Connect(t, ks.Name).Fails(t, mysql.ER_UNKNOWN_ERROR, "select * from person"); !strings.Contains(message, "certificate") {
		t.Errorf("a shard with an unknown certificate: %s", message)
	}
}
