package console

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/proxy/session"
)

// Door decides who may see a page.
type Door struct {
	// Loopback says that the port takes connections only from this machine.
	Loopback bool
	// NeedsTLS refuses passwords that are not encrypted.
	NeedsTLS bool
	// Account returns nil grants for an unknown user.
	Account func(user string) (password string, grants *session.Grants)
}

// viewer is someone who has been let in.
type viewer struct{ grants *session.Grants }

// sees reports whether the viewer may read all these keyspaces.
func (v viewer) sees(keyspaces ...string) bool {
	return !slices.ContainsFunc(keyspaces, func(name string) bool { return v.grants.Role(name) == session.NoAccess })
}

// seesTables is sees for names written as keyspace.table.
func (v viewer) seesTables(tables ...string) bool {
	return !slices.ContainsFunc(tables, func(table string) bool {
		keyspace, _, _ := strings.Cut(table, ".")
		return !v.sees(keyspace)
	})
}

// Public lets in anyone who can reach the port. On loopback that must not include a web page whose
// domain has been pointed at this machine (DNS rebinding); its requests still carry that domain.
func (d Door) Public(page http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if d.Loopback && !isLoopback(r.Host) {
			http.Error(w, "This port is on loopback: ask for it as localhost or 127.0.0.1.", http.StatusForbidden)
			return
		}
		page.ServeHTTP(w, r)
	})
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// ForAdmins lets in only those who are admins of all keyspaces.
func (d Door) ForAdmins(page http.Handler) http.Handler {
	return d.forUsers(func(w http.ResponseWriter, r *http.Request, v viewer) {
		if v.grants.Elsewhere != session.Admin {
			http.Error(w, "This page takes the admin role.", http.StatusForbidden)
			return
		}
		page.ServeHTTP(w, r)
	})
}

func (d Door) forUsers(page func(http.ResponseWriter, *http.Request, viewer)) http.Handler {
	return d.Public(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if d.Loopback && !isForwarded(r) {
			page(w, r, viewer{&session.Grants{Elsewhere: session.Admin}})
		} else if d.NeedsTLS && r.TLS == nil {
			http.Error(w, "Logins without TLS are prohibited (tls.required); set http_tls.", http.StatusForbidden)
		} else if grants := d.logIn(r); grants != nil {
			page(w, r, viewer{grants})
		} else {
			w.Header().Set("WWW-Authenticate", `Basic realm="Switchyard", charset="UTF-8"`)
			http.Error(w, "Log in as one of the proxy's users.", http.StatusUnauthorized)
		}
	}))
}

// isForwarded tells a web server on this machine that passes on the requests of others.
func isForwarded(r *http.Request) bool {
	return slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Real-Ip", "Via"}, func(name string) bool { return r.Header.Get(name) != "" })
}

func (d Door) logIn(r *http.Request) *session.Grants {
	user, given, _ := r.BasicAuth()
	password, grants := d.Account(user)
	want, got := sha256.Sum256([]byte(password)), sha256.Sum256([]byte(given))
	if subtle.ConstantTimeCompare(want[:], got[:]) != 1 {
		return nil
	}
	return grants
}
