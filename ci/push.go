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
		message += proposedFor + d.Base + "\n"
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
