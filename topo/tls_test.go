package topo_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
	"github.com/switchyard-sql/switchyard/topo/sandbox/testkit"
)

func TestTLS(t *testing.T) {
	t.Parallel()
	donor := httptest.NewTLSServer(http.NotFoundHandler()) // for its certificate, which names 127.0.0.1
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	testkit.Check(t, err)
	file := filepath.Join(t.TempDir(), "server.pem")
	testkit.Check(t, os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))

	addr, err := sandbox.FreeAddr()
	testkit.Check(t, err)
	trusted := x509.NewCertPool()
	trusted.AddCert(donor.Certificate())
	peer, err := sandbox.FreeAddr()
	testkit.Check(t, err)
	etcd, err := sandbox.Start(t.Context(), sandbox.Command{
		Path: "etcd", LogFile: file + ".log",
		Args: []string{
			"--data-dir=" + t.TempDir(), "--cert-file=" + file, "--key-file=" + file, "--listen-peer-urls=http://" + peer,
			"--listen-client-urls=https://" + addr, "--advertise-client-urls=https://" + addr,
		},
		Ready: func(ctx context.Context) error {
			conn, err := (&tls.Dialer{Config: &tls.Config{RootCAs: trusted}}).DialContext(ctx, "tcp", addr)
			if err != nil {
				return err
			}
			return conn.Close()
		},
	})
	testkit.Check(t, err)
	defer etcd.Kill()
	update(t, open(t, topo.Options{Endpoints: []string{addr}, TLS: &tls.Config{RootCAs: trusted}}), addRule("a"))

	store, err := topo.Open(topo.Options{Endpoints: []string{addr}, TLS: &tls.Config{RootCAs: x509.NewCertPool()}})
	if err == nil {
		defer store.Close()
		_, err = store.Load(t.Context())
	}
	if err == nil || !strings.Contains(err.Error(), "unknown authority") {
		t.Errorf("with an unknown authority: %v", err)
	}
}
