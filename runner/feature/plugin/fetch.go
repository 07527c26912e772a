package plugin

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// fetchTimeout bounds one download, or one fetch by git.
const fetchTimeout = 5 * time.Minute

var errNoArchive = errors.New("it is neither a folder nor a zip archive")

// unpack copies what is at an address into work, and returns the plugin's folder there.
func (s *Store) unpack(ctx context.Context, from address, work string) (string, error) {
	if from.url == nil {
		return copyLocal(ctx, from.path, work)
	}
	var asArchive error
	if !from.isGit {
		var dir string
		archive := filepath.Join(work, "download")
		if asArchive = s.download(ctx, from.url, archive, MaxBytes); asArchive == nil {
			dir, asArchive = copyLocal(ctx, archive, work)
		}
		// A repository's URL shows a web page, or nothing.
		if _, refused := errors.AsType[statusError](asArchive); from.hasSuffix(".zip") || !refused && !errors.Is(asArchive, errNoArchive) {
			return dir, asArchive
		}
	}
	checkout, err := s.clone(ctx, from, work)
	if err != nil && asArchive != nil {
		return "", fmt.Errorf("%w, and it is no git repository: %w", asArchive, err)
	} else if err != nil {
		return "", err
	}
	return copyLocal(ctx, checkout, work)
}

func copyLocal(ctx context.Context, source, work string) (string, error) {
	dir := filepath.Join(work, "files")
	switch info, err := os.Stat(source); {
	case errors.Is(err, fs.ErrNotExist):
		return "", errors.New("there is no such folder or file")
	case err != nil:
		return "", err
	case info.IsDir():
		files, err := listFolder(source)
		if err != nil {
			return "", err
		}
		return dir, files.copyTo(ctx, dir)
	case !info.Mode().IsRegular():
		return "", errNoArchive
	case info.Size() > MaxBytes:
		return "", errTooLarge
	}
	archive, err := zip.OpenReader(source)
	if archive == nil {
		return "", fmt.Errorf("%w (%w)", errNoArchive, err)
	}
	defer archive.Close()
	files, err := listArchive(&archive.Reader)
	if err == nil {
		err = files.copyTo(ctx, dir)
	}
	// An archive is most often of the folder, not of what is in it.
	if top, _ := os.ReadDir(dir); len(top) == 1 && top[0].IsDir() && top[0].Name()[0] != '.' && !slices.Contains(componentNames(), top[0].Name()) {
		dir = filepath.Join(dir, top[0].Name())
	}
	return dir, err
}

type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e)))
}

func withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("it was not fetched within %v", fetchTimeout))
}

func (s *Store) download(ctx context.Context, from *url.URL, target string, limit int64) error {
	ctx, cancel := withTimeout(ctx)
	defer cancel()
	client := retryablehttp.NewClient()
	client.Logger = nil
	client.RetryMax = 2
	client.RetryWaitMin = 200 * time.Millisecond
	client.ErrorHandler = retryablehttp.PassthroughErrorHandler
	connections := client.HTTPClient.Transport.(*http.Transport)
	connections.Proxy = transport.Proxy(s.env)
	connections.TLSClientConfig = transport.TLS(s.env)
	client.HTTPClient.CheckRedirect = func(next *http.Request, before []*http.Request) error {
		if len(before) == 10 {
			return errors.New("the server redirects without end")
		}
		next.Header.Del("Referer") // The URL may hold a token.
		return checkSecure(next.URL)
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, from.String(), nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	tooLarge := fmt.Errorf("the download is larger than %d MiB, which is the most that is taken", limit>>20)
	if response.StatusCode != http.StatusOK {
		return statusError(response.StatusCode)
	} else if response.ContentLength > limit {
		return tooLarge
	}
	file, err := os.Create(target)
	if err != nil {
		return err
	}
	size, err := io.Copy(file, io.LimitReader(response.Body, limit+1))
	if size > limit {
		err = tooLarge
	}
	return errors.Join(err, file.Close())
}

// clone writes out one folder of one commit, or only the named files in it, and
// returns where.
func (s *Store) clone(ctx context.Context, from address, work string, only ...string) (string, error) {
	ctx, cancel := withTimeout(ctx)
	defer cancel()
	dir := filepath.Join(work, "checkout")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	repo, err := git.Init(dir)
	if err != nil {
		return "", err
	}
	g, err := git.Open(repo, s.env)
	if err != nil {
		return "", err
	}
	defer g.Close()
	if _, err := g.Run(ctx, git.Command{Args: []string{"fetch", "--quiet", "--depth=1", "--no-tags", "origin", cmp.Or(from.ref, "HEAD")}, Remote: remote(*from.url)}); err != nil {
		return "", err
	}
	tree := "FETCH_HEAD:" + strings.TrimPrefix(from.folder+"/", "./")
	entries, err := g.List(ctx, git.Command{Args: append([]string{"ls-tree", "-r", "-l", "-z", tree}, only...)})
	if err != nil {
		return "", fmt.Errorf("the repository has no folder %s (%w)", from.folder, err)
	}
	if err := checkTree(entries); err != nil {
		return "", err
	}
	if _, err := g.Output(ctx, "read-tree", tree); err != nil {
		return "", err
	}
	var names strings.Builder
	for _, entry := range entries {
		_, name, _ := strings.Cut(entry, "\t")
		names.WriteString(name + "\x00")
	}
	// The hash must not depend on how this user has set git up.
	_, err = g.Run(ctx, git.Command{
		Args: []string{"checkout-index", "--stdin", "-z"}, Stdin: strings.NewReader(names.String()), Config: []string{"core.autocrlf=false", "core.eol=lf"},
	})
	return dir, err
}

// remote keeps a credential out of git's messages.
func remote(u url.URL) *git.Remote {
	user := u.User
	u.User = nil
	if user == nil {
		return &git.Remote{URL: u.String()}
	}
	password, _ := user.Password()
	return &git.Remote{URL: u.String(), Header: "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))}
}

// checkTree reads the lines of ls-tree -l before anything is written out.
func checkTree(entries []string) error {
	var total int64
	for _, entry := range entries {
		about, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about)
		if fields[1] != "blob" {
			return fmt.Errorf("%.200s is a submodule, and a plugin may hold none; commit the files themselves", name)
		}
		size, err := strconv.ParseInt(fields[3], 10, 64)
		total += size
		if err != nil || total > MaxBytes || len(entries) > MaxFiles {
			return errTooLarge
		}
	}
	return nil
}
