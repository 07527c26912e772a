package ci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/blitz-runner/blitz/ci/checkout"
	"github.com/blitz-runner/blitz/ci/internal/markup"
	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	// trailer starts the line that ends each of Blitz's commit messages. The branch follows.
	trailer = "Blitz-Branch: "
	// guarded are the files that decide what pipelines and Blitz itself may do.
	guarded = "{.github/{workflows,actions}/**,.gitlab/ci/**,**/{action.yml,action.yaml,*.gitlab-ci.yml,jenkinsfile,jenkinsfile.*,*.jenkinsfile,.mcp.json},**/.blitz/**,.blitz,.github}"
)

var errNoSigner = errors.New("signed-commits works only on GitHub")

// A Publisher checks a change and puts it on the forge. It needs no event.
type Publisher struct {
	Forge    Forge
	Checkout *checkout.Checkout
	// Masker knows the secrets that a change must not hold, the forge's among them.
	Masker *secret.Masker
	Policy
	// Artifacts is the folder that the patch is saved in.
	Artifacts string
}

// A Delivery is a change and where it should go.
type Delivery struct {
	Change *checkout.Change
	// Branch gets the commit. If it is Base, it must still be at the change's
	// parent. Otherwise it is proposed for Base, and if Blitz made it earlier,
	// the change replaces what it holds.
	Branch, Base string
	// Title and Body may be a model's text.
	Title, Body string
	// Closes is the issue that merging closes, or 0.
	Closes int
	// Unfinished, if set, makes a draft. It completes "This is a draft because".
	Unfinished string
	// ChecksChanged are the existing tests and check files that the change alters.
	ChecksChanged []string
	// PatchOnly stops after the checks.
	PatchOnly bool
}

// DraftBranch is the branch for unfinished work, which never replaces what
// another holds. The same change gets the same one.
func DraftBranch(branch string, change *checkout.Change) string {
	return branch + "-draft-" + change.Tree[:7]
}

// Published says how far a change got.
type Published struct {
	Files []string
	// Patch is the saved file. PatchText is its content, if the checks passed.
	Patch, PatchText string
	// Branch is set once the commit is pushed, and PullURL once it is proposed.
	Branch, PullURL string
	// Notes are sentences in Markdown for whoever asked.
	Notes []string
}

// Publish saves the patch before anything else, so that no failure loses the work.
func (p Publisher) Publish(ctx context.Context, d Delivery) (done Published, err error) {
	for _, file := range d.Change.Files {
		done.Files = append(done.Files, p.Masker.Mask(file.Path))
	}
	credentials, unchecked := p.newCredentials(ctx, d.Change)
	for _, c := range credentials {
		p.Masker.Add(c.kind, c.value) // The saved patch must not hold it either.
	}
	if done.Patch, err = p.savePatch(d.Change); err != nil {
		return done, err
	}
	if unchecked != nil {
		return done, unchecked
	}
	if len(credentials) > 0 {
		return done, streamio.Fail(streamio.Blocked, "the change holds a secret (%s, in %s), so it was not published; if that is a made-up value, allow-paths can permit the file",
			credentials[0].kind, p.Masker.Mask(credentials[0].path))
	}
	if err := p.check(d.Change); err != nil {
		return done, err
	}
	done.PatchText = d.Change.Patch
	if d.PatchOnly || p.DryRun {
		return done, nil
	}
	site := p.Forge.Site()
	d.Title = markup.Cut(prose.OneLine(p.Masker.Mask(d.Title)), 200)
	// A squash makes a commit's message of the request's title and body too.
	d.Title, d.Body = markup.Unmentioned(cmp.Or(markup.ForCommit(d.Title), "Apply changes from Blitz")), markup.ForCommit(markup.Cut(p.Masker.Mask(d.Body), maxBody))
	if err := p.push(ctx, d); err != nil {
		return done, fmt.Errorf("the change was not pushed: %w", err)
	}
	done.Branch = d.Branch
	if site.NoCI != "" {
		done.Notes = append(done.Notes, site.NoCI)
	}
	if d.Branch == d.Base {
		return done, nil
	}
	proposal := Proposal{Branch: d.Branch, Base: d.Base, Title: d.Title, Body: d.description(site), Draft: d.Unfinished != ""}
	// Propose looks for the branch's pull request first, so it is safe to repeat.
	err = untilSure(ctx, func(int) (err error) {
		done.PullURL, err = p.Forge.Propose(ctx, proposal)
		return err
	})
	if err != nil {
		done.Notes = append(done.Notes, fmt.Sprintf("[Open the %s yourself](%s).", site.PullNoun, site.CompareURL(d.Base, d.Branch)))
	}
	if errors.Is(err, ErrRefused) {
		done.Notes = append(done.Notes, "Blitz could not, as "+markup.Line(err.Error(), 600)+".")
		err = nil
	}
	return done, err
}

// savePatch masks the patch. Masks cannot reach into a binary hunk, so a change
// that holds a secret is saved without those.
func (p Publisher) savePatch(change *checkout.Change) (string, error) {
	patch := change.Patch
	if p.holdsSecret(change) {
		files := strings.SplitAfter(patch, "\ndiff --git ")
		patch = strings.Join(slices.DeleteFunc(files, func(file string) bool { return strings.Contains(file, "\nGIT binary patch\n") }), "")
	}
	return SaveArtifact(p.Artifacts, "blitz.patch", p.Masker.Mask(patch))
}

func (p Publisher) holdsSecret(change *checkout.Change) bool {
	holds := func(text string) bool { return p.Masker.Mask(text) != text }
	return slices.ContainsFunc(change.Hunks, func(hunks checkout.Hunks) bool { return holds(hunks.Added) }) ||
		slices.ContainsFunc(change.Files, func(file checkout.File) bool { return holds(file.Path) })
}

func (p Publisher) check(change *checkout.Change) error {
	if p.holdsSecret(change) {
		return streamio.Fail(streamio.Blocked, "the change holds a secret, so it was not published")
	}
	if size := len(change.Patch); size > p.MaxPatchBytes {
		return streamio.Fail(streamio.Blocked, "the patch has %d bytes and max-patch-bytes is %d, so it was not published", size, p.MaxPatchBytes)
	}
	pipeline := p.Forge.Site().Pipeline
	for _, file := range change.Files {
		controls := doublestar.MatchUnvalidated(guarded, strings.ToLower(file.Path)) || file.Path == pipeline
		if controls && !p.allows(file.Path) {
			return streamio.Fail(streamio.Blocked, "%s controls pipelines or Blitz, so the change was not published; allow-paths can permit it", file.Path)
		}
	}
	return nil
}

// push only ever moves a branch forward, from the commit that it expects there.
func (p Publisher) push(ctx context.Context, d Delivery) error {
	tip, err := p.Checkout.Tip(ctx, d.Branch)
	switch {
	case err != nil:
		return err
	case d.Branch == d.Base && tip != d.Change.Parent:
		return fmt.Errorf("%s moved while Blitz worked; ask again, or apply the patch", d.Branch)
	case d.Branch != d.Base && tip != "":
		if same, err := p.mayReplace(ctx, d, tip); err != nil || same {
			return err
		}
	}
	message := d.Title + "\n\n"
	if d.Body != "" {
		message += markup.Unmentioned(strings.TrimSpace(d.Body)) + "\n\n"
	}
	if d.Branch != d.Base {
		message += proposedFor + d.Base + "\n"
	}
	commit := checkout.Commit{Change: d.Change, Branch: d.Branch, Tip: tip, Message: strings.ReplaceAll(message, "\x00", "") + trailer + d.Branch + "\n"}
	if p.Sign {
		if signer, ok := p.Forge.(Signer); ok {
			return signer.Sign(ctx, p.Checkout, commit)
		}
		return errNoSigner
	}
	site := p.Forge.Site()
	id, err := p.Checkout.Commit(ctx, commit, site.Committer, site.Email)
	if err != nil {
		return err
	}
	return p.Checkout.Push(ctx, id, d.Branch)
}

// proposedFor starts the trailer of a commit that a later run may replace.
const proposedFor = "Blitz-Base: "

// mayReplace protects what people have added to a branch of Blitz's. Same says
// that the branch holds this very change, so that a push would only restart its CI.
func (p Publisher) mayReplace(ctx context.Context, d Delivery, tip string) (same bool, err error) {
	if _, err := p.Checkout.Fetch(ctx, d.Branch, tip); err != nil {
		return false, err
	}
	tree, err := p.Checkout.Tree(ctx, tip)
	if err != nil {
		return false, err
	}
	same = tree == d.Change.Tree
	message, err := p.Checkout.Message(ctx, tip)
	if err == nil && (d.Unfinished != "" && !same || !strings.Contains(message, "\n"+proposedFor+d.Base+"\n"+trailer+d.Branch+"\n")) {
		err = fmt.Errorf("%s holds other work that this change would replace; merge or delete it, or choose another branch", d.Branch)
	}
	return same, err
}

func (d Delivery) description(site Site) string {
	text := writeMarker(nil)
	if d.Unfinished != "" {
		text += "**This is a draft because " + d.Unfinished + ".**\n\n"
	}
	text += bounded(d.Body)
	if len(d.ChecksChanged) > 0 {
		text += "\n\n" + strings.TrimSpace(listChangedChecks(d.ChecksChanged))
	}
	if d.Closes != 0 {
		text += fmt.Sprintf("\n\nCloses #%d", d.Closes)
	}
	if site.RunURL != "" {
		text += "\n\nMade by Blitz in [this run](" + site.RunURL + ")."
	}
	return text
}
