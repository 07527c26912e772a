// Package filehook runs the hooks in the frontmatter of skills, commands and agents,
// which are written as for Claude Code.
//
// An agent's hooks see its own work and that of its sub-agents. A skill's or a
// command's see all work from its first use to the end of the session. They run outside
// the sandbox, so they need trust; a file whose hooks could refuse something, and
// cannot run, does not load.
package filehook

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/feature/plugin/foreign"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

const key = "hooks"

// Claude Code's events that are served: those at which a hook can refuse, and the others.
func deciding() []string {
	return []string{"PreToolUse", "PermissionRequest", "UserPromptSubmit", "Stop", "SubagentStop"}
}

func observing() []string { return []string{"PostToolUse", "PostToolUseFailure"} }

// Declared are a file's hooks.
type Declared struct {
	Hooks []hook.Hook
	// Decides says that they could refuse something.
	Decides bool
	// LeftOut describes those that only observe, and are not run.
	LeftOut []string
}

// Read returns a file's hooks, trusted or not.
func Read(file *markdown.File) (declared Declared, _ error) {
	if !file.Has(key) {
		return declared, nil
	}
	// A plugin's texts name a copy of its folder, which the agent can write to.
	written, err := file.AsWritten()
	if err != nil {
		return declared, err
	}
	var front struct {
		Hooks map[string]any `yaml:"hooks"`
	}
	if err := written.Decode(&front); err != nil {
		return declared, err
	}
	for _, event := range slices.Sorted(maps.Keys(front.Hooks)) {
		if err := declared.add(file.Label, event, front.Hooks[event]); err != nil {
			return declared, file.Errorf(key, "%w", err)
		}
	}
	return declared, nil
}

// Vet returns why a file must not load, if its hooks give a reason.
func Vet(file *markdown.File) error {
	declared, err := Read(file)
	if err == nil && declared.Decides && !file.Trusted {
		return file.Errorf(key, "its hooks cannot run, since it is not trusted or has changed in this session, and without them its work would go unchecked; see blitz trust")
	}
	return err
}

// NeedTrust names a project's file if it has hooks, and the scripts that they run.
func NeedTrust(project ext.Project, file *markdown.File) []string {
	if !file.Has(key) {
		return nil
	}
	declared, _ := Read(file) // Loading it reports a fault.
	return append(hook.Scripts(declared.Hooks, project.Dir, project.Files), file.Path)
}

func (d *Declared) add(label, event string, groups any) error {
	served := slices.Concat(deciding(), observing())
	if !slices.Contains(served, event) {
		// Blitz's own name for an event must not pass for one that only observes.
		if spelling.IsSlip(event, spelling.Nearest(event, served)) || hook.Name(event).Decides() {
			return spelling.Unknown("event", event, served)
		}
		d.LeftOut = append(d.LeftOut, label+": its hooks of "+event+" are not run; move them to the settings")
		return nil
	}
	decides := slices.Contains(deciding(), event)
	d.Decides = d.Decides || decides
	if event == "SubagentStop" {
		event = "Stop" // In an agent's file, both are its own answer.
	}
	text, err := json.Marshal(map[string]any{event: groups})
	if err != nil {
		return err
	}
	found, err := foreign.ReadHooks(label, text)
	if err != nil {
		return err
	}
	if decides && len(found.LeftOut) > 0 {
		return errors.New(strings.TrimPrefix(found.LeftOut[0], label+": "))
	}
	d.Hooks = append(d.Hooks, found.Hooks...)
	d.LeftOut = append(d.LeftOut, found.LeftOut...)
	return nil
}
