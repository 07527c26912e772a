package changes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/secret/masking"
)

// A Destination is the file that a patch goes to.
type Destination struct {
	// Path is absolute, and OpenFolder opens the folder that it is in. Without
	// OpenFolder it is no plain file, but such as a pipe.
	Path       string
	OpenFolder func() (*os.Root, error)
	// InReach says that the agent can write to the folder, and so could have put
	// a link to another file there.
	InReach bool
}

// Outside is the destination at a path that the agent cannot write to.
func Outside(path string) Destination {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return Destination{Path: path}
	}
	path = pathpolicy.Resolve(path)
	return Destination{Path: path, OpenFolder: func() (*os.Root, error) { return os.OpenRoot(filepath.Dir(path)) }}
}

// A patchFile is what the tracker last wrote.
type patchFile struct {
	checkpoint.PatchFile
	info fs.FileInfo
}

// WritePatch keeps a file up to date with the session's changes, in the form that
// git apply takes. Anything else that the file holds is set aside first. It returns
// the files that the patch omits, with those for which ctx left no time.
func (t *Tracker) WritePatch(ctx context.Context, to Destination, secrets *masking.Patch) (omitted []string, err error) {
	changes, err := t.sinceStart(ctx)
	if err != nil {
		return nil, err
	}
	changes.Mask = secrets.File
	var gaps checkpoint.Gaps
	if to.OpenFolder == nil {
		gaps, err = streamPatch(ctx, changes, to.Path)
	} else {
		gaps, err = t.updatePatch(ctx, changes, to)
	}
	if err == nil && len(gaps.Omitted) > 0 {
		t.Notice("patch", "the patch leaves out what is too large or outside the repository, or what a stop left no time for: "+Names(gaps.Omitted))
	}
	if len(gaps.Mixed) > 0 {
		t.Notice("patch", "the patch also holds edits that someone else made to the agent's lines in "+Names(gaps.Mixed))
	}
	if err != nil {
		return gaps.Omitted, err
	}
	return gaps.Omitted, secrets.Err()
}

// Names lists the first few of some files, for a message.
func Names(names []string) string { return prose.List(names, 20) }

func (t *Tracker) updatePatch(ctx context.Context, changes *checkpoint.Changes, to Destination) (checkpoint.Gaps, error) {
	file, err := t.openPatch(to)
	if err != nil {
		return checkpoint.Gaps{}, fmt.Errorf("%s: %w", to.Path, err)
	}
	gaps, err := t.patch.Update(ctx, file, changes)
	t.patch.info, _ = file.Stat() // Without it, the next patch is written anew.
	if t.patch.info != nil && t.Log.Path() != "" && !t.Unshared {
		t.Store.NotePatch(to.Path, t.patch.info, t.Log.Identity().ID)
	}
	return gaps, errors.Join(err, file.Close())
}

func streamPatch(ctx context.Context, changes *checkpoint.Changes, path string) (checkpoint.Gaps, error) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return checkpoint.Gaps{}, err
	}
	gaps, err := changes.Patch(ctx, file)
	return gaps, errors.Join(err, file.Close())
}

// sinceStart returns all of the session's changes, or an error.
func (t *Tracker) sinceStart(ctx context.Context) (*checkpoint.Changes, error) {
	changes, err := t.Since(ctx, 0)
	for _, change := range t.Log.State().Changes {
		if err == nil && change.After == "" && change.Workspace == t.Dir {
			err = errors.New("a turn has no checkpoint of its end, so its changes are only in the workspace")
		}
	}
	return changes, err
}

func (t *Tracker) openPatch(to Destination) (*os.File, error) {
	folder, err := to.OpenFolder()
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	name := filepath.Base(to.Path)
	info, err := folder.Lstat(name)
	if err == nil && info.IsDir() {
		return nil, errors.New("it is a folder; name a file")
	}
	last := t.patch.info
	if err == nil && last != nil && os.SameFile(info, last) && info.Size() == last.Size() && info.ModTime().Equal(last.ModTime()) {
		file, err := folder.OpenFile(name, os.O_RDWR, 0)
		if err != nil {
			return nil, err
		}
		if opened, err := file.Stat(); err == nil && os.SameFile(opened, last) {
			return file, nil
		}
		_ = file.Close()
	}
	t.patch = patchFile{}
	// The session's own earlier patch holds nothing that its checkpoints do not.
	if err == nil && info.Size() > 0 && !t.Store.HoldsPatch(to.Path, info, t.Log.Identity().ID) {
		aside, err := SetAside(folder, name)
		if err != nil {
			return nil, err
		}
		t.Notice("patch", fmt.Sprintf("what %s held before is now in %s", to.Path, filepath.Join(filepath.Dir(to.Path), aside)))
	}
	if !to.InReach {
		return folder.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	_ = folder.Remove(name) // If it stays, the next step fails.
	return folder.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
}

// SetAside keeps an earlier run's file or folder under the first free name of
// NAME.1, NAME.2 and so on, which it returns.
func SetAside(folder *os.Root, name string) (string, error) {
	for n := 1; ; n++ {
		aside := fmt.Sprintf("%s.%d", name, n)
		if _, err := folder.Lstat(aside); err == nil {
			continue
		}
		err := folder.Rename(name, aside)
		if err != nil {
			// A file that is mounted into a container cannot be renamed.
			err = copyFile(folder, name, aside)
		}
		if err != nil {
			return "", fmt.Errorf("what %s holds cannot be kept: %w; move it, or name another file", name, err)
		}
		return aside, nil
	}
}

func copyFile(folder *os.Root, from, to string) error {
	in, err := folder.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	out, err := folder.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
