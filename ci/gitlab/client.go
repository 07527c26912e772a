package gitlab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/ci/internal/markup"
)

// client makes the few calls that the job needs. GitLab's own client would add
// its start-up time to every run of Blitz.
type client struct {
	http *http.Client
	// api ends in /api/v4.
	api string
}

// A refusal is an answer with an error's status.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

// call sends body, unless it is nil, and decodes the answer. It returns the next page's number, or 0.
func (c client) call(ctx context.Context, method, path string, body, into any) (next int, err error) {
	var data []byte
	if body != nil {
		if data, err = json.Marshal(body); err != nil {
			return 0, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.api+path, bytes.NewReader(data))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	if data, err = io.ReadAll(response.Body); err != nil {
		return 0, fmt.Errorf("%s %s: %w", method, path, err)
	}
	if response.StatusCode >= 300 {
		return 0, &refusal{response.StatusCode, fmt.Sprintf("%s %s: %s: %s", method, path, response.Status, markup.Cut(string(data), 300))}
	}
	if err := json.Unmarshal(data, into); err != nil {
		return 0, fmt.Errorf("%s %s: the answer is not what GitLab's API gives: %w", method, path, err)
	}
	next, _ = strconv.Atoi(response.Header.Get("X-Next-Page"))
	return next, nil
}

func (c client) get(ctx context.Context, path string, into any) error {
	_, err := c.call(ctx, http.MethodGet, path, nil, into)
	return err
}

// all reads every page of a list.
func all[T any](ctx context.Context, c client, path string) (items []T, err error) {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	for page := 1; ; {
		var more []T
		next, err := c.call(ctx, http.MethodGet, fmt.Sprintf("%s%sper_page=100&page=%d", path, separator, page), nil, &more)
		items = append(items, more...)
		if err != nil || next <= page {
			return items, err
		}
		page = next
	}
}

type account struct {
	ID          int64  `json:"id"`
	Username    string `json:"username"`
	Name        string `json:"name"`
	CommitEmail string `json:"commit_email"`
	Bot         bool   `json:"bot"`
}

// A subject is an issue or a merge request.
type subject struct {
	IID          int       `json:"iid"`
	Title        string    `json:"title"`
	Description  string    `json:"description"`
	Author       account   `json:"author"`
	State        string    `json:"state"`
	CreatedAt    time.Time `json:"created_at"`
	WebURL       string    `json:"web_url"`
	Confidential bool      `json:"confidential"`

	SourceBranch    string `json:"source_branch"`
	TargetBranch    string `json:"target_branch"`
	SourceProjectID int64  `json:"source_project_id"`
	SHA             string `json:"sha"`
	Draft           bool   `json:"draft"`
	HeadPipeline    struct {
		ID        int64 `json:"id"`
		ProjectID int64 `json:"project_id"`
	} `json:"head_pipeline"`
}

// A version is the state of a merge request after one push.
type version struct {
	Head      string    `json:"head_commit_sha"`
	Base      string    `json:"base_commit_sha"`
	Start     string    `json:"start_commit_sha"`
	CreatedAt time.Time `json:"created_at"`
}

type note struct {
	ID        int64     `json:"id"`
	Body      string    `json:"body"`
	Author    account   `json:"author"`
	System    bool      `json:"system"`
	Internal  bool      `json:"internal"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	Position  *position `json:"position"`
}

type position struct {
	Type    string `json:"position_type"`
	Base    string `json:"base_sha"`
	Start   string `json:"start_sha"`
	Head    string `json:"head_sha"`
	OldPath string `json:"old_path"`
	NewPath string `json:"new_path"`
	OldLine int    `json:"old_line,omitempty"`
	NewLine int    `json:"new_line,omitempty"`
}

type newNote struct {
	Body     string    `json:"body"`
	Position *position `json:"position,omitempty"`
}
