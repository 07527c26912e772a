package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// A Staged file is one that the index has an entry for.
type Staged struct {
	// Differs says that the file is not what the entry holds, which is Content.
	Differs bool
	Content string
}

// CompareStaged holds regular files against the index, by absolute path. It goes
// by content alone: whoever can write the index chooses its names, times and flags.
func CompareStaged(ctx context.Context, environ env.List, paths []string) (map[string]Staged, error) {
	staged := map[string]Staged{}
	err := inEachRepo(environ, paths, func(g *Git, asked map[string]string) error {
		entries, err := g.List(ctx, Command{Args: []string{"ls-files", "-z", "--stage"}})
		var files, objects []string
		var quoted strings.Builder
		for _, entry := range entries {
			details, name, _ := strings.Cut(entry, "\t")
			if path := asked[name]; path != "" && isRegular(path) {
				files = append(files, path)
				objects = append(objects, strings.Fields(details)[1])
				quoted.WriteString(`"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(name) + "\"\n")
			}
		}
		if err != nil || len(files) == 0 {
			return err
		}
		hashes, err := g.Run(ctx, Command{Args: []string{"hash-object", "--stdin-paths"}, Stdin: strings.NewReader(quoted.String())})
		if err != nil {
			return err
		}
		for i, hash := range strings.Fields(string(hashes)) {
			var content []byte
			if hash != objects[i] {
				content, _ = g.Run(ctx, Command{Args: []string{"cat-file", "blob", objects[i]}}) // an entry may name no object
			}
			staged[files[i]] = Staged{Differs: hash != objects[i], Content: string(content)}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return staged, nil
}

func isRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// inEachRepo calls ask for each repository or submodule that holds any of the
// absolute paths, which it gives by their names in git.
func inEachRepo(environ env.List, paths []string, ask func(g *Git, asked map[string]string) error) error {
	byRepo := map[Repo]map[string]string{}
	for _, path := range paths {
		if repo, err := Find(filepath.Dir(path)); err == nil {
			if byRepo[*repo] == nil {
				byRepo[*repo] = map[string]string{}
			}
			rel, _ := filepath.Rel(repo.WorkTree, path)
			byRepo[*repo][filepath.ToSlash(rel)] = path
		}
	}
	for repo, asked := range byRepo {
		g, err := Open(&repo, environ)
		if err != nil {
			return err
		}
		err = ask(g, asked)
		g.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
