package hook

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

const (
	// blockingExit is the exit status with which a program refuses.
	blockingExit = 2
	// notFoundExit is a shell's, for a program that it cannot find.
	notFoundExit = 127
)

// A program is a hook's shell text, or its command with arguments.
type program struct {
	set  *Set
	hook *Hook
	env  env.List
	pins []pin
	// warned tells once of a script that has changed.
	warned sync.Once
}

func (s *Set) newProgram(h *Hook) *program {
	user := s.config.Env.Guarded(s.config.Writable...)
	p := &program{set: s, hook: h, env: secret.WithoutKeys(user), pins: s.pin(h)}
	if s.box == nil {
		s.box = sandbox.New(sandbox.Policy{Shell: sandbox.Off, Roots: []string{s.config.Dir}, Env: p.env})
	}
	for _, name := range h.AllowedEnvVars {
		if slices.ContainsFunc(user, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }) {
			p.env = p.env.With(name, user.Get(name))
		}
	}
	for _, entry := range p.own() {
		name, value, _ := strings.Cut(entry, "=")
		p.env = p.env.With(name, value)
	}
	return p
}

// own are the variables that Blitz sets.
func (p *program) own() env.List {
	return append(env.List{"BLITZ_PROJECT_DIR=" + p.set.config.Dir, "CLAUDE_PROJECT_DIR=" + p.set.config.Dir}, p.hook.Env...)
}

func (p *program) Handle(ctx context.Context, event Event) (Reply, error) {
	input, err := event.encode()
	if err != nil {
		return Reply{}, err
	}
	var copies []string
	defer func() {
		for _, folder := range copies {
			_ = os.RemoveAll(folder)
		}
	}()
	text, args, err := p.trusted(&copies)
	if err != nil {
		return Reply{}, err
	}
	var reply Reply
	if event.Name == SessionStart && p.set.config.Export != nil {
		reply, err = p.runWithEnvFile(ctx, func(variable string) (Reply, error) { return p.run(ctx, event.Name, text, args, input, variable) })
	} else {
		reply, err = p.run(ctx, event.Name, text, args, input)
	}
	if err != nil && len(copies) > 0 { // It may need the files beside the original.
		err = fmt.Errorf("%w, and a copy of that one failed: %w", errTampered, err)
	}
	return reply, err
}

func (p *program) run(ctx context.Context, event Name, text string, args []string, input []byte, variables ...string) (Reply, error) {
	if text != "" {
		shell, err := p.set.box.Shell()
		if err != nil {
			return Reply{}, err
		}
		args = []string{shell, "-c", "--", text}
	} else {
		p.expand(args)
	}
	stdout := prose.Head{Limit: maxReplyBytes}
	stderr := prose.Head{Limit: maxReplyBytes}
	code, err := p.set.box.Exchange(ctx, sandbox.Command{Args: args, Env: append(p.env.Without("CLAUDE_ENV_FILE"), variables...), Unconfined: true}, append(input, '\n'), &stdout, &stderr)
	complaint := strings.ToValidUTF8(strings.TrimSpace(string(stderr.Kept)), "\ufffd")
	if err != nil {
		return Reply{}, err
	}
	reply, err := replyIn(&stdout, event)
	switch {
	case code == blockingExit:
		return Reply{Decision: permission.Deny, Reason: cmp.Or(complaint, reply.Reason), Message: reply.Message}, nil
	case code == notFoundExit && reply.Decision != permission.Deny:
		return Reply{}, fmt.Errorf("it exited with %d: %s; a hook's PATH has no folder that the agent can write to, so name a program there by its path", code, complaint)
	case code != 0 && reply.Decision != permission.Deny:
		return Reply{}, fmt.Errorf("it exited with %d%s", code, strings.TrimSuffix(": "+complaint, ": "))
	}
	return reply, err
}

// expand does for arguments the little that they need of a shell: a leading ~,
// and Blitz's own variables.
func (p *program) expand(args []string) {
	var pairs []string
	for _, entry := range p.own() {
		name, value, _ := strings.Cut(entry, "=")
		pairs = append(pairs, "${"+name+"}", value, "$"+name, value)
	}
	variables := strings.NewReplacer(pairs...)
	for i, arg := range args {
		args[i] = variables.Replace(p.env.ExpandHome(arg))
	}
}
