package file

import (
	"errors"
	"fmt"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

type deleteArgs struct {
	Path string `json:"path"`
}

func (o Options) deleteFile() tool.Tool {
	return tool.New("delete_file",
		"Delete one file or link.",
		`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`,
		func(a deleteArgs) (*tool.Action, error) {
			p, err := o.Workspace.Resolve(a.Path, safefs.Remove)
			if err != nil {
				return nil, err
			}
			return o.changing(permission.Effect{Deletes: []string{p.Abs}}, p.Name, func(d *draft) error {
				d.report = "Deleted " + p.Name + "."
				return d.remove(p)
			}), nil
		})
}

func (d *draft) remove(p safefs.Path) error {
	c, err := d.existing(p)
	if errors.Is(err, safefs.ErrFolder) {
		return fmt.Errorf("%w; remove it with a command", err)
	} else if err != nil {
		return err
	}
	c.after = version{}
	c.discards = true
	return nil
}
