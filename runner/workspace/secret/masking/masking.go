// Package masking applies a [secret.Masker] to the work in one workspace.
//
// It hides what commands show of blocked files, lets the file tools edit around
// masked values without losing them, and keeps known secrets out of patches.
// It reads no file until a command has run.
package masking

import (
	"context"
	"errors"
	"sync"

	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/safefs"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

// Secrets are those of one workspace. They are safe for concurrent use.
type Secrets struct {
	masker *secret.Masker
	files  *safefs.FS
	paths  *pathpolicy.Policy
	// blockedFiles searches the workspace, once.
	blockedFiles func() map[string][]byte
}

// New reads no file.
func New(masker *secret.Masker, files *safefs.FS, paths *pathpolicy.Policy) *Secrets {
	s := &Secrets{masker: masker, files: files, paths: paths}
	s.blockedFiles = sync.OnceValue(s.watchBlockedFiles)
	return s
}

// ShellTools puts the tools' output through [Secrets.Output], and refuses a
// command that holds a mask: it would write the mask where the value belongs.
func (s *Secrets) ShellTools(tools []tool.Tool) []tool.Tool {
	return tool.Wrap(tools, func(inner tool.Tool, args []byte) (*tool.Action, error) {
		action, err := inner.Plan(args)
		if err != nil {
			return nil, err
		}
		if secret.HoldsTaggedMask(action.Effect.Command) {
			return nil, errors.New("the command holds the mask of a secret, and would get the mask and not the value; " +
				"have it read the value from its file, or change that file with the file tools, which keep the value")
		}
		run := action.Run
		action.Run = func(ctx context.Context) (tool.Result, error) {
			result, err := run(ctx)
			result.Output = s.Output(result.Output)
			return result, err
		}
		return action, nil
	})
}
