package checkpoint_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/runner/workspace/checkpoint"
	"github.com/blitz-runner/blitz/runner/workspace/git/gittest"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// BenchmarkTurn times both checkpoints of a turn that changes one file, with
// the list of changes, beside git status. A cold turn starts from an empty
// store, as in a CI job; a warm one is a new run on a store that has seen the files.
func BenchmarkTurn(b *testing.B) {
	for _, files := range []int{20, 1000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			r := gittest.New(b)
			for i := range files {
				path := r.Path(fmt.Sprintf("part%d/package%d/file%d.go", i/1000, i/20, i))
				must(b, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, fmt.Appendf(nil, "%d\n%s", i, strings.Repeat("text\n", 200)), 0o644))
			}
			r.Sh(`printf '*.log\nbuild/\n' > .gitignore; git -c core.bigFileThreshold=1 add -A; commit; sleep 1; git status`)
			policy, err := pathpolicy.New(pathpolicy.Config{Home: r.Env.Home(), Roots: []string{r.Dir}})
			must(b, err)
			config := checkpoint.Config{Roots: []string{r.Dir}, Env: r.Env, Blocked: policy.Blocked}
			edits := 0
			oneTurn := func(b *testing.B) {
				s := checkpoint.Open(config)
				edits++
				span := turn(b.Context(), b, s, func() { must(b, os.WriteFile(r.Path("edited"), fmt.Append(nil, edits), 0o644)) })
				if changes, err := s.Changes(b.Context(), span); err != nil || len(changes.Paths()) != 1 {
					b.Fatal(changes, err)
				}
			}
			b.Run("git-status", func(b *testing.B) {
				for b.Loop() {
					r.Sh("exec git status --porcelain")
				}
			})
			b.Run("cold", func(b *testing.B) {
				for b.Loop() {
					config.Home = b.TempDir()
					oneTurn(b)
				}
			})
			b.Run("warm", func(b *testing.B) {
				config.Home = b.TempDir()
				for oneTurn(b); b.Loop(); {
					oneTurn(b)
				}
			})
		})
	}
}
