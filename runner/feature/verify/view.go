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
	"time"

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
func (v *verifier) open(ctx context.Context, in view) (*openView, error) {
	if len(in.files) == 0 {
		return &openView{box: v.Sandbox, dir: v.Dir, close: func() {}}, nil
	}
	scratch, err := os.MkdirTemp(filepath.Dir(v.Temp), "blitz-view-")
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
	if v.Sandbox.CanScratch(scratch) {
		err = v.openOverlay(ctx, in, scratch, opened)
	} else {
		err = v.openCopy(ctx, in, scratch, opened)
	}
	if err != nil {
		opened.close()
		return nil, err
	}
	return opened, nil
}

func (v *verifier) openOverlay(ctx context.Context, in view, scratch string, opened *openView) error {
	if err := in.writeTo(filepath.Join(scratch, "upper"), v.Dir); err != nil {
		return err
	}
	opened.dir = v.Dir
	opened.box = v.Sandbox.With(func(policy *sandbox.Policy) { policy.Scratch = scratch })
	var unwanted []string
	for _, file := range in.files {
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

func (v *verifier) openCopy(ctx context.Context, in view, scratch string, opened *openView) error {
	// Some tools take a project's name from its folder.
	opened.dir = filepath.Join(scratch, filepath.Base(v.Dir))
	if err := v.copyTo(ctx, opened.dir, namesOf(in.files)); err != nil {
		return err
	}
	opened.box = v.Sandbox.With(func(policy *sandbox.Policy) {
		policy.Roots = append([]string{opened.dir}, policy.Roots[1:]...)
		policy.Readable = append(slices.Clip(policy.Readable), v.Dir)
	})
	return in.writeTo(opened.dir, v.Dir)
}

// writeTo writes the view's own files below a folder that does not have them.
func (v view) writeTo(dir, workspace string) error {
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
			if err == nil && path.Ext(file.Name) == ".py" {
				err = outdateBytecode(root, file.Name, workspace)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// outdateBytecode keeps Python from running what it compiled of the workspace's version
// of a file, as it would if the two had the same size and were written in the same second.
func outdateBytecode(root *os.Root, name, workspace string) error {
	written, err := root.Stat(name)
	if err != nil {
		return err
	}
	if replaced, err := os.Stat(filepath.Join(workspace, name)); err == nil && replaced.ModTime().Unix() == written.ModTime().Unix() {
		return root.Chtimes(name, time.Time{}, written.ModTime().Add(time.Second))
	}
	return nil
}
