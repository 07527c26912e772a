package credential

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"cloud.google.com/go/auth/credentials"
	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// Google is Google Cloud's Application Default Credentials.
type Google struct {
	Env  env.List
	HTTP *http.Client
}

// file is the credentials' file, or "" if there is none.
func (g Google) file() string {
	if named := g.Env.Get("GOOGLE_APPLICATION_CREDENTIALS"); named != "" {
		return named
	}
	folder := filepath.Join(g.Env.Home(), ".config", "gcloud")
	if windows := g.Env.Get("APPDATA"); windows != "" {
		folder = filepath.Join(windows, "gcloud")
	}
	file := filepath.Join(cmp.Or(g.Env.Get("CLOUDSDK_CONFIG"), folder), "application_default_credentials.json")
	if _, err := os.Stat(file); err != nil || !filepath.IsAbs(file) {
		return ""
	}
	return file
}

// Project is the one that the credentials' file names, if any.
func (g Google) Project() string {
	var file struct {
		Project string `json:"project_id"`
		Quota   string `json:"quota_project_id"`
	}
	content, _ := os.ReadFile(g.file()) // Fetch says what is wrong with the file.
	_ = json.Unmarshal(content, &file)
	return cmp.Or(file.Project, file.Quota)
}

// Fetch is a [Source].
func (g Google) Fetch(ctx context.Context) (Grant, error) {
	file := g.file()
	// Google's libraries for other languages have this switch, and Go's has none.
	if file == "" && strings.EqualFold(g.Env.Get("NO_GCE_CHECK"), "true") {
		return Grant{}, errors.New("no Google Cloud credentials were found")
	}
	found, err := credentials.DetectDefault(&credentials.DetectOptions{
		Scopes: []string{"https://www.googleapis.com/auth/cloud-platform"}, Client: g.HTTP, Logger: slog.New(slog.DiscardHandler),
		CredentialsFile: file,
	})
	if err != nil {
		return Grant{}, fmt.Errorf("no Google Cloud credentials can be used: %w", err)
	}
	token, err := found.Token(ctx)
	if err != nil {
		return Grant{}, err
	}
	quota, err := found.QuotaProjectID(ctx)
	return Grant{Key: token.Value, QuotaProject: quota, Renew: renewal(token.Expiry)}, err
}
