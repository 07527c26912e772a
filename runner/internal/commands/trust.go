package commands

import (
	"context"
	"fmt"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

// reviewTrust says what a project asks for. With ask, one that is not trusted
// is put to the user, and a yes records exactly what they were shown.
func (c core) reviewTrust(ctx context.Context, options config.Options, ask bool) (string, config.Trust, error) {
	options.TrustProject = false
	loaded, err := config.Load(options)
	if err != nil {
		return "", config.Trust{}, err
	}
	trust := loaded.Trust
	if !trust.Needed() {
		return options.Dir + " asks for nothing that needs trust.", trust, nil
	}
	text := options.Dir + " asks for:"
	for _, value := range ext.AskedFor(c.Options.Features, options, trust) {
		text += fmt.Sprintf("\n  %s  # %s", value, value.Source)
	}
	for _, name := range trust.Files {
		text += fmt.Sprintf("\n  the file %q", name)
	}
	if trust.Trusted {
		return text + "\nIt is trusted.", trust, nil
	} else if !ask {
		return text + "\nIt is not trusted.", trust, nil
	}
	c.Workspace.Notice("trust", text)
	answer, err := c.choose(ctx, "Trust it?", "no", "yes")
	if trust.Trusted = answer == "yes"; !trust.Trusted {
		return "It is not trusted.", trust, err
	}
	return "It is trusted from the next session on, until any of this changes.", trust, loaded.RecordTrust()
}

// trust is about the recorded decision. The session keeps the policy that it opened with.
func (c core) trust(ctx context.Context, args string) (string, any, error) {
	options := c.Workspace.SettingsOptions()
	args, ask := ext.CutFlag(args, "--ask")
	switch args {
	case "":
		text, trust, err := c.reviewTrust(ctx, options, ask)
		if c.Workspace.Options.TrustProject {
			text += " --trust-project applies it in this run."
		}
		return text, trust, err
	case "--revoke":
		_, err := config.RevokeTrust(options)
		return "From the next session on, it is not trusted.", nil, err
	}
	return "", nil, fmt.Errorf("trust is about this workspace, and takes only --ask or --revoke, not %q", args)
}
