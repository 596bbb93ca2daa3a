package proxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
)

// startHTTP serves the health checks, unless the configuration turns that off.
func (s *server) startHTTP(ctx context.Context) (stop func(), err error) {
	if s.config.HTTP == "" {
		return func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.config.HTTP)
	if err != nil {
		return nil, fmt.Errorf("http: %w", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", answerOK)
	routes.HandleFunc("GET /readyz", s.answerReady)
	web := &http.Server{Handler: routes, ReadHeaderTimeout: s.config.Limits.LoginTime}
	go func() {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("the HTTP server has stopped", "error", err)
		}
	}()
	return func() { _ = web.Close() }, nil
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
