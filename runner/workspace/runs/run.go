// Package runs keeps the list of all runs of a BLITZ_HOME.
//
// A run holds a lock in runs/open while it lives, and adds one line to the day's
// file, runs/2006-01-02.jsonl, when it ends. So a listing reads a few files, however
// many runs there are. The transcripts stay the record: a run that lives, was killed
// or was stored before there was such a list is read from its transcript, and if it
// is over it then gets its line. A run never fails because it cannot be listed.
package runs

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// The statuses of a run, beside those of a result.
const (
	Running streamio.Status = "running"
	Waiting streamio.Status = "waiting"
	// Idle is that of a run that lives, between turns.
	Idle streamio.Status = "idle"
	// Killed is that of a run whose process ended before its turn did.
	Killed streamio.Status = "killed"
)

// A listing holds every run in memory, so each one's texts are short.
const maxErrorBytes, maxDetailBytes = 300, 200

// A Run is one process's work on a session.
type Run struct {
	ID string `json:"id"`
	// SessionID is empty for a task that failed before it had a session.
	SessionID string `json:"session_id"`
	// Kind, Name and Repository are those of a [transcript.Origin].
	Kind       string `json:"kind"`
	Name       string `json:"name,omitempty"`
	Repository string `json:"repository"`
	// Model is the one that the run ended on.
	Model   string          `json:"model"`
	Prompt  string          `json:"prompt"`
	Started time.Time       `json:"started"`
	Updated time.Time       `json:"updated"`
	Status  streamio.Status `json:"status"`
	Error   string          `json:"error,omitempty"`
	// CostUSD is the run's own, with unsettled calls at their worst. It is nil if it is not known.
	CostUSD    *float64  `json:"cost_usd"`
	ModelCalls int       `json:"model_calls"`
	Waiting    []Request `json:"waiting,omitempty"`
	PullURL    string    `json:"pull_request_url,omitempty"`
}

// A Request is an approval or a question that waits for its answer.
type Request struct {
	ID     string `json:"id"`
	Detail string `json:"detail"`
}

// Live reports whether the run's process is still there.
func (r *Run) Live() bool { return r.Status == Running || r.Status == Waiting || r.Status == Idle }

// Failed reports whether the run is over, and neither succeeded nor waits for an answer.
func (r *Run) Failed() bool { return !r.Live() && r.Status != streamio.Success && len(r.Waiting) == 0 }

// describe returns a transcript's run as it is listed.
func describe(stored transcript.Run) Run {
	return Run{
		ID:         stored.ID,
		SessionID:  stored.Session.ID,
		Kind:       stored.Kind,
		Name:       cmp.Or(stored.Name, stored.Session.Name),
		Repository: RepositoryOf(cmp.Or(stored.Repository, stored.Session.Workspace)),
		Model:      stored.Model,
		Prompt:     stored.Title,
		Started:    stored.Started,
		Updated:    stored.Updated,
		Status:     stored.Status,
		Error:      shortError(stored.Error),
		CostUSD:    stored.Spend.CostUSD(),
		ModelCalls: stored.Spend.Usage.ModelCalls,
	}
}

func shortError(text string) string { return prose.Clip(prose.OneLine(text), maxErrorBytes) }

func requestsOf(state *transcript.State) (requests []Request) {
	for _, open := range state.Open {
		for _, id := range open.Requests {
			requests = append(requests, Request{id, prose.Clip(open.Call.Name+" "+string(open.Call.Args), maxDetailBytes)})
		}
	}
	return requests
}

// NameOf returns the name that a repository's address is listed under, such as
// github.com/acme/shop. It holds no credentials. A path stays as it is.
func NameOf(address string) string {
	if filepath.IsAbs(address) {
		return address
	}
	if _, rest, isURL := strings.Cut(address, "://"); isURL {
		address = rest
	}
	address = address[strings.LastIndexByte(address, '@')+1:]
	return strings.TrimSuffix(strings.TrimRight(address, "/"), ".git")
}

// RepositoryOf returns the checkout that a folder belongs to, or else the folder.
// Blitz's own worktrees count as their repository, also once they are deleted.
func RepositoryOf(dir string) string {
	if !filepath.IsAbs(dir) { // such as a forge's name for it
		return dir
	}
	dir, _, _ = strings.Cut(dir, filepath.FromSlash("/.blitz/worktrees/"))
	if repo, err := git.Find(dir); err == nil {
		return repo.WorkTree
	}
	return dir
}
