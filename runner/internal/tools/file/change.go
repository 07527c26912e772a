package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/blitz-runner/blitz/runner/internal/charset"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
)

// maxEditable is the largest file that is held in memory to be changed.
const maxEditable = 32 << 20

// A version is what stands at a path at one moment.
type version struct {
	exists bool
	// data is the content, or a link's target. It is not loaded if opaque is set.
	data   []byte
	opaque bool
	// info is nil for a file that is yet to be made.
	info fs.FileInfo
	// charset is what the project declares for the path.
	charset *charset.Charset
}

func load(p safefs.Path) (version, error) {
	f, info, err := p.Open()
	if errors.Is(err, fs.ErrNotExist) {
		return version{charset: charsetOf(p)}, nil
	} else if err != nil {
		if info, _ := p.Stat(); info != nil && info.Mode()&fs.ModeSymlink != 0 {
			target, err := p.Readlink()
			return version{exists: true, data: []byte(target + "\n"), info: info}, err
		}
		return version{}, err
	}
	defer f.Close()
	if info.Size() > maxEditable {
		return version{exists: true, opaque: true, info: info, charset: charsetOf(p)}, nil
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(f)
	return version{exists: true, data: data.Bytes(), info: info, charset: charsetOf(p)}, err
}

// charsetOf leaves out notebooks, which are JSON and so UTF-8.
func charsetOf(p safefs.Path) *charset.Charset {
	if isNotebook(p.Name) {
		return nil
	}
	return charset.Of(p.Abs, p.Root())
}

func (v version) isLink() bool { return v.info != nil && v.info.Mode()&fs.ModeSymlink != 0 }

func (v version) sameAs(other version) bool {
	if v.opaque && other.opaque {
		return v.info.Size() == other.info.Size() && v.info.ModTime().Equal(other.info.ModTime())
	}
	return v.exists == other.exists && v.opaque == other.opaque && v.isLink() == other.isLink() && bytes.Equal(v.data, other.data)
}

// A change is one file's versions before and after a call.
type change struct {
	path          safefs.Path
	before, after version
	// discards says that the earlier content is replaced or deleted, not edited or moved.
	discards bool
}

// A draft is a call's changes, worked out in memory. Each step of a call sees
// the steps before it.
type draft struct {
	changes []*change
	byPath  map[string]*change
	report  string
	// twin finds the file that looks like a missing one.
	twin func(safefs.Path, safefs.Access) (safefs.Path, bool)
}

func (d *draft) open(p safefs.Path) (*change, error) {
	if c := d.byPath[p.Abs]; c != nil {
		return c, nil
	}
	v, err := load(p)
	if err != nil {
		return nil, err
	}
	c := &change{path: p, before: v, after: v}
	d.changes = append(d.changes, c)
	d.byPath[p.Abs] = c
	return c, nil
}

// existing is open for a file that must be there.
func (d *draft) existing(p safefs.Path) (*change, error) {
	c, err := d.open(p)
	if err != nil || c.after.exists {
		return c, err
	}
	if twin, ok := d.twin(p, safefs.Remove); ok {
		return nil, fmt.Errorf("%s does not exist, but %+q looks the same", p.Name, twin.Name)
	}
	return nil, fmt.Errorf("%s does not exist", p.Name)
}

// text returns the file as it now stands in the draft, for editing.
func (c *change) text() (*text, error) {
	switch {
	case c.after.opaque:
		return nil, fmt.Errorf("%s is larger than %d MiB; change it with a command", c.path.Name, maxEditable>>20)
	case c.after.isLink():
		return nil, fmt.Errorf("%s is a link; use the file that it leads to", c.path.Name)
	}
	t, err := decode(c.after.data, c.after.charset)
	if err != nil {
		return nil, fmt.Errorf("%s %w", c.path.Name, err)
	}
	return t, nil
}

func (c *change) set(data []byte) {
	c.after.exists = true
	c.after.opaque = false
	c.after.data = data
}

// changing describes a call that changes files. Its work function fills a
// draft: for the preview if there is one, and otherwise just before the write.
func (o Options) changing(effect permission.Effect, detail string, work func(*draft) error) *tool.Action {
	var previewed *draft
	prepare := func() (*draft, error) {
		d := &draft{byPath: map[string]*change{}, twin: o.twin}
		if err := work(d); err != nil {
			return nil, err
		}
		if err := o.checkMasks(d); err != nil {
			return nil, err
		}
		return d, o.checkSeen(d)
	}
	return &tool.Action{
		Effect: effect,
		Detail: detail,
		Preview: func() (string, error) {
			d, err := prepare()
			if err != nil {
				return "", err
			}
			previewed = d
			return d.diff()
		},
		Run: func(ctx context.Context) (result tool.Result, err error) {
			d := previewed
			if d == nil {
				d, err = prepare()
			} else {
				err = d.checkUnchanged()
			}
			if err = errors.Join(err, ctx.Err()); err != nil {
				return result, err
			}
			if err := d.apply(); err != nil {
				return result, err
			}
			o.sawWritten(d)
			return tool.Result{Output: d.report, Diff: d.diff}, nil
		},
	}
}

func (d *draft) checkUnchanged() error {
	for _, c := range d.changes {
		now, err := load(c.path)
		if err != nil {
			return err
		}
		if !now.sameAs(c.before) {
			return fmt.Errorf("%s changed while approval was pending, so nothing was written; read it again and redo the change", c.path.Name)
		}
	}
	return nil
}

// checkMasks stops a model that read a masked secret from writing the mask
// over the real value.
func (o Options) checkMasks(d *draft) error {
	if o.HoldsMask == nil {
		return nil
	}
	masked := func(v version) (lines int) {
		if content := v.readable(); o.HoldsMask(content) {
			for line := range strings.Lines(content) {
				if o.HoldsMask(line) {
					lines++
				}
			}
		}
		return lines
	}
	for _, c := range d.changes {
		if lines := masked(c.after); lines > 0 && lines > masked(c.before) {
			return fmt.Errorf("this would put the mask of a secret into %s, in place of the real value; edit around the masked text, or refer to the secret by its variable", c.path.Name)
		}
	}
	return nil
}

func (d *draft) apply() error {
	var changes []safefs.Change
	for _, c := range d.changes {
		if c.after.sameAs(c.before) {
			continue
		}
		change := safefs.Change{Path: c.path, Data: c.after.data, Remove: !c.after.exists}
		if moved := c.after.info != c.before.info; moved {
			change.Like = c.after.info
		}
		changes = append(changes, change)
	}
	return safefs.Apply(changes...)
}

// readable is the content in UTF-8.
func (v version) readable() string {
	content, _ := toUTF8(v.data, v.charset)
	return content
}
