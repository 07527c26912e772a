package verify

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
)

// A view is the workspace with some files replaced or absent. With none, it is
// the workspace itself. Nothing that is written in any other reaches the workspace.
type view struct{ files []checkpoint.File }

// An openView is ready for commands, which see it at dir.
type openView struct {
	box   *sandbox.Sandbox
	dir   string
	close func()
}

// open lays the view over the workspace where the kernel allows, which keeps every
// path and cache valid and copies nothing. Elsewhere it makes a copy.
func (w *Workspace) open(ctx context.Context, v view) (*openView, error) {
	if len(v.files) == 0 {
		return &openView{box: w.Sandbox, dir: w.Dir, close: func() {}}, nil
	}
	scratch, err := os.MkdirTemp(w.Temp, "blitz-view-")
	if err != nil {
		return nil, err
	}
	opened := &openView{}
	opened.close = func() {
		if opened.box != nil {
			opened.box.Close()
		}
		_ = plainfile.RemoveAll(scratch) // It is in the temporary folder.
	}
	if w.Sandbox.CanScratch(scratch) {
		err = w.openOverlay(ctx, v, scratch, opened)
	} else {
		err = w.openCopy(ctx, v, scratch, opened)
	}
	if err != nil {
		opened.close()
		return nil, err
	}
	return opened, nil
}

func (w *Workspace) openOverlay(ctx context.Context, v view, scratch string, opened *openView) error {
	if err := v.writeTo(filepath.Join(scratch, "upper")); err != nil {
		return err
	}
	opened.dir = w.Dir
	opened.box = w.Sandbox.With(func(policy *sandbox.Policy) { policy.Scratch = scratch })
	var unwanted []string
	for _, file := range v.files {
		if file.Absent {
			unwanted = append(unwanted, "'"+strings.ReplaceAll(file.Name, "'", `'\''`)+"'")
		}
	}
	// Only a process inside may mark a file of the lower layer as removed.
	const perCommand = 200
	for names := range slices.Chunk(unwanted, perCommand) {
		result, err := opened.box.Run(ctx, "rm -rf -- "+strings.Join(names, " "))
		if err != nil {
			return err
		}
		if result.ExitCode != 0 {
			return fmt.Errorf("files cannot be left out: %s", result.Output)
		}
	}
	return nil
}

func (w *Workspace) openCopy(ctx context.Context, v view, scratch string, opened *openView) error {
	// Some tools take a project's name from its folder.
	opened.dir = filepath.Join(scratch, filepath.Base(w.Dir))
	if err := w.copyTo(ctx, opened.dir, namesOf(v.files)); err != nil {
		return err
	}
	opened.box = w.Sandbox.With(func(policy *sandbox.Policy) {
		policy.Roots = append([]string{opened.dir}, policy.Roots[1:]...)
		policy.Readable = append(slices.Clip(policy.Readable), w.Dir)
	})
	return v.writeTo(opened.dir)
}

// writeTo writes the view's own files below a folder that does not have them.
func (v view) writeTo(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range v.files {
		if file.Absent {
			continue
		}
		if err := root.MkdirAll(path.Dir(file.Name), 0o755); err != nil {
			return err
		}
		if file.Mode&fs.ModeSymlink != 0 {
			err = root.Symlink(string(file.Data), file.Name)
		} else {
			err = root.WriteFile(file.Name, file.Data, file.Mode.Perm())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
