package git

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// CopyTree makes the empty folder dir a repository with one commit, which has the
// files of another. It gets no other object, and nothing in it leads back here.
func (g *Git) CopyTree(ctx context.Context, commit, dir string) error {
	tree, err := g.Output(ctx, "rev-parse", "--verify", "--end-of-options", commit+"^{tree}")
	if err != nil {
		return err
	}
	repo, err := Init(dir)
	if err != nil {
		return err
	}
	if g.settings["extensions.objectformat"] == "sha256" {
		const config = "[core]\n\trepositoryformatversion = 1\n\tbare = false\n[extensions]\n\tobjectformat = sha256\n"
		if err := os.WriteFile(filepath.Join(repo.GitDir, "config"), []byte(config), 0o666); err != nil {
			return err
		}
	}
	copied, err := Open(repo, g.environ)
	if err != nil {
		return err
	}
	defer copied.Close()
	if err := g.sendTree(ctx, tree, copied); err != nil {
		return err
	}
	first, err := copied.Run(ctx, Command{
		Args:   []string{"commit-tree", "-m", "Add the project", tree},
		Config: []string{"user.name=Blitz", "user.email=blitz@localhost"},
	})
	if err != nil {
		return err
	}
	if _, err := copied.Output(ctx, "update-ref", "refs/heads/main", strings.TrimSpace(string(first))); err != nil {
		return err
	}
	_, err = copied.Output(ctx, "read-tree", "--reset", "-u", tree)
	return err
}

// sendTree gives another repository a tree and its files, as one pack.
func (g *Git) sendTree(ctx context.Context, tree string, to *Git) error {
	reader, writer := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		// The pack is a local copy, so a search for deltas would only cost time.
		args := []string{"pack-objects", "--quiet", "--revs", "--window=0", "--stdout"}
		_, err := g.Run(ctx, Command{Args: args, Stdin: strings.NewReader(tree + "\n"), Stdout: writer})
		_ = writer.Close() // It cannot fail.
		packed <- err
	}()
	_, err := to.Run(ctx, Command{Args: []string{"index-pack", "--stdin"}, Stdin: reader})
	_ = reader.Close() // It cannot fail.
	return errors.Join(<-packed, err)
}
