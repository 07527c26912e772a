// Package withheld tells the model and the user when a command needed a
// variable that Blitz kept from it, and how the user can hand it over.
//
// It speaks only of a variable that really was withheld, and that the command
// uses or that its failure complains of.
package withheld

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/option"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

const maxHints = 3

// A Sandbox knows what commands really get.
type Sandbox interface {
	Hides(abs string) bool
	Exports(name string) bool
}

// Variables are what the commands of one workspace lack. They are safe for concurrent use.
type Variables struct {
	// Env is the run's environment, and Passed are the names given to --pass-env.
	Env    env.List
	Passed []string
	// Files returns the blocked files, by their paths from Dir.
	Dir     string
	Files   func() map[string][]byte
	Sandbox Sandbox
	// Spelling is how hints name an option.
	Spelling option.Spelling
	// Notice tells the user, once of each variable.
	Notice func(text string)

	told sync.Map
}

// Tools adds [Variables.Explain] to the results of commands.
func (v *Variables) Tools(tools []tool.Tool) []tool.Tool {
	return tool.Wrap(tools, func(inner tool.Tool, args []byte) (*tool.Action, error) {
		action, err := inner.Plan(args)
		if err != nil {
			return nil, err
		}
		run := action.Run
		action.Run = func(ctx context.Context) (tool.Result, error) {
			result, err := run(ctx)
			if err == nil {
				result.Output = v.Explain(action.Effect.Command, result.Output, result.IsError)
			}
			return result, err
		}
		return action, nil
	})
}

// Explain returns a command's output, with a line for each withheld variable that it depends on.
func (v *Variables) Explain(command, output string, failed bool) string {
	if !failed && !strings.Contains(command, "$") {
		return output
	}
	needs := func(name string) bool {
		if strings.Contains(command, name+"=") || v.Sandbox.Exports(name) {
			return false // It has a value of its own, or the setup's.
		}
		return expands(command, name) || failed && complainsOf(output, name)
	}
	hints := v.hints(needs)
	for _, hint := range hints[:min(len(hints), maxHints)] {
		output = strings.TrimSuffix(output, "\n") + "\n[sandbox: " + hint + "]"
		if _, told := v.told.LoadOrStore(hint, true); !told {
			v.Notice(hint)
		}
	}
	return output
}

func (v *Variables) hints(needs func(name string) bool) (hints []string) {
	given := env.List(secret.Scrub(v.Env, v.Passed))
	for _, entry := range v.Env {
		name, value, _ := strings.Cut(entry, "=")
		if value == "" || given.Get(name) != "" || !needs(name) {
			continue
		}
		if env.List(secret.Scrub(v.Env, []string{name})).Get(name) == "" {
			hints = append(hints, name+" holds a model key or a forge token, which commands never get; the user can give them a separate credential, under another name, with "+v.Spelling.Of("pass-env"))
		} else {
			hints = append(hints, name+" is withheld from commands, since it looks like a credential; the user can hand it over with "+v.Spelling.With("pass-env", name))
		}
	}
	files := v.Files()
	for _, file := range slices.Sorted(maps.Keys(files)) {
		names := secret.Variables(files[file])
		at := slices.IndexFunc(names, func(name string) bool { return v.Env.Get(name) == "" && needs(name) })
		if at >= 0 && v.Sandbox.Hides(pathpolicy.Absolute(v.Dir, file)) {
			hints = append(hints, fmt.Sprintf("%s is set in %s, which is withheld from commands; the user can open it with %s", names[at], file, v.Spelling.With("expose", file)))
		}
	}
	return hints
}

// expands reports whether the shell would put a variable's value into a command.
func expands(command, name string) (found bool) {
	if !strings.Contains(command, name) {
		return false
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return false
	}
	syntax.Walk(script, func(node syntax.Node) bool {
		if expansion, ok := node.(*syntax.ParamExp); ok && expansion.Param != nil && expansion.Param.Value == name {
			found = true
		}
		return !found
	})
	return found
}

// complainsOf reports whether a line of a failed command's output names a variable as lacking.
func complainsOf(output, name string) bool {
	if !strings.Contains(output, name) {
		return false
	}
	for line := range strings.Lines(output) {
		// A name such as DEBUG is also a word that logs use.
		isVariable := strings.Contains(name, "_") || hasWord(line, "'"+name) || hasWord(line, `"`+name) || hasWord(line, "$"+name) ||
			strings.Contains(line, "variable") || strings.Contains(line, name+" is ")
		if !isVariable || !hasWord(line, name) {
			continue
		}
		rest := strings.ToLower(strings.ReplaceAll(line, name, ""))
		if slices.ContainsFunc(complaints(), func(words string) bool { return strings.Contains(rest, words) }) {
			return true
		}
	}
	return false
}

func complaints() []string {
	return []string{
		"set", "missing", "defined", "required", "must", "need", "empty", "found", "present", "provide", "specif", "configure",
		"keyerror", "unbound", "variable", "env", "placeholder", "null", "none",
	}
}

// hasWord reports whether text holds a word that no longer name encloses.
func hasWord(text, word string) bool {
	inName := func(c byte) bool { return secret.IsAlnum(c) || c == '_' }
	for from := 0; ; {
		at := strings.Index(text[from:], word)
		if at < 0 {
			return false
		}
		start := from + at
		from = start + len(word)
		startsWord := start == 0 || !inName(word[0]) || !inName(text[start-1])
		if startsWord && (from == len(text) || !inName(text[from])) {
			return true
		}
	}
}
