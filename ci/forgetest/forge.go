// Package forgetest has a fake GitHub and a fake GitLab, each with a real git
// remote on loopback.
//
// Both keep the same state, so one test can run against either. A fake refuses
// what its forge is documented to refuse, and a call that it does not know fails
// the test. It shares no code with the clients that it checks. Its fields may be
// read and set whenever no run is in progress.
package forgetest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Kind names a forge.
type Kind string

// The forges.
const (
	GitHub Kind = "github"
	GitLab Kind = "gitlab"
)

// The repository, the token that a fake starts with, and its accounts.
const (
	Repository = "acme/widget"
	Token      = "ghs_fakeForgeToken0123456789"
	Self       = "blitz-bot"
	Writer     = "writer"
	Stranger   = "stranger"
	Bot        = "helper-bot"
)

// A Forge is a running fake.
type Forge struct {
	Kind Kind
	URL  string
	// Token is the only one that it accepts.
	Token string
	// Threads holds the issues and pull requests. Number n is at n-1.
	Threads []*Thread
	// Calls lists the API's calls, and Acted the mentions and quick actions that posted text set off.
	Calls []*Call
	Acted []string
	// FailedLog, if set, is the log of a job that failed on every commit.
	FailedLog string
	// FailureAllowed says that a GitLab pipeline passes without that job.
	FailureAllowed bool
	// RefusePulls is the setting that keeps a token from opening pull requests.
	RefusePulls bool
	// Unprepared is how many more listings of GitLab's versions lack the newest.
	Unprepared int
	// GitFault, if set, may answer a request of git's with a status. It runs while the fake is locked.
	GitFault func(*http.Request) (status int)
	// Uploads holds the files that [Forge.Upload] stored, by their ids.
	Uploads map[string]string
	// Scopes are those of a GitLab token.
	Scopes []string
	// Fault, if set, may answer a call with a status: before the call takes
	// effect, or, with late, after it. It runs while the fake is locked.
	Fault func(call *Call, header http.Header) (status int, late bool)

	t     testing.TB
	mu    sync.Mutex
	mux   *http.ServeMux
	bare  string
	clock time.Time
	ids   int64
	diffs map[string][]diffLine
}

// A Thread is an issue or, if it has a Branch, a pull request.
type Thread struct {
	Number              int
	Title, Body, Author string
	Branch, Base        string
	Fork, Draft, Closed bool
	Comments            []*Comment
	// Labels are those that the token added.
	Labels []string

	created time.Time
	pushes  []push
	labels  []*Comment
}

type push struct {
	commit string
	at     time.Time
}

// A Comment is a comment, a review's body, or a comment on a line.
type Comment struct {
	ID           int64
	Author, Body string
	// Edits holds the earlier bodies.
	Edits []string
	// Review marks a review's body. System marks one of GitLab's own notes.
	Review, System, Internal bool
	Resolved                 bool
	// Pending marks a review that is not submitted.
	Pending bool
	// Path is set for a comment on a line. A removed line has only Old, and an added one only New.
	Path            string
	Old, New, Start int
	// ReplyTo is the first comment of the discussion.
	ReplyTo          int64
	created, updated time.Time
}

// A Call is one request to the API, and its answer.
type Call struct {
	Method string
	// Route is the pattern of the path below the API's root.
	Route          string
	URL            *url.URL
	Body, Response []byte
	Status         int
	// Refusal may be set by [Forge.Fault], as the message of its answer.
	Refusal string
}

// Each runs a parallel subtest for each forge.
func Each(t *testing.T, test func(t *testing.T, kind Kind)) {
	for _, kind := range []Kind{GitHub, GitLab} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

// New starts a forge whose branch main holds the files.
func New(t testing.TB, kind Kind, files map[string]string) *Forge {
	f := &Forge{Kind: kind, Token: Token, Scopes: []string{"api"}, t: t, mux: http.NewServeMux(), clock: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), ids: 1000}
	f.diffs = map[string][]diffLine{}
	f.Uploads = map[string]string{}
	f.serveGit()
	f.Commit("main", files)
	if kind == GitHub {
		f.serveGitHub()
	} else {
		f.serveGitLab()
	}
	f.mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the fake has no %s %s", r.Method, r.URL)
		http.NotFound(w, r)
	})
	server := httptest.NewServer(f.mux)
	t.Cleanup(server.Close)
	f.URL = server.URL
	return f
}

// Secure moves the forge to HTTPS, and returns the PEM of its private authority.
func (f *Forge) Secure() string {
	server := httptest.NewTLSServer(f.mux)
	f.t.Cleanup(server.Close)
	f.URL = server.URL
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

// Do runs a function that reads or changes the forge during a run.
func (f *Forge) Do(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// Issue opens an issue.
func (f *Forge) Issue(author, title, body string) *Thread {
	t := &Thread{Number: len(f.Threads) + 1, Author: author, Title: title, Body: body, created: f.tick()}
	f.Threads = append(f.Threads, t)
	return t
}

// Pull opens a pull request for main. A [Stranger]'s is from a fork.
func (f *Forge) Pull(author, branch string, files map[string]string) *Thread {
	t := f.Issue(author, "Change the widget", "It needed changing.")
	t.Branch = branch
	t.Base = "main"
	t.Fork = author == Stranger
	f.Push(t, files)
	return t
}

// Push adds a commit to a pull request, and returns its id.
func (f *Forge) Push(t *Thread, files map[string]string) string {
	commit := f.commit(f.headRef(t), files)
	t.pushes = append(t.pushes, push{commit, f.tick()})
	return commit
}

// Say adds a comment.
func (f *Forge) Say(t *Thread, author, body string) *Comment {
	c := f.newComment(author, body)
	t.Comments = append(t.Comments, c)
	return c
}

// Edit replaces a comment's text.
func (f *Forge) Edit(c *Comment, body string) {
	c.Edits = append(c.Edits, c.Body)
	c.Body = body
	c.updated = f.tick()
}

// Rewrite replaces a thread's description, as its author.
func (f *Forge) Rewrite(t *Thread, body string) {
	t.Body = body
	if f.Kind == GitLab {
		f.Say(t, t.Author, "changed the description").System = true
	}
}

// Upload stores a file, and returns the address that the forge's editor would write for it.
func (f *Forge) Upload(content string) string {
	f.ids++
	id := fmt.Sprintf("%032x", f.ids)
	address := "/uploads/" + id + "/picture.png"
	if f.Kind == GitHub {
		id = "0000" + id
		address = f.URL + "/user-attachments/assets/" + id
	}
	f.Uploads[id] = content
	return address
}

func (f *Forge) download(x *exchange) (int, any) {
	if content, found := f.Uploads[x.PathValue("upload")]; found {
		return http.StatusOK, content
	}
	return refuse(http.StatusNotFound, "Not Found")
}

// Own returns the comments that the token wrote.
func (t *Thread) Own() []*Comment {
	return slices.DeleteFunc(slices.Clone(t.Comments), func(c *Comment) bool { return c.Author != Self })
}

func (f *Forge) newComment(author, body string) *Comment {
	f.ids++
	now := f.tick()
	return &Comment{ID: f.ids, Author: author, Body: body, created: now, updated: now}
}

func (f *Forge) tick() time.Time {
	f.clock = f.clock.Add(time.Minute)
	return f.clock
}

func accounts() []string { return []string{"", Self, Writer, Stranger, Bot} }

func accountID(login string) int { return slices.Index(accounts(), login) }

func isBot(login string) bool {
	return strings.HasSuffix(login, "bot") || strings.HasSuffix(login, "[bot]")
}

// render notes whom posted text would notify, and what it would make GitLab do.
func (f *Forge) render(text string) {
	fence := ""
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\r", ""), "\n") {
		if ticks := regexp.MustCompile("^```+").FindString(line); fence == "" || strings.HasPrefix(ticks, fence) {
			if fence != "" {
				ticks = ""
			}
			fence = ticks
		}
		if fence == "" {
			line = regexp.MustCompile("`[^`]*`").ReplaceAllString(line, "")
			f.Acted = append(f.Acted, regexp.MustCompile(`\B@\w+|^/[a-z_]+(\s|$)`).FindAllString(line, -1)...)
		}
	}
}

type object = map[string]any

// An exchange is a call in progress. Its handler answers with a status and a value.
type exchange struct {
	*http.Request
	header http.Header
	body   []byte
	// thread is the one that the path's {number} names.
	thread *Thread
}

func (x *exchange) decode(into any) { _ = json.Unmarshal(x.body, into) }

// comment is the one that the path's {id} names, or nil.
func (x *exchange) comment(threads ...*Thread) *Comment {
	for _, t := range threads {
		for _, c := range t.Comments {
			if strconv.FormatInt(c.ID, 10) == x.PathValue("id") {
				return c
			}
		}
	}
	return nil
}

func refuse(status int, message string) (int, any) { return status, object{"message": message} }

func (f *Forge) route(root, pattern string, handle func(*exchange) (int, any)) {
	method, path, _ := strings.Cut(pattern, " ")
	f.mux.HandleFunc(method+" "+root+path, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		f.mu.Lock()
		defer f.mu.Unlock()
		call := &Call{Method: method, Route: path, URL: r.URL, Body: body}
		f.Calls = append(f.Calls, call)
		var value any
		call.Status, value = f.answer(call, &exchange{Request: r, header: w.Header(), body: body}, handle)
		if text, plain := value.(string); plain {
			call.Response = []byte(text)
		} else {
			w.Header().Set("Content-Type", "application/json")
			call.Response, _ = json.Marshal(value)
		}
		w.WriteHeader(call.Status)
		_, _ = io.Copy(w, bytes.NewReader(call.Response))
	})
}

func (f *Forge) answer(call *Call, x *exchange, handle func(*exchange) (int, any)) (int, any) {
	if x.Header.Get("Authorization") != "Bearer "+f.Token {
		return refuse(http.StatusUnauthorized, "Bad credentials")
	}
	// Every answer tells how much of the rate limit is left.
	prefix := map[Kind]string{GitHub: "X-RateLimit-", GitLab: "RateLimit-"}[f.Kind]
	x.header.Set(prefix+"Limit", "5000")
	x.header.Set(prefix+"Remaining", strconv.Itoa(5000-len(f.Calls)))
	x.header.Set(prefix+"Reset", fmt.Sprint(time.Now().Add(time.Hour).Unix()))
	if number := x.PathValue("number"); number != "" {
		n, _ := strconv.Atoi(number)
		if n < 1 || n > len(f.Threads) {
			return refuse(http.StatusNotFound, "Not Found")
		}
		x.thread = f.Threads[n-1]
		wantsPull := strings.Contains(call.Route, "/pulls/") || strings.Contains(call.Route, "/merge_requests/")
		if isPull := x.thread.Branch != ""; wantsPull != isPull && (wantsPull || f.Kind == GitLab) {
			return refuse(http.StatusNotFound, "Not Found")
		}
	}
	if f.Fault != nil {
		if status, late := f.Fault(call, x.header); status != 0 {
			if late {
				handle(x)
			}
			return refuse(status, cmp.Or(call.Refusal, http.StatusText(status)))
		}
	}
	return handle(x)
}

// page answers with one page of a list, and points to the next as both forges do.
func (f *Forge) page(x *exchange, items []object) (int, any) {
	query := x.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	number, _ := strconv.Atoi(query.Get("page"))
	size = min(cmp.Or(size, map[Kind]int{GitHub: 30, GitLab: 20}[f.Kind]), 100)
	number = max(number, 1)
	if number*size < len(items) {
		query.Set("page", strconv.Itoa(number+1))
		x.header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, f.URL, x.URL.Path, query.Encode()))
		x.header.Set("X-Next-Page", query.Get("page"))
	}
	return http.StatusOK, append([]object{}, items[min((number-1)*size, len(items)):min(number*size, len(items))]...)
}

// open makes a pull request through the API, or says why it cannot.
func (f *Forge) open(title, body, branch, base string) (t *Thread, problem string) {
	switch {
	case title == "" || len([]rune(title)) > 255:
		return nil, "the title is missing or too long"
	case f.Tip(branch) == "" || f.Tip(base) == "" || f.Tip(branch) == f.Tip(base):
		return nil, "a branch is missing, or there are no commits between them"
	case len(f.pullsOf(branch)) > 0:
		return nil, "A pull request already exists"
	}
	f.render(title + "\n" + body)
	t = f.Issue(Self, title, body)
	t.Branch = branch
	t.Base = base
	t.pushes = []push{{f.Tip(branch), f.tick()}}
	return t, ""
}

func (f *Forge) pullsOf(branch string) []*Thread {
	return slices.DeleteFunc(slices.Clone(f.Threads), func(t *Thread) bool { return t.Branch != branch || t.Closed })
}
