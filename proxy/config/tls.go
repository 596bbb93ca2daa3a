package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// ClientTLS secures the connections that we open. The server's certificate is always verified.
// Any of the settings turns it on.
type ClientTLS struct {
	Enabled bool `key:"enabled"`
	// CAFile replaces the system's certificate authorities.
	CAFile   Path `key:"ca_file"`
	CertFile Path `key:"cert_file"`
	KeyFile  Path `key:"key_file"`
	// ServerName is the name to expect in the certificate, by default the host that was dialled.
	ServerName string `key:"server_name"`
}

// Load reads the certificates. It returns nil when TLS is off.
func (t ClientTLS) Load() (*tls.Config, error) {
	if t == (ClientTLS{}) {
		return nil, nil
	}
	config := &tls.Config{ServerName: t.ServerName, MinVersion: tls.VersionTLS12}
	if t.CAFile != "" {
		pem, err := os.ReadFile(string(t.CAFile))
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", t.CAFile)
		}
	}
	if t.CertFile != "" || t.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(string(t.CertFile), string(t.KeyFile))
		if err != nil {
			return nil, fmt.Errorf("cert_file and key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// ServerTLS secures the connections of clients. A certificate turns it on.
type ServerTLS struct {
	CertFile Path `key:"cert_file"`
	KeyFile  Path `key:"key_file"`
	// CAFile makes every client show a certificate that one of these authorities has signed.
	CAFile Path `key:"ca_file"`
	// Required refuses logins without TLS. CAFile implies it.
	Required bool `key:"required"`
}

// Load reads the certificates. It returns nil when TLS is off.
func (t ServerTLS) Load() (*tls.Config, error) {
	if t == (ServerTLS{}) {
		return nil, nil
	}
	if t.CertFile == "" {
		return nil, errors.New("cert_file and key_file are needed")
	}
	config, err := ClientTLS{CertFile: t.CertFile, KeyFile: t.KeyFile, CAFile: t.CAFile}.Load()
	if err == nil && t.CAFile != "" {
		config.ClientCAs, config.ClientAuth = config.RootCAs, tls.RequireAndVerifyClientCert
	}
	return config, err
}
