// Package ci is Blitz's job on a code forge, whatever the forge.
//
// [Run] takes one event through trigger, authorize, gather, prepare, run and
// publish. The agent only proposes: it never holds the forge's token, and
// leaves edits in the work tree, a reply, a review and a description. This
// package checks those and publishes them. All that differs between GitHub,
// GitLab and Gitea is behind [Forge].
package ci

import (
	"context"
	"encoding/base64"
	"errors"
	"time"

	"github.com/blitz-runner/blitz/ci/checkout"
	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// A Forge is one repository on GitHub, GitLab or Gitea. A method that creates something
// fails with [rest.ErrUnsure] when it cannot tell whether it did.
type Forge interface {
	Site() Site
	// CanWrite asks whether a user may push to the repository.
	CanWrite(ctx context.Context, user User) (bool, error)
	// Thread returns the event's issue or pull request, as its actor saw it.
	Thread(ctx context.Context, event Event) (*Thread, error)
	// Comments returns every comment, review and review comment of a thread.
	Comments(ctx context.Context, thread *Thread) ([]Comment, error)
	// Failures returns the failed jobs of a run or, if run is 0, the failed checks of a commit.
	Failures(ctx context.Context, commit string, run int64) ([]Failure, error)
	// Post edits a comment or, if it has no ID, creates it. It returns the ID.
	Post(ctx context.Context, thread *Thread, comment Comment) (int64, error)
	// Review posts findings: inline where it can, and the rest in one [ReviewBody].
	Review(ctx context.Context, thread *Thread, findings []Finding) error
	// Resolve marks a discussion on a line as settled, where the forge can.
	Resolve(ctx context.Context, thread *Thread, discussion string) error
	// Label adds labels to a thread.
	Label(ctx context.Context, thread *Thread, labels []string) error
	// Attachment gets a file that was uploaded to the repository, of at most
	// [MaxImageBytes]. Any other address fails with [ErrElsewhere].
	Attachment(ctx context.Context, thread *Thread, address string) ([]byte, error)
	// Proposed returns a branch's open pull request, or a zero one.
	Proposed(ctx context.Context, branch, base string) (Proposed, error)
	// Propose opens a pull request, or updates the branch's open one, and returns its
	// address. A draft is marked ready unless the proposal is a draft too.
	Propose(ctx context.Context, proposal Proposal) (string, error)
}

// A Signer is a [Forge] that can make a commit itself, and so sign it.
type Signer interface {
	// Sign makes the commit and moves its branch forward to it. It returns the commit's id.
	Sign(ctx context.Context, from *checkout.Checkout, commit checkout.Commit) (string, error)
}

// ErrRefused marks the error of a forge that will not open pull requests for this token.
var ErrRefused = errors.New("the forge refused")

// ErrGone marks the error of a post whose comment, discussion or thread has been deleted.
var ErrGone = errors.New("it is gone")

// ErrElsewhere keeps a thread's text from sending Blitz to an address of its choice.
var ErrElsewhere = errors.New("it was not uploaded to this repository, and Blitz fetches nothing else")

// Site describes a repository and the run.
type Site struct {
	// Name is the repository's path, and URL its web page.
	Name, URL string
	// GitUser goes with Token when git logs in.
	GitUser, Token string
	// Committer and Email go on commits.
	Committer, Email string
	// PullNoun is "pull request" or "merge request".
	PullNoun string
	RunURL   string
	// CommitPath and FilePath come between URL and a commit's id, in the address of its page and of its files.
	CommitPath string
	FilePath   string
	// CompareURL returns the page from which a person can propose a branch.
	CompareURL func(base, branch string) string
	// Pipeline, if set, is the file that the repository has chosen to define its pipeline.
	Pipeline string
	// NoCI, if set, explains that what this token pushes starts no pipeline.
	NoCI string
}

// Remote is the repository for git.
func (s Site) Remote() git.Remote {
	return git.Remote{URL: s.URL + ".git", Header: "Authorization: Basic " + s.basicAuth()}
}

// Secrets are the forms in which the token could appear.
func (s Site) Secrets() []string { return []string{s.Token, s.basicAuth()} }

func (s Site) basicAuth() string {
	return base64.StdEncoding.EncodeToString([]byte(s.GitUser + ":" + s.Token))
}

// A User is an account on the forge.
type User struct {
	ID    int64
	Login string
	Bot   bool
}

// Kind says what happened in an [Event].
type Kind int

// The kinds of event. Only a fixed prompt runs on Other.
const (
	Other Kind = iota
	Wrote
	Labeled
	Assigned
	PullUpdated
)

// An Event is what started the pipeline.
type Event struct {
	Kind Kind
	// Name is the forge's name for it. ID is the same when it is delivered again.
	Name, ID string
	// Ignore, if set, is why even a fixed prompt does not run.
	Ignore string
	// Actor is empty for a schedule.
	Actor User
	// At is when the actor acted. It is zero if no person read the thread first.
	At time.Time

	// Text is what the actor wrote, and Before what it was until this edit.
	Text, Before string
	// Discussion is the review thread that the text is in, and Place its file and line.
	Discussion, Place string
	// Review says that the text is part of a review that does not approve.
	Review bool
	// Targets are the labels that were added, or the logins that were assigned.
	Targets []string

	// Number is the issue or pull request, or 0.
	Number int
	IsPull bool
	// Title and Body are the thread's at the time, if the forge vouches for them.
	Title, Body string

	// Commit is the commit that the event is about, if it names one. Branch is
	// the repository's own branch to work from, outside a pull request.
	Commit, Branch string
	// Foreign says that Commit is from a fork.
	Foreign bool
	// Pushed says that a push led to the event.
	Pushed bool
	// Run is a pipeline whose failed jobs the agent should read.
	Run int64
	// Keyless, if set, explains why the forge withholds secrets from this run.
	Keyless string
}

// A Thread is an issue or a pull request.
type Thread struct {
	Number              int
	Title, Body, Author string
	// Own says that the token's account may have opened it.
	Own bool
	// Confidential says that fewer people can read it than can read a branch.
	Confidential bool
	Pull         *Pull
}

// Pull is the part of a [Thread] that only a pull request has.
type Pull struct {
	Branch, BaseBranch string
	// Head is the pinned commit, and MergeBase is where its diff starts. Start is
	// the base branch's commit that GitLab compared it with.
	Head, MergeBase, Start string
	// Ref is the ref of the repository under which a fork's head can be fetched.
	Ref string
	// Moved says that the branch is no longer at Head.
	Moved               bool
	Fork, Draft, Closed bool
	// Run is the head's pipeline, on a forge that has one.
	Run int64
}

// A Comment is a comment, a review's body or a comment on a line.
type Comment struct {
	ID           int64
	Author, Body string
	// AuthorID is set on a forge whose CanWrite needs it.
	AuthorID int64
	// Own says that the token's account may have written it.
	Own              bool
	Created, Updated time.Time
	// Discussion is its review thread, and Place that thread's file and line.
	Discussion, Place string
	Resolved          bool
	// Edit marks the forge's record that the thread's title or body was changed.
	Edit bool
}

// A Failure is a failed check. Log may be nil.
type Failure struct {
	Name, Summary string
	Log           func(context.Context) (string, error)
}

// Proposed is an open pull request.
type Proposed struct {
	Number int
	URL    string
}

// A Proposal is a pull request to open.
type Proposal struct {
	Branch, Base string
	Title, Body  string
	Draft        bool
}
