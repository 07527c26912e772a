package git

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

// authorities returns the variables with which git trusts the user's ca_file
// beside what it trusts anyway. Git takes only one file, so the two are joined.
func (g *Git) authorities() ([]string, error) {
	own := g.environ.Get(transport.CAVariable)
	if own == "" {
		return nil, nil
	}
	private, err := os.ReadFile(own)
	if err != nil {
		return nil, fmt.Errorf("read the ca_file: %w", err)
	}
	var usual []byte
	for _, path := range []string{
		g.environ.Get("GIT_SSL_CAINFO"), g.environ.Get("SSL_CERT_FILE"),
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
	} {
		if usual = readRegular(path); len(usual) > 0 {
			break
		}
	}
	joined := filepath.Join(g.private, "authorities.pem")
	if _, err = os.Stat(joined); err != nil {
		err = plainfile.Replace(joined, fmt.Appendf(usual, "\n%s", bytes.TrimPrefix(private, []byte("\ufeff"))), 0o600)
	}
	return []string{"GIT_SSL_CAINFO=" + joined}, err
}
