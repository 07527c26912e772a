package publish

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/ci"
	"github.com/blitz-runner/blitz/ci/checkout"
	"github.com/blitz-runner/blitz/ci/review"
	"github.com/blitz-runner/blitz/ci/stages"
	"github.com/blitz-runner/blitz/runner/workspace/git"
	"github.com/blitz-runner/blitz/streamio"
)

// Work is all that publishing needs of a session and its workspace. It can be
// stored as JSON, and delivered when both are gone.
type Work struct {
	// Patch is empty if the session changed nothing. It need not be UTF-8, and is not masked.
	Patch []byte `json:"patch"`
	// Unstored says, of the patch's files that git would not commit, why not.
	Unstored map[string]string `json:"unstored,omitempty"`
	// Outside are changed files that the patch lacks.
	Outside []string `json:"outside,omitempty"`
	// Branch, Title and Answer are for a request that names none of its own.
	Branch string `json:"branch"`
	Title  string `json:"title"`
	Answer string `json:"answer"`
	// Unfinished, if set, completes "This is a draft because".
	Unfinished    string   `json:"unfinished,omitempty"`
	ChecksChanged []string `json:"checks_changed,omitempty"`
}

// Take reads a session's work, without the network. Its error is masked.
func Take(ctx context.Context, r Request) (*Work, error) {
	s, err := openSession(r)
	if err != nil {
		return nil, err
	}
	defer s.close()
	work, err := s.work(ctx, r)
	return work, stages.Masked(err, s.Masker)
}

func (s *session) work(ctx context.Context, r Request) (*Work, error) {
	if _, err := git.Find(s.dir); err != nil {
		return nil, streamio.Fail(streamio.UsageError, "the session worked in %s, which is %w", s.dir, err)
	}
	patch, outside, err := s.patch(ctx)
	if err != nil || patch == "" {
		return &Work{Outside: outside}, err
	}
	if err := s.learnSecrets(r); err != nil {
		return nil, err
	}
	unstored, err := s.unstored(ctx, r, review.ParseDiff(patch))
	return &Work{
		Patch:         []byte(patch),
		Unstored:      unstored,
		Outside:       outside,
		Branch:        s.defaultBranch(),
		Title:         s.Masker.Mask(s.state.Info().Title),
		Answer:        s.Masker.Mask(s.answer()),
		Unfinished:    s.unfinished(),
		ChecksChanged: s.checksChanged(),
	}, err
}

// unstored finds the changed files that git would not commit.
func (s *session) unstored(ctx context.Context, r Request, diff review.Diff) (_ map[string]string, err error) {
	local, err := checkout.Open(s.dir, r.Env, git.Remote{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, local.Close()) }()
	var paths, absolute []string
	for _, file := range diff {
		paths = append(paths, file.Path)
		absolute = append(absolute, filepath.Join(local.Dir, file.Path))
	}
	tracked, err := git.Tracked(ctx, r.Env, absolute)
	if err != nil {
		return nil, err
	}
	ignored := local.Ignored(ctx, paths)
	unstored := map[string]string{}
	for i, file := range diff {
		_, header, _ := strings.Cut(file.Patch, "\n")
		if ignored[file.Path] {
			unstored[file.Path] = "git ignores it"
		} else if !tracked[absolute[i]] && !strings.HasPrefix(header, "new file ") {
			unstored[file.Path] = "it was untracked before the session"
		}
	}
	return unstored, nil
}

// defaultBranch is the same for runs of one task, and differs between tasks.
func (s *session) defaultBranch() string {
	if name := s.state.Identity.Name; name != "" {
		return ci.BranchFor(name)
	}
	prompt := s.Masker.Mask(s.firstPrompt())
	words := strings.Fields(strings.ToValidUTF8(prompt[:min(len(prompt), 40)], ""))
	return fmt.Sprintf("%s-%.3x", ci.BranchFor(strings.Join(words, " ")), sha256.Sum256([]byte(prompt)))
}
