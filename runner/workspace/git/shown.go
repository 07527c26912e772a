package git

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// ErrUnforeseeable says that a command's options or objects hide which files it would show.
var ErrUnforeseeable = errors.New("the files that git would show cannot be listed beforehand")

// Shown lists the files whose content, past or present, "git args…" would print
// in dir. It asks git for the names alone. The paths are absolute.
func Shown(ctx context.Context, environ env.List, dir string, args []string) ([]string, error) {
	if len(args) == 0 {
		return nil, ErrUnforeseeable
	}
	if slices.Contains([]string{"ls-tree", "merge-base"}, args[0]) {
		return nil, nil
	}
	request, err := readRequest(args)
	if err != nil || !request.printsContent {
		return nil, err
	}
	repo, err := Find(dir)
	if err != nil {
		return nil, err
	}
	g, err := Open(repo, environ)
	if err != nil {
		return nil, err
	}
	defer g.Close()
	names, err := g.shown(ctx, dir, request)
	for i, name := range names {
		names[i] = pathpolicy.Absolute(repo.WorkTree, name)
	}
	return names, err
}

// A request is a git command that prints files, less the options that only shape its output.
type request struct {
	subcommand    string
	printsContent bool
	// filters choose the commits or the side to compare. Operands stand before "--", and paths after it.
	filters, operands, paths []string
}

// readRequest knows only common options: another could widen what is shown, as -C does.
func readRequest(args []string) (request, error) {
	r := request{subcommand: args[0], printsContent: args[0] != "log"}
	onlyNames := false
	patch := false
	for i := 1; i < len(args); i++ {
		arg := args[i]
		name, _, _ := strings.Cut(arg, "=")
		short := strings.TrimRight(arg, "0123456789,+")
		is := func(names string) bool { return slices.Contains(strings.Fields(names), name) }
		switch {
		case arg == "--":
			r.paths = args[i+1:]
			i = len(args)
		case !strings.HasPrefix(arg, "-"):
			r.operands = append(r.operands, arg)
		case r.subcommand == "grep" && strings.Trim(short[1:], "nilwcveEFPIABC") == "":
		case r.subcommand == "blame" && strings.Trim(short[1:], "Lwlse") == "":
		case r.subcommand == "grep" || r.subcommand == "blame":
			return r, ErrUnforeseeable
		case is("-p -u --patch --unified --word-diff") || short == "-U":
			patch = true
		case is("--stat --numstat --shortstat --name-only --name-status --no-patch -s"):
			onlyNames = true
		case is("--oneline --format --pretty --date --graph --decorate --abbrev-commit --color --no-color --no-ext-diff -w -b --exit-code"):
		case arg == "-n" && i+1 < len(args):
			i++
			r.filters = append(r.filters, "--max-count="+args[i])
		case short == "-" || short == "-n" || is("--cached --staged --merge-base --all --no-merges --first-parent --reverse"):
			r.filters = append(r.filters, arg)
		case name != arg && is("--max-count --since --until --author --grep"):
			r.filters = append(r.filters, arg)
		default:
			return r, ErrUnforeseeable
		}
	}
	// "show --stat" still prints a blob whole.
	if patch || onlyNames && r.subcommand == "diff" {
		r.printsContent = patch
	}
	if onlyNames && !patch && r.subcommand == "show" {
		r.filters = append(r.filters, "--max-count=0")
	}
	return r, nil
}

func (g *Git) shown(ctx context.Context, dir string, r request) (names []string, err error) {
	switch {
	case r.subcommand == "blame":
		for _, name := range slices.Concat(r.operands, r.paths) {
			names = append(names, pathpolicy.Absolute(dir, name))
		}
		return names, nil
	case r.subcommand == "show" && len(r.operands) == 1 && strings.Contains(r.operands[0], ":"):
		_, name, _ := strings.Cut(r.operands[0], ":")
		if strings.Contains(name, ":") || filepath.IsAbs(name) {
			return nil, ErrUnforeseeable
		}
		if strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../") {
			name = filepath.Join(dir, name)
		}
		return []string{name}, nil
	}
	types, err := g.objectTypes(ctx, dir, r.operands)
	if err != nil {
		return nil, err
	}
	if slices.Contains(types, "blob") || slices.Contains(types, "tree") || r.subcommand == "grep" && len(types) > 0 {
		return nil, ErrUnforeseeable
	}
	args := []string{r.subcommand, "-z", "--name-only", "--no-renames"}
	switch r.subcommand {
	case "grep":
		return g.List(ctx, Command{Dir: dir, Args: slices.Concat([]string{"ls-files", "-z", "--full-name", "--"}, r.paths)})
	case "log", "show":
		args = append(args, "--format=", "--diff-merges=separate")
	case "diff":
	default:
		return nil, ErrUnforeseeable
	}
	args = slices.Concat(args, r.filters, r.operands)
	if len(r.paths) > 0 {
		args = slices.Concat(args, []string{"--"}, r.paths)
	}
	return g.List(ctx, Command{Dir: dir, Args: args})
}

// objectTypes returns the type of each operand, or end of a range, that names an object.
func (g *Git) objectTypes(ctx context.Context, dir string, operands []string) (types []string, err error) {
	var questions strings.Builder
	for _, operand := range operands {
		for name := range strings.SplitSeq(strings.ReplaceAll(operand, "...", ".."), "..") {
			if name = strings.TrimPrefix(name, "^"); name != "" {
				// The second form looks through a tag.
				questions.WriteString(name + "\n" + name + "^{}\n")
			}
		}
	}
	if questions.Len() == 0 {
		return nil, nil
	}
	out, err := g.Run(ctx, Command{Dir: dir, Args: []string{"cat-file", "--batch-check=%(objecttype)"}, Stdin: strings.NewReader(questions.String())})
	for answer := range strings.Lines(string(out)) {
		if !strings.HasSuffix(answer, " missing\n") {
			types = append(types, strings.TrimSpace(answer))
		}
	}
	return types, err
}
