// Package update replaces the running program with a signed release.
//
// Nothing of a release is believed until the cosign signature of its
// checksums.txt has been verified, and the program's file is never half written.
package update

import (
	"context"
	"crypto/ecdsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"time"
)

const (
	maxListBytes    = 1 << 20
	maxProgramBytes = 256 << 20
	fetchTimeout    = 10 * time.Minute
	maxRedirects    = 10
)

// A Source is where releases are, and whose they must be.
type Source struct {
	url  string
	key  *ecdsa.PublicKey
	http *http.Client
}

// NewSource takes the URL of the releases, and the text between the lines of
// dashes in cosign.pub.
func NewSource(url, key string, transport http.RoundTripper) (*Source, error) {
	der, _ := base64.StdEncoding.DecodeString(key)
	parsed, _ := x509.ParsePKIXPublicKey(der)
	public, ok := parsed.(*ecdsa.PublicKey)
	if !ok {
		return nil, errors.New("this Blitz was built with a RELEASE_KEY that is not cosign's ECDSA public key; install a release by hand")
	}
	return &Source{strings.TrimRight(url, "/"), public, &http.Client{Transport: transport, Timeout: fetchTimeout, CheckRedirect: onlyToHTTPS}}, nil
}

func onlyToHTTPS(next *http.Request, via []*http.Request) error {
	if next.URL.Scheme != "https" || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// A Release is this platform's archive, as the signed list describes it.
type Release struct {
	Version           string
	archive, checksum string
}

// Find returns the release with a version or, with "", the latest.
func (s *Source) Find(ctx context.Context, version string) (*Release, error) {
	folder := "/latest/download/"
	if version != "" {
		folder = "/download/v" + version + "/"
	}
	list, err := s.fetch(ctx, folder+"checksums.txt", maxListBytes)
	if err != nil {
		return nil, err
	}
	encoded, err := s.fetch(ctx, folder+"checksums.txt.sig", maxListBytes)
	if err != nil {
		return nil, err
	}
	signature, _ := base64.StdEncoding.DecodeString(string(encoded)) // What it cannot decode does not verify.
	if digest := sha256.Sum256(list); !ecdsa.VerifyASN1(s.key, digest[:], signature) {
		return nil, errors.New("the signature of checksums.txt does not match the key that this Blitz was built with; nothing was changed")
	}
	// The signed list names the version, so an older release cannot pass for the one asked for.
	for line := range strings.Lines(string(list)) {
		checksum, archive, _ := strings.Cut(strings.TrimSpace(line), "  ")
		signed, ours := strings.CutSuffix(strings.TrimPrefix(archive, "blitz_"), archiveSuffix())
		if ours && version != "" && signed != version {
			return nil, fmt.Errorf("asked for %s but was served %s; nothing was changed", version, signed)
		} else if ours {
			return &Release{signed, archive, checksum}, nil
		}
	}
	return nil, fmt.Errorf("the release has no archive for %s/%s; use make install in a clone", runtime.GOOS, runtime.GOARCH)
}

func archiveSuffix() string {
	if runtime.GOOS == "windows" {
		return "_windows_" + runtime.GOARCH + ".zip"
	}
	return "_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz"
}

// download returns a release's archive, once it has the signed checksum.
func (s *Source) download(ctx context.Context, r *Release) ([]byte, error) {
	archive, err := s.fetch(ctx, "/download/v"+r.Version+"/"+r.archive, maxProgramBytes)
	if err == nil && fmt.Sprintf("%x", sha256.Sum256(archive)) != r.checksum {
		return nil, fmt.Errorf("the checksum of %s is not the signed one; nothing was changed", r.archive)
	}
	return archive, err
}

func (s *Source) fetch(ctx context.Context, path string, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := s.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w; check the network and HTTPS_PROXY", err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %d %s; see which releases there are at %s", s.url+path, response.StatusCode, http.StatusText(response.StatusCode), s.url)
	}
	content, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, limit))
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, fmt.Errorf("%s is larger than %d MiB, which no release's is; nothing was changed", s.url+path, limit>>20)
	} else if err != nil {
		return nil, fmt.Errorf("the download of %s broke off: %w; try again", s.url+path, err)
	}
	return content, nil
}
