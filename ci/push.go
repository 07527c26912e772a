package ci

import (
	"context"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/ci/checkout"
	"github.com/blitz-runner/blitz/ci/internal/markup"
)

// maxCarries bounds how often a change follows a branch that keeps moving.
const maxCarries = 5

// push only ever moves a branch forward, from the commit that it expects there. It
// returns the branch's new tip, and leaves in d the change as it was pushed.
func (p Publisher) push(ctx context.Context, d *Delivery) (commit string, _ error) {
	tip, err := p.Checkout.Tip(ctx, d.Branch)
	if err != nil {
		return "", err
	}
	if d.Branch != d.Base {
		if tip != "" {
			if same, err := p.mayReplace(ctx, *d, tip); err != nil || same {
				return tip, err
			}
		}
		return p.commit(ctx, *d, tip)
	}
	for carries := 0; ; carries++ {
		if tip != d.Change.Parent {
			if d.Carry == nil || tip == "" || carries == maxCarries {
				return "", fmt.Errorf("%s moved while Blitz worked; ask again, or apply the patch", d.Branch)
			}
			carried, err := d.Carry(ctx, d.Change, tip)
			if err != nil || carried == nil {
				return tip, err
			}
			d.Change = carried
		}
		commit, refused := p.commit(ctx, *d, tip)
		if refused == nil {
			return commit, nil
		}
		// Someone may have pushed while the checks ran.
		if tip, err = p.Checkout.Tip(ctx, d.Branch); err != nil || tip == d.Change.Parent {
			return "", refused
		}
	}
}

// commit puts the change on its branch, which is at tip.
func (p Publisher) commit(ctx context.Context, d Delivery, tip string) (string, error) {
	message := d.Title + "\n\n"
	if d.Body != "" {
		message += markup.Unmentioned(strings.TrimSpace(d.Body)) + "\n\n"
	}
	if d.Branch != d.Base {
		message += madeTree + d.Change.Tree + "\n" + proposedFor + d.Base + "\n"
	}
	commit := checkout.Commit{Change: d.Change, Branch: d.Branch, Tip: tip, Message: strings.ReplaceAll(message, "\x00", "") + trailer + d.Branch + "\n"}
	if p.Sign {
		if signer, ok := p.Forge.(Signer); ok {
			return signer.Sign(ctx, p.Checkout, commit)
		}
		return "", errNoSigner
	}
	site := p.Forge.Site()
	id, err := p.Checkout.Commit(ctx, commit, site.Committer, site.Email)
	if err != nil {
		return "", err
	}
	return id, p.Checkout.Push(ctx, id, d.Branch)
}

// These start the trailers of a commit that a later run may replace. The tree gives
// away a commit that someone has amended, or rebased onto work of their own.
const (
	madeTree    = "Blitz-Tree: "
	proposedFor = "Blitz-Base: "
)

// MayPropose finds what would keep any change from being proposed on a branch: a
// token that cannot push or read the pull requests, or other work on that branch.
func (p Publisher) MayPropose(ctx context.Context, branch, base string) error {
	if _, signs := p.Forge.(Signer); p.Sign && !signs {
		return errNoSigner
	}
	if _, err := p.Forge.Proposed(ctx, branch, base); err != nil {
		return err
	}
	if err := p.Checkout.TryPush(ctx); err != nil {
		return fmt.Errorf("the token cannot push to %s: %w", p.Forge.Site().Name, err)
	}
	tip, err := p.Checkout.Tip(ctx, branch)
	if err != nil || tip == "" {
		return err
	}
	_, err = p.ownTree(ctx, branch, base, tip)
	return err
}

// mayReplace protects what people have added to a branch of Blitz's. Same says
// that the branch holds this very change, so that a push would only restart its CI.
func (p Publisher) mayReplace(ctx context.Context, d Delivery, tip string) (same bool, err error) {
	tree, err := p.ownTree(ctx, d.Branch, d.Base, tip)
	same = tree == d.Change.Tree
	if err == nil && d.Unfinished != "" && !same {
		err = otherWork(d.Branch)
	}
	return same, err
}

// ownTree returns the tree of a branch's tip, if that is a commit as Blitz proposed it.
func (p Publisher) ownTree(ctx context.Context, branch, base, tip string) (string, error) {
	if _, err := p.Checkout.Fetch(ctx, branch, tip); err != nil {
		return "", err
	}
	tree, err := p.Checkout.Tree(ctx, tip)
	if err != nil {
		return "", err
	}
	message, err := p.Checkout.Message(ctx, tip)
	if err != nil {
		return "", err
	}
	trailers := proposedFor + base + "\n" + trailer + branch + "\n"
	// An earlier release recorded no tree.
	if strings.Contains(message, "\n"+madeTree) {
		trailers = madeTree + tree + "\n" + trailers
	}
	if !strings.Contains(message, "\n"+trailers) {
		return "", otherWork(branch)
	}
	return tree, nil
}

func otherWork(branch string) error {
	return fmt.Errorf("%s holds other work that this change would replace; merge or delete it, or choose another branch", branch)
}
