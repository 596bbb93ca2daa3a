package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/console"
	"github.com/switchyard-sql/switchyard/proxy/session"
)

const (
	httpIdleTime = 2 * time.Minute
	// httpWriteTime leaves room for a CPU profile, which takes 30 seconds.
	httpWriteTime = time.Minute
)

// startHTTP serves the health checks, unless the configuration turns that off. The other pages follow with openPages.
func (s *server) startHTTP(ctx context.Context) (stop func(), err error) {
	s.pages = http.NewServeMux()
	if s.config.HTTP == "" {
		return func() {}, nil
	}
	listener, err := s.listenHTTP(ctx)
	if err != nil {
		return nil, fmt.Errorf("http: %w", err)
	}
	s.door = console.Door{
		Loopback: listener.Addr().(*net.TCPAddr).IP.IsLoopback(),
		NeedsTLS: s.config.TLS.Required || s.config.TLS.CAFile != "",
		Account:  s.consoleAccount,
	}
	s.pages.HandleFunc("GET /healthz", answerOK)
	s.pages.HandleFunc("GET /readyz", s.answerReady)
	web := &http.Server{
		Handler: s.pages, ReadTimeout: s.config.Limits.LoginTime, WriteTimeout: httpWriteTime, IdleTimeout: httpIdleTime,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	go func() {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("the HTTP server has stopped", "error", err)
		}
	}()
	return func() { _ = web.Close() }, nil
}

func (s *server) listenHTTP(ctx context.Context) (net.Listener, error) {
	secure, err := s.config.TLS.Load()
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.config.HTTP)
	if err != nil || !s.config.HTTPTLS {
		return listener, err
	}
	return tls.NewListener(listener, secure), nil
}

// openPages adds the pages that need the proxy's parts to be running.
func (s *server) openPages() {
	s.pages.Handle("GET /metrics", s.door.Public(s.metrics()))
	s.pages.Handle("/", console.New(s.door, console.Sources{
		Name: s.config.Listen, Topology: s.schemas, Stats: s.stats, Servers: s.sessions.Pools,
		Mirrors: s.mirror.Counts, Workflows: s.workflows.Statuses,
	}))
	if s.config.Pprof {
		for path, handler := range map[string]http.HandlerFunc{"": pprof.Index, "profile": pprof.Profile, "trace": pprof.Trace} {
			s.pages.Handle("GET /debug/pprof/"+path, s.door.ForAdmins(handler))
		}
	}
}

func (s *server) consoleAccount(user string) (password string, grants *session.Grants) {
	account := (*s.accounts.Load())[user]
	return account.Password, account.grants
}

func answerOK(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") }

// answerReady ignores the shards: one that is down is down for every proxy, and the others still serve.
func (s *server) answerReady(w http.ResponseWriter, r *http.Request) {
	if !s.ready.Load() {
		http.Error(w, "not taking clients", http.StatusServiceUnavailable)
		return
	}
	answerOK(w, r)
}
