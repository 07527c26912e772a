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
	guarded = "{.{github,gitea,forgejo}/{workflows,actions}/**,.gitlab/ci/**,**/{action.yml,action.yaml,*.gitlab-ci.yml,jenkinsfile,jenkinsfile.*,*.jenkinsfile,.mcp.json},**/.blitz/**,.blitz,.github,.gitea,.forgejo}"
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
	// parent, unless there is a Carry. Otherwise it is proposed for Base, and if Blitz made it earlier,
	// the change replaces what it holds.
	Branch, Base string
	// Into, if Branch is Base, is the branch for which it is proposed already. That
	// pull request then gets this delivery's text.
	Into string
	// Carry, if set, makes the change again on a branch's new tip. It returns nil if nothing is left of it.
	Carry func(ctx context.Context, change *checkout.Change, tip string) (*checkout.Change, error)
	// Evidence, if set, is called once the change is pushed, and returns Markdown for the description.
	Evidence func(context.Context, *checkout.Change, Published) string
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

const draftInfix = "-draft-"

// DraftBranch is the branch for unfinished work, which never replaces what
// another holds. The same change gets the same one.
func DraftBranch(branch string, change *checkout.Change) string {
	return branch + draftInfix + change.Tree[:7]
}

// Published says how far a change got.
type Published struct {
	Files []string
	// Patch is the saved file. PatchText is its content, if the checks passed.
	Patch, PatchText string
	// Branch and Commit are set once the commit is pushed, and PullURL once it is proposed.
	Branch  string
	Commit  string
	PullURL string
	// Advice is for whoever keeps the pipeline, and so is not posted.
	Advice string
	// Notes are sentences in Markdown for whoever asked.
	Notes []string
}

// Publish saves the patch before anything else, so that no failure loses the work.
func (p Publisher) Publish(ctx context.Context, d Delivery) (done Published, err error) {
	for _, file := range d.Change.Own().Files {
		done.Files = append(done.Files, p.Masker.Mask(file.Path))
	}
	credentials, unchecked := p.newCredentials(ctx, d.Change.Own())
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
		return done, streamio.Fail(streamio.Blocked, "the change holds a secret (%s, in %s), so it was not published; if that is a made-up value, %s",
			credentials[0].kind, p.Masker.Mask(credentials[0].path), p.remedy("allow-paths", "permit the file"))
	}
	if err := p.check(d.Change.Own()); err != nil {
		return done, err
	}
	done.PatchText = d.Change.Patch
	if d.PatchOnly || p.DryRun {
		return done, nil
	}
	d = p.withSafeText(d)
	commit, err := p.push(ctx, &d)
	if err != nil {
		return done, fmt.Errorf("the change was not pushed: %w", err)
	}
	done.Commit = commit
	done.Branch = d.Branch
	done.Advice = p.Forge.Site().NoCI
	err = p.propose(ctx, d, &done)
	return done, err
}

func (p Publisher) withSafeText(d Delivery) Delivery {
	// A squash makes a commit's message of the request's title and body too.
	title := markup.ForCommit(markup.Cut(prose.OneLine(p.Masker.Mask(d.Title)), 200))
	d.Title = markup.Unmentioned(cmp.Or(title, "Apply changes from Blitz"))
	d.Body = markup.ForCommit(markup.Cut(p.Masker.Mask(d.Body), maxBody))
	return d
}

// propose opens or rewrites the pull request of a delivery that has been pushed, if it is to have one.
func (p Publisher) propose(ctx context.Context, d Delivery, done *Published) error {
	site := p.Forge.Site()
	evidence := ""
	if d.Evidence != nil {
		evidence = d.Evidence(ctx, d.Change, *done)
	}
	base := cmp.Or(d.Into, d.Base)
	if d.Branch == base {
		return nil
	}
	proposal := Proposal{Branch: d.Branch, Base: base, Title: d.Title, Body: d.description(site, evidence), Draft: d.Unfinished != ""}
	// Propose looks for the branch's pull request first, so it is safe to repeat.
	err := untilSure(ctx, func(int) (err error) {
		done.PullURL, err = p.Forge.Propose(ctx, proposal)
		return err
	})
	if err != nil && d.Into == "" {
		done.Notes = append(done.Notes, fmt.Sprintf("[Open the %s yourself](%s).", site.PullNoun, site.CompareURL(base, d.Branch)))
	}
	if errors.Is(err, ErrRefused) {
		done.Notes = append(done.Notes, "Blitz could not, as "+markup.Line(err.Error(), 600)+".")
		return nil
	}
	return err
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

// remedy names the option that lifts a refusal, if there is one.
func (p Policy) remedy(flag, effect string) string {
	if p.Fixed {
		return "read the run's patch and apply it yourself"
	}
	return p.Spelling.Of(flag) + " can " + effect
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
		return streamio.Fail(streamio.Blocked, "the patch has %d bytes and %s is %d, so it was not published", size, p.Spelling.Of("max-patch-bytes"), p.MaxPatchBytes)
	}
	pipeline := p.Forge.Site().Pipeline
	for _, file := range change.Files {
		controls := doublestar.MatchUnvalidated(guarded, strings.ToLower(file.Path)) || file.Path == pipeline
		if controls && !p.allows(file.Path) {
			return streamio.Fail(streamio.Blocked, "%s controls pipelines or Blitz, so the change was not published; %s", file.Path, p.remedy("allow-paths", "permit it"))
		}
	}
	return nil
}

func (d Delivery) description(site Site, evidence string) string {
	text := writeMarker(nil)
	if d.Unfinished != "" {
		text += draftNotice + d.Unfinished + ".**\n\n"
	}
	text += bounded(d.Body)
	if evidence != "" {
		text += "\n\n" + evidence
	}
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
