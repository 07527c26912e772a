package gitlab

import (
	"context"
	"net/http"
	"time"

	"github.com/blitz-runner/blitz/ci/rest"
)

// all reads every page of a list.
func all[T any](ctx context.Context, api rest.API, path string) ([]T, error) {
	more := func(header http.Header, _ int) bool { return header.Get("X-Next-Page") != "" }
	return rest.All[T](ctx, api, rest.Paging{Size: "per_page=100", More: more}, path)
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
	Resolved  bool      `json:"resolved"`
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
