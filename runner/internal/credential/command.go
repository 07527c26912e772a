package credential

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
	"unicode"

	"github.com/blitz-runner/blitz/runner/kit/child"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/prose"
)

const (
	maxOutputBytes    = 64 << 10
	maxComplaintBytes = 500
)

// Command is the key that a shell command prints, kept for lifetime.
func Command(line string, lifetime time.Duration, environ env.List) Source {
	return func(ctx context.Context) (Grant, error) {
		output, err := run(ctx, environ, "bash", "-c", line)
		key := strings.TrimSpace(strings.TrimPrefix(string(output), "\uFEFF"))
		switch {
		case err != nil:
			return Grant{}, fmt.Errorf("api_key_command failed: %w", err)
		case key == "":
			return Grant{}, errors.New("api_key_command printed nothing")
		case strings.ContainsFunc(key, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
			return Grant{}, errors.New("api_key_command printed more than one word, and must print the key alone")
		}
		return Grant{Key: key, Renew: time.Now().Add(lifetime)}, nil
	}
}

// run returns what a program prints. Its error never quotes that.
func run(ctx context.Context, environ env.List, program string, args ...string) ([]byte, error) {
	output := &prose.Head{Limit: maxOutputBytes}
	complaint := &prose.Head{Limit: maxComplaintBytes}
	file := environ.Find(program)
	if file == "" {
		return nil, fmt.Errorf("%s is not on the PATH, outside the workspace", program)
	}
	command := exec.CommandContext(ctx, file, args...)
	command.Env = append([]string{}, environ...)
	command.Dir = string(os.PathSeparator)
	if stat, err := os.Stat(environ.Home()); err == nil && stat.IsDir() {
		command.Dir = environ.Home()
	}
	command.Stdout = output
	command.Stderr = complaint
	cancelWithChildren(command)
	if err := child.Run(command); err != nil {
		said := prose.OneLine(strings.ToValidUTF8(string(complaint.Kept), ""))
		for word := range strings.FieldsSeq(string(output.Kept)) {
			if len(word) >= 8 { // set -x repeats the key
				said = strings.ReplaceAll(said, word, "…")
			}
		}
		return nil, fmt.Errorf("%w (%s)", err, cmp.Or(said, "it gave no reason"))
	}
	if len(output.Kept) == maxOutputBytes {
		return nil, errors.New("it printed 64 KiB or more")
	}
	return output.Kept, nil
}
