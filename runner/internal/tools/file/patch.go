package file

import (
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

type patchArgs struct {
	Input string `json:"input"`
}

func (o Options) applyPatch() tool.Tool {
	return tool.New("apply_patch",
		"Change several files, all or none. Give 3 lines of context.\n"+
			"*** Begin Patch\n*** Add File: PATH\n+line\n*** Delete File: PATH\n*** Update File: PATH\n*** Move to: PATH (optional)\n"+
			"@@ an earlier line (optional)\n context\n-old\n+new\n*** End Patch",
		`{"type":"object","properties":{"input":{"type":"string"}},"required":["input"]}`,
		func(a patchArgs) (*tool.Action, error) {
			sections, err := parsePatch(a.Input)
			if err != nil {
				return nil, err
			}
			var effect permission.Effect
			var names []string
			steps := make([]patchStep, len(sections))
			for i, s := range sections {
				if steps[i], err = o.resolveSection(s, &effect); err != nil {
					return nil, err
				}
				names = append(names, steps[i].from.Name)
			}
			return o.changing(effect, strings.Join(names, ", "), func(d *draft) error {
				var report []string
				for _, step := range steps {
					line, err := step.draft(d)
					if err != nil {
						return fmt.Errorf("no file was changed: %w", err)
					}
					report = append(report, line)
				}
				d.report = strings.Join(report, "\n")
				return nil
			}), nil
		})
}

// A patchStep is a section with its paths resolved. They differ only for a move.
type patchStep struct {
	section
	from, to safefs.Path
}

func (o Options) resolveSection(s section, effect *permission.Effect) (step patchStep, err error) {
	step.section = s
	access := safefs.Write
	if s.verb == deleteVerb || s.moveTo != "" {
		access = safefs.Remove
	}
	if step.from, err = o.Workspace.Resolve(s.path, access); err != nil {
		return step, err
	}
	step.to = step.from
	if s.moveTo != "" {
		if step.to, err = o.Workspace.Resolve(s.moveTo, safefs.Write); err != nil {
			return step, err
		}
	}
	if s.verb == updateVerb {
		effect.Reads = append(effect.Reads, step.from.Abs)
	}
	if s.verb != deleteVerb {
		effect.Writes = append(effect.Writes, step.to.Abs)
	}
	if s.verb == deleteVerb || step.to != step.from {
		effect.Deletes = append(effect.Deletes, step.from.Abs)
	}
	return step, nil
}

func (s patchStep) draft(d *draft) (report string, err error) {
	switch s.verb {
	case deleteVerb:
		return "Deleted " + s.from.Name + ".", d.remove(s.from)
	case addVerb:
		return "Created " + s.to.Name + ".", d.add(s.to, s.content)
	}
	c, err := d.existing(s.from)
	if err != nil {
		return "", err
	}
	t, err := c.text()
	if err != nil {
		return "", err
	}
	edits, err := placeHunks(t.view, s.hunks)
	if err == nil {
		c.after.data, err = t.apply(edits)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", s.from.Name, err)
	}
	if s.to == s.from {
		return "Edited " + s.from.Name + ".", nil
	}
	moved := c.after
	c.after = version{}
	return "Moved " + s.from.Name + " to " + s.to.Name + ".", d.create(s.to, moved)
}

func (d *draft) add(p safefs.Path, content string) error {
	declared := charsetOf(p)
	data, err := emptyText(declared).encode(content)
	if err != nil {
		return fmt.Errorf("%s: %w", p.Name, err)
	}
	return d.create(p, version{exists: true, data: data, charset: declared})
}

func (d *draft) create(p safefs.Path, v version) error {
	c, err := d.open(p)
	if err != nil {
		return err
	}
	if c.after.exists {
		return fmt.Errorf("%s already exists; update it, or delete it earlier in the patch", p.Name)
	}
	c.after = v
	return nil
}
