package shell

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
)

// maxEnvironment is more than any system passes to a program.
const maxEnvironment = 4 << 20

// RunExporting runs a script as [Strict] makes it, and returns the variables, as
// NAME=value, that it exported. temp is the sandbox's temporary folder.
func RunExporting(ctx context.Context, box *sandbox.Sandbox, temp, script string) (_ sandbox.Result, exported []string, _ error) {
	name := "environment-" + rand.Text()[:8]
	file := filepath.Join(temp, name)
	// The trap is for a script that exits early, and the last line for one that sets its own trap.
	const save = `command -p env -0 >"$BLITZ_EXPORTS"`
	wrapped := save + `.before; trap '` + save + `' EXIT; ` + Strict(script+"\n\n"+save)
	result, err := box.Run(ctx, wrapped, "BLITZ_EXPORTS="+file)
	if err != nil || result.ExitCode != 0 {
		return result, nil, err
	}
	// Through a root, a link that the script left cannot lead to a secret.
	root, err := os.OpenRoot(temp)
	if err != nil {
		return result, nil, err
	}
	defer root.Close()
	before, err := takeVariables(root, name+".before")
	if err != nil {
		return result, nil, err
	}
	after, err := takeVariables(root, name)
	for _, variable := range after {
		key, _, _ := strings.Cut(variable, "=")
		if !slices.Contains(before, variable) && !slices.Contains([]string{"PWD", "OLDPWD", "SHLVL", "_"}, key) {
			exported = append(exported, variable)
		}
	}
	return result, exported, err
}

// takeVariables reads and removes what env -0 wrote. There is no file after a
// script that ended with exec, or that emptied the folder.
func takeVariables(root *os.Root, name string) ([]string, error) {
	defer func() { _ = root.Remove(name) }()
	data, err := plainfile.ReadFS(root.FS(), name, maxEnvironment)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("its variables cannot be read: %w", err)
	}
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 }), nil
}
