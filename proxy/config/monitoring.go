package config

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"time"
)

// Log says what a proxy logs, and how.
type Log struct {
	Level  string `key:"level"`
	Format string `key:"format"`
	// SlowQuery is the time from which a statement is logged.
	SlowQuery time.Duration `key:"slow_query"`
}

// Handler returns a handler that writes to out.
func (l Log) Handler(out io.Writer) (slog.Handler, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(l.Level)) != nil {
		return nil, fmt.Errorf("log.level: %q is not debug, info, warn or error", l.Level)
	}
	switch options := (&slog.HandlerOptions{Level: level}); l.Format {
	case "text":
		return slog.NewTextHandler(out, options), nil
	case "json":
		return slog.NewJSONHandler(out, options), nil
	}
	return nil, fmt.Errorf("log.format: %q is not text or json", l.Format)
}

func (c *Config) checkMonitoring() error {
	_, err := c.Log.Handler(io.Discard)
	if endpoint, bad := url.Parse(c.TraceEndpoint); c.TraceEndpoint != "" &&
		(bad != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "") {
		err = errors.Join(err, errors.New("trace_endpoint: must be a URL such as http://localhost:4317"))
	}
	if c.HTTPTLS && c.TLS.CertFile == "" {
		err = errors.Join(err, errors.New("http_tls: needs tls.cert_file and tls.key_file"))
	}
	return err
}
