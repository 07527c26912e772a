package rest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/ci/internal/markup"
)

// An API makes JSON calls. The forges' own clients would add their start-up time
// to every run of Blitz, and the job needs only a few calls.
type API struct {
	HTTP *http.Client
	// Root is the address that paths are added to, such as https://gitlab.com/api/v4.
	Root string
}

// A refusal is an answer with an error's status.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

// StatusOf is the HTTP status with which an [API] was refused, or 0.
func StatusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

// Call sends body, unless it is nil, and decodes the answer, unless into is nil.
func (a API) Call(ctx context.Context, method, path string, body, into any) error {
	_, err := a.exchange(ctx, method, path, body, into)
	return err
}

// Get is [API.Call] for reading.
func (a API) Get(ctx context.Context, path string, into any) error {
	return a.Call(ctx, http.MethodGet, path, nil, into)
}

func (a API) exchange(ctx context.Context, method, path string, body, into any) (_ http.Header, err error) {
	var data []byte
	if body != nil {
		if data, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, a.Root+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := a.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if data, err = io.ReadAll(response.Body); err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	if response.StatusCode >= 300 {
		return nil, &refusal{response.StatusCode, fmt.Sprintf("%s %s: %s: %s", method, path, response.Status, markup.Cut(string(data), 300))}
	}
	if into == nil {
		return response.Header, nil
	}
	if err := json.Unmarshal(data, into); err != nil {
		return nil, fmt.Errorf("%s %s: the answer is not what the forge's API gives: %w", method, path, err)
	}
	return response.Header, nil
}

// Paging says how a forge splits a list.
type Paging struct {
	// Size is the query that asks for large pages.
	Size string
	// More reports whether another page follows, given an answer's header and the items so far.
	More func(header http.Header, items int) bool
}

// All reads every page of a list.
func All[T any](ctx context.Context, api API, paging Paging, path string) (items []T, _ error) {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	for page := 1; ; page++ {
		var more []T
		header, err := api.exchange(ctx, http.MethodGet, fmt.Sprintf("%s%s%s&page=%d", path, separator, paging.Size, page), nil, &more)
		items = append(items, more...)
		if err != nil || len(more) == 0 || !paging.More(header, len(items)) {
			return items, err
		}
	}
}

// Download returns a file of at most limit bytes.
func Download(ctx context.Context, client *http.Client, address string, limit int64) ([]byte, error) {
	body, err := open(ctx, client, address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it has more than %d bytes", limit)
	}
	return data, err
}

// open starts a download.
func open(ctx context.Context, client *http.Client, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(context.WithValue(ctx, streamed, true), http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		// The address that it names may be a signed one.
		return nil, errors.Unwrap(err)
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, errors.New(response.Status)
	}
	return response.Body, nil
}
