package file

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/ipynb"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

const (
	notebookExtension = ".ipynb"
	maxPictures       = 4
)

type notebookArgs struct {
	Path   string  `json:"path"`
	Action string  `json:"action"`
	Cell   whole   `json:"cell"`
	Source *string `json:"source"`
	Kind   string  `json:"cell_type"`
}

// NotebookEdit returns notebook_edit. It is unlisted, to be offered once [NamesNotebook].
func NotebookEdit(o Options) tool.Tool {
	t := tool.New("notebook_edit",
		"Replace, insert or delete a cell of a Jupyter notebook. Cells count from 1; an inserted cell takes the number given. Inserting into a missing file creates it.",
		`{"type":"object","properties":{"path":{"type":"string"},"action":{"type":"string","enum":["replace","insert","delete"]},"cell":{"type":"integer"},"source":{"type":"string"},"cell_type":{"type":"string","enum":["code","markdown","raw"]}},"required":["path","action","cell"]}`,
		func(a notebookArgs) (*tool.Action, error) {
			if !isNotebook(a.Path) {
				return nil, fmt.Errorf("a notebook's name ends in %s; use edit_file for other files", notebookExtension)
			} else if a.Source == nil && a.Action != "delete" {
				return nil, fmt.Errorf("%s needs the cell's whole source", a.Action)
			}
			p, err := o.Workspace.Resolve(a.Path, safefs.Write)
			if err != nil {
				return nil, err
			}
			effect := permission.Effect{Reads: []string{p.Abs}, Writes: []string{p.Abs}}
			return o.changing(effect, p.Name, func(d *draft) error { return d.editNotebook(p, a) }), nil
		})
	t.Unlisted = true
	return t
}

// NamesNotebook reports whether a prompt or a call in the message names a notebook.
func NamesNotebook(message *model.Message) bool {
	return slices.ContainsFunc(message.Blocks, func(block model.Block) bool {
		if block.Call != nil {
			return bytes.Contains(bytes.ToLower(block.Call.Args), []byte(notebookExtension))
		}
		return message.Role == model.User && strings.Contains(block.Text, notebookExtension)
	})
}

func isNotebook(name string) bool { return strings.EqualFold(filepath.Ext(name), notebookExtension) }

func (d *draft) editNotebook(p safefs.Path, a notebookArgs) error {
	open := d.existing
	if a.Action == "insert" {
		open = d.open
	}
	c, err := open(p)
	if err != nil {
		return err
	}
	if _, err := c.text(); err != nil {
		return err
	}
	data := c.before.data
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte(ipynb.Empty)
	}
	n, err := ipynb.Parse(data)
	number := a.Cell.int()
	cells := 0
	switch {
	case err != nil:
	case a.Action == "insert":
		data, err = n.Insert(number, a.Kind, plainEndings(*a.Source))
		d.report = "Inserted"
		cells = n.Len() + 1
	case a.Action == "delete":
		data, err = n.Delete(number)
		d.report = "Deleted"
		cells = n.Len() - 1
	default:
		data, err = n.Replace(number, a.Kind, plainEndings(*a.Source))
		d.report = "Replaced"
		cells = n.Len()
	}
	if err != nil {
		return fmt.Errorf("%s %w", p.Name, err)
	}
	c.set(data)
	d.report += fmt.Sprintf(" cell %d of %s, which has %s.", number, p.Name, spelling.Count(cells, "cell"))
	return nil
}

// readNotebook pages through a notebook's cells. A file that is no sound
// notebook is not shown, and is read as text so that it can be repaired.
func (o Options) readNotebook(ctx context.Context, p safefs.Path, start, end int) (result tool.Result, shown bool, err error) {
	v, _ := load(p)
	n, err := ipynb.Parse(v.data)
	if err != nil {
		return result, false, err
	}
	view, pictures, err := n.View(o.Mask)
	if err != nil {
		return result, false, err
	}
	lines := lineReader{ctx: ctx, r: bufio.NewReaderSize(strings.NewReader(view), readBuffer), mask: o.Mask}
	if result.Output, err = lines.page(start, end, true); err != nil {
		return result, true, fmt.Errorf("%s, as it is shown by cells: %w", p.Name, err)
	}
	for _, picture := range pictures {
		if picture.Line < start || !strings.Contains("\n"+result.Output, fmt.Sprintf("\n%d\t", picture.Line)) {
			continue
		}
		if len(result.Images) == maxPictures {
			result.Output += fmt.Sprintf("\n[Only %d images are attached. The next is at start_line=%d.]", maxPictures, picture.Line)
			break
		}
		if image, err := ReadImage(base64.NewDecoder(base64.StdEncoding, strings.NewReader(picture.Base64))); err == nil {
			result.Images = append(result.Images, image)
		}
	}
	return result, true, nil
}

// checkNotebook returns the error of an edit_file call in a notebook. The model
// has seen cells, not JSON, so an edit that breaks the JSON was not meant.
func checkNotebook(before, after []byte, err error) error {
	sound := func(data []byte) bool {
		_, err := ipynb.Parse(data)
		return err == nil
	}
	if err == nil && sound(after) || !sound(before) {
		return err
	}
	return errors.New("edit_file works on a notebook's JSON, which this edit does not fit; change a cell with notebook_edit")
}
