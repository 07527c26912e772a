package shell

import (
	"encoding/json"
	"math"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/blitz-runner/blitz/runner/tool"
)

func runAliases() tool.Aliases {
	return tool.Aliases{
		Names: []string{
			"bash", "shell", "shell_command", "exec", "exec_command", "container.exec", "execute_bash",
			"execute_command", "run_command", "run_terminal_cmd", "run_in_terminal", "terminal",
		},
		Args: map[string]string{
			"cmd": "command", "cwd": "workdir", "directory": "workdir", "dir_path": "workdir", "working_directory": "workdir",
			"working_dir": "workdir", "run_in_background": "background", "is_background": "background",
		},
		Convert:  map[string]tool.Conversion{"command": joinWords, "timeout": anyTimeout, "timeout_ms": milliseconds},
		Comments: []string{"description", "explanation", "justification"},
	}
}

func outputAliases() tool.Aliases {
	return tool.Aliases{Names: []string{"BashOutput"}, Args: map[string]string{"bash_id": "id", "shell_id": "id"}}
}

func killAliases() tool.Aliases {
	return tool.Aliases{Names: []string{"KillBash"}, Args: outputAliases().Args}
}

// joinWords reads a command that is a list, such as ["bash", "-lc", "make"].
func joinWords(args tool.Args) (string, any) {
	var words []string
	if json.Unmarshal(args["command"], &words) != nil && json.Unmarshal([]byte(args.Text("command")), &words) != nil {
		return "", nil
	}
	switch {
	case len(words) == 0:
		return "", nil
	case len(words) == 1:
		return "command", words[0]
	case len(words) == 3 && slices.Contains([]string{"bash", "sh"}, path.Base(words[0])) && slices.Contains([]string{"-c", "-lc"}, words[1]):
		return "command", words[2]
	}
	for i, word := range words {
		quoted, err := syntax.Quote(word, syntax.LangBash)
		// In ["rm", "a", "&&", "ls", "b"], the model hardly means to remove b.
		isOperator := strings.ContainsAny(word, "&|;<>") && strings.Trim(word, "&|;<>12") == ""
		if err != nil || isOperator {
			return "", nil
		}
		if i > 0 && strings.Contains(word, "\n") { // The lines of a patch or a script stay readable.
			quoted = quote(word)
		}
		words[i] = quoted
	}
	return "command", strings.Join(words, " ")
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func milliseconds(args tool.Args) (string, any) {
	if timeout, ok := args.Number("timeout_ms"); ok {
		return "timeout_seconds", timeout / 1000
	}
	return "", nil
}

// anyTimeout reads a timeout, which some agents give in seconds and others in
// milliseconds. One that could be either, such as 1800, is left to be refused.
func anyTimeout(args tool.Args) (string, any) {
	timeout, ok := args.Number("timeout")
	switch {
	case ok && timeout < 1000:
		return "timeout_seconds", timeout
	case ok && timeout >= 5000 && math.Mod(timeout, 1000) == 0:
		return "timeout_seconds", timeout / 1000
	}
	return "", nil
}
