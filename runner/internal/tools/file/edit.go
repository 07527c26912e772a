package file

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

type editArgs struct {
	Path  string        `json:"path"`
	Old   *string       `json:"old_string"`
	New   *string       `json:"new_string"`
	All   bool          `json:"replace_all"`
	Edits []replacement `json:"edits"`
}

// A replacement is one edit of a call.
type replacement struct {
	Old string `json:"old_string"`
	New string `json:"new_string"`
	All bool   `json:"replace_all"`
}

func (o Options) editFile() tool.Tool {
	const fields = `"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"}`
	return tool.New("edit_file",
		"Replace text in a file. old_string must match one place, unless replace_all. Or give several edits, made in order, all or none.",
		`{"type":"object","properties":{"path":{"type":"string"},`+fields+`,"edits":{"type":"array","items":{"type":"object","properties":{`+fields+`},"required":["old_string","new_string"]}}},"required":["path"]}`,
		func(a editArgs) (*tool.Action, error) {
			replacements, err := a.replacements()
			if err != nil {
				return nil, err
			}
			resolve := o.resolveExisting
			if replacements[0].Old == "" { // It may create the file.
				resolve = o.Workspace.Resolve
			}
			p, err := resolve(a.Path, safefs.Write)
			if err != nil {
				return nil, err
			}
			effect := permission.Effect{Reads: []string{p.Abs}, Writes: []string{p.Abs}}
			return o.changing(effect, p.Name, func(d *draft) error { return d.edit(p, replacements) }), nil
		})
}

// replacements lists the call's edits, with plain line endings.
func (a editArgs) replacements() ([]replacement, error) {
	given := func(text *string) bool { return text != nil && *text != "" }
	all := slices.Clone(a.Edits)
	switch {
	case len(all) > 0 && (given(a.Old) || given(a.New) || a.All):
		return nil, errors.New("beside edits, give only path; put old_string, new_string and replace_all inside each edit")
	case len(all) > 0:
	case a.Old == nil || a.New == nil:
		return nil, errors.New("give both old_string and new_string, or a list of edits")
	default:
		all = []replacement{{Old: *a.Old, New: *a.New, All: a.All}}
	}
	for i := range all {
		all[i].Old = plainEndings(all[i].Old)
		all[i].New = plainEndings(all[i].New)
		if all[i].Old == all[i].New {
			return nil, failedEdit(i, len(all), errors.New("old_string and new_string are the same, apart from any line endings, which an edit keeps"))
		}
	}
	return all, nil
}

// failedEdit says which edit of several an error is about.
func failedEdit(i, count int, err error) error {
	if count == 1 {
		return err
	}
	return fmt.Errorf("edit %d of %d failed, so none was made: %w", i+1, count, err)
}

func (d *draft) edit(p safefs.Path, replacements []replacement) error {
	c, err := d.open(p)
	if err != nil {
		return err
	}
	// With nothing to find, an edit can only fill a new or empty file.
	if !c.before.exists && replacements[0].Old != "" {
		return fmt.Errorf("%s does not exist; create it with write_file", p.Name)
	}
	var places []string
	for i, r := range replacements {
		place, err := c.replace(r)
		if err != nil {
			return failedEdit(i, len(replacements), err)
		}
		places = append(places, place)
	}
	if c.after.sameAs(c.before) {
		return fmt.Errorf("%s: the edits undo each other, so nothing was changed", p.Name)
	}
	d.report = fmt.Sprintf("Edited %s at %s.", p.Name, strings.Join(places, "; "))
	return nil
}

// replace makes one edit in the draft, and says where.
func (c *change) replace(r replacement) (place string, err error) {
	t, err := c.text()
	if err != nil {
		return "", err
	}
	edits, loose, err := findEdits(t.view, r.Old, r.New, r.All)
	remark := ""
	if err != nil {
		if old, replacement, ok := respell(t.view, r.Old, r.New); ok {
			edits, loose, err = findEdits(t.view, old, replacement, r.All)
			remark = ", keeping the file's look-alike characters"
		}
	}
	var data []byte
	if err == nil {
		data, err = t.apply(edits)
	}
	if isNotebook(c.path.Name) {
		err = checkNotebook(c.after.data, data, err)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", c.path.Name, err)
	}
	earlier := c.after
	c.set(data)
	if c.after.sameAs(earlier) {
		return "", fmt.Errorf("%s: old_string matches only if indentation is ignored, and then the edit changes nothing; copy the file's own indentation into old_string", c.path.Name)
	}
	place = fmt.Sprintf("line %d", strings.Count(t.view[:edits[0].Start], "\n")+1)
	if len(edits) > 1 {
		place += " and " + spelling.Count(len(edits)-1, "other place")
	}
	if loose {
		place += ", adapting the indentation to the file's"
	}
	return place + remark, nil
}
