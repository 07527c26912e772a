package transport

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// CAVariable names a PEM file of certificate authorities that are trusted
// beside the system's.
const CAVariable = "BLITZ_CA_FILE"

// TLS is the TLS configuration that an environment asks for, or nil for the
// default. A file that [CheckCA] refuses adds no trust.
func TLS(list env.List) *tls.Config {
	if list.Get(CAVariable) == "" {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	_ = addCA(roots, list)
	return &tls.Config{RootCAs: roots}
}

// CheckCA says what is wrong with the file of [CAVariable], if that is set.
func CheckCA(list env.List) error {
	if list.Get(CAVariable) == "" {
		return nil
	}
	return addCA(x509.NewCertPool(), list)
}

func addCA(roots *x509.CertPool, list env.List) error {
	file := list.Get(CAVariable)
	content, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("%w; check ca_file in [network], or %s", err, CAVariable)
	}
	// A byte order mark would hide the first certificate.
	if len(content) > 3 && string(content[:3]) == "\uFEFF" {
		content = content[3:]
	}
	if !roots.AppendCertsFromPEM(content) {
		return fmt.Errorf("the ca_file %s holds no PEM certificate; convert one in DER with: openssl x509 -inform der", file)
	}
	return nil
}

// HTTP is a client for a few requests, with an environment's proxy and
// authorities. It follows a redirect only within the same origin.
func HTTP(list env.List) *http.Client { return newHTTP(list, 2) }
