package situation

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/tools"
	"github.com/blitz-runner/blitz/runner/internal/tools/file"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// describeWorkspace starts no process.
func describeWorkspace(agent ext.Agent) string {
	w := agent.Workspace()
	var text strings.Builder
	fmt.Fprintf(&text, "Workspace: %s (%s, %s)\n", strings.Join(w.Files.Roots(), ", and also "), runtime.GOOS, time.Now().UTC().Format(time.DateOnly))
	if repo, err := git.Find(w.Dir); err != nil {
		text.WriteString("It is not in a git repository.\n")
	} else if repo.Branch != "" {
		fmt.Fprintf(&text, "Git branch: %.100q\n", repo.Branch)
	}
	return strings.TrimSpace(text.String() + file.Snapshot(tools.FileOptions(agent)))
}

// gitStatus lists the uncommitted files, or is "" if git has no quick answer.
func gitStatus(ctx context.Context, w *workspace.Workspace) string {
	const (
		patience = time.Second
		maxFiles = 20
	)
	repo, err := git.Find(w.Dir)
	if err != nil {
		return ""
	}
	g, err := git.Open(repo, w.Options.Env)
	if err != nil {
		return ""
	}
	defer g.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	entries, err := g.List(ctx, git.Command{Args: []string{"status", "--porcelain", "-z", "--no-renames", "--", w.Dir}})
	if err != nil {
		return ""
	}
	entries = slices.DeleteFunc(entries, func(entry string) bool { return w.Closed(filepath.Join(repo.WorkTree, entry[len("XY "):])) })
	if len(entries) == 0 {
		return "Git status: clean."
	}
	text := fmt.Sprintf("Git status, from before your work: %.200q", entries[:min(len(entries), maxFiles)])
	if len(entries) > maxFiles {
		text += fmt.Sprintf(" and %d more", len(entries)-maxFiles)
	}
	return text
}
