package file

import (
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

type editArgs struct {
	Path string `json:"path"`
	Old  string `json:"old_string"`
	New  string `json:"new_string"`
	All  bool   `json:"replace_all"`
}

func (o Options) editFile() tool.Tool {
	return tool.New("edit_file",
		"Replace text in a file. Copy old_string from the file, with enough context to match one place only, unless replace_all is set.",
		`{"type":"object","properties":{"path":{"type":"string"},"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"}},"required":["path","old_string","new_string"]}`,
		func(a editArgs) (*tool.Action, error) {
			a.Old, a.New = plainEndings(a.Old), plainEndings(a.New)
			if a.Old == a.New {
				return nil, errors.New("old_string and new_string are the same, apart from any line endings, which an edit keeps")
			}
			p, err := o.Workspace.Resolve(a.Path, safefs.Write)
			if err != nil {
				return nil, err
			}
			effect := permission.Effect{Reads: []string{p.Abs}, Writes: []string{p.Abs}}
			return o.changing(effect, p.Name, func(d *draft) error { return d.edit(p, a) }), nil
		})
}

func (d *draft) edit(p safefs.Path, a editArgs) error {
	c, err := d.open(p)
	if err != nil {
		return err
	}
	// With nothing to find, an edit can only fill a new or empty file.
	if !c.before.exists && a.Old != "" {
		return fmt.Errorf("%s does not exist; create it with write_file", p.Name)
	}
	t, err := c.text()
	if err != nil {
		return err
	}
	edits, loose, err := findEdits(t.view, a.Old, a.New, a.All)
	var data []byte
	if err == nil {
		data, err = t.apply(edits)
	}
	if isNotebook(p.Name) {
		err = checkNotebook(c.before.data, data, err)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", p.Name, err)
	}
	c.set(data)
	if c.after.sameAs(c.before) {
		return fmt.Errorf("%s: old_string matches only if indentation is ignored, and then the edit changes nothing; copy the file's own indentation into old_string", p.Name)
	}
	d.report = fmt.Sprintf("Edited %s at line %d", p.Name, strings.Count(t.view[:edits[0].Start], "\n")+1)
	if len(edits) > 1 {
		d.report += " and " + spelling.Count(len(edits)-1, "other place")
	}
	if loose {
		d.report += ", adapting the indentation to the file's"
	}
	d.report += "."
	return nil
}
