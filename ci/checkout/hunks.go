package checkout

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// Hunks are the changed places of one file, binary or not, as they are after the change.
type Hunks struct {
	Path string
	// Added are the new lines. Text has the lines around them too, which may say what they are.
	Added, Text string
}

// parseHunks reads a diff that git made with --text.
func parseHunks(diff string) (all []Hunks) {
	for file := range strings.SplitSeq(diff, "\ndiff --git ") {
		header, lines, hasHunks := strings.Cut(file, "\n@@ ")
		if !hasHunks {
			continue
		}
		_, path, _ := strings.Cut(header, "\n+++ ")
		path = strings.TrimSuffix(path, "\t")
		if unquoted, err := strconv.Unquote(path); err == nil {
			path = unquoted
		}
		var added, text strings.Builder
		_, lines, _ = strings.Cut(lines, "\n")
		for line := range strings.Lines(lines) {
			if line[0] == '+' {
				added.WriteString(line[1:])
			}
			if line[0] == '+' || line[0] == ' ' {
				text.WriteString(line[1:])
			}
		}
		all = append(all, Hunks{Path: strings.TrimPrefix(path, "b/"), Added: added.String(), Text: text.String()})
	}
	return all
}

// Holds returns those of the values, each of one line, that some file of a commit holds.
func (c *Checkout) Holds(ctx context.Context, commit string, values []string) (map[string]bool, error) {
	out, err := c.git.Run(ctx, git.Command{
		Args:   []string{"grep", "--text", "--fixed-strings", "--only-matching", "-h", "-f", "-", commit, "--"},
		Stdin:  strings.NewReader(strings.Join(values, "\n")),
		Remote: c.remote,
	})
	if failed, ok := errors.AsType[*git.Error](err); ok && failed.ExitCode == 1 {
		return nil, nil
	}
	held := map[string]bool{}
	for value := range strings.SplitSeq(string(out), "\n") {
		held[value] = true
	}
	return held, err
}
