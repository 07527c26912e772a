package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

func (c core) sessions(context.Context, string) (text string, _ any, err error) {
	infos, err := transcript.NewStore(c.Workspace.Home).List()
	infos = slices.DeleteFunc(infos, func(info transcript.Info) bool { return info.Workspace != c.Workspace.Dir || info.Turns == 0 })
	for _, info := range infos {
		text += fmt.Sprintf("%s  %s\n", info.ID, cmp.Or(info.Name, info.Title))
	}
	return cmp.Or(text, "This workspace has no stored session."), append([]transcript.Info{}, infos...), err
}

func (c core) rename(_ context.Context, name string) (string, any, error) {
	if name == "" {
		return "", nil, errors.New("give the session's new name")
	}
	if err := c.Identify(c.Workspace.Masker.Mask(name)); err != nil {
		return "", nil, err
	}
	return ext.ShowValue("name", name)
}

func (c core) fork(ctx context.Context, args string) (string, any, error) {
	state := c.Log.State()
	keep := len(state.Turns)
	err := error(nil)
	if args != "" {
		keep, err = turnNumber(args, state)
	}
	if err == nil {
		err = transcript.NewStore(c.Workspace.Home).Fork(c.Log)
	}
	if err == nil && keep < len(state.Turns) {
		err = c.rewindTo(ctx, state.Turns[keep])
	}
	return fmt.Sprintf("This is now session %s, a copy of %s.", c.Seam.ID(), state.Identity.ID), map[string]string{"session_id": c.Seam.ID(), "forked_from": state.Identity.ID}, err
}

func (c core) export(_ context.Context, name string) (string, any, error) {
	history, err := c.Log.History()
	if err != nil {
		return "", nil, err
	}
	exported := history.Export(transcript.IsPortableName(name), c.Workspace.Masker.Mask)
	if name == "" {
		return exported, nil, nil
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(c.Workspace.Dir, name)
	}
	return "Exported to " + name + ".", map[string]string{"path": name}, c.Workspace.WriteOutput(name, []byte(exported))
}
