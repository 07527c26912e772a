package shellscan

import (
	"path/filepath"
	"slices"
	"strings"
)

// An Edit is what mkdir, touch, rm, cp or mv does with one operand. Its paths
// have their links unresolved, and one that is a folder stands for all in it.
type Edit struct {
	// From is the operand of rm, cp or mv, and Removes says that it is gone afterwards.
	From    string
	Removes bool
	// To lists where the operand, or a new file or folder, may end up.
	To []string
}

// plainOptions are the options that leave a file command with only its operands to act on.
func plainOptions(program string) (letters, names string, ok bool) {
	switch program {
	case "mkdir":
		return "pv", "--parents --verbose", true
	case "touch":
		return "acm", "--no-create", true
	case "rm":
		return "dfrRv", "--dir --force --recursive --verbose", true
	case "cp":
		return "afnprRuv", "--archive --force --no-clobber --recursive --verbose", true
	case "mv":
		return "fnuv", "--force --no-clobber --verbose", true
	}
	return "", "", false
}

// Edits describes a call of mkdir, touch, rm, cp or mv. It is false for any
// other program, for an unusual option, and when a path is not known.
func (c Call) Edits() (edits []Edit, ok bool) {
	letters, names, ok := plainOptions(c.Program())
	if !ok || len(c.prefix) > 0 {
		return nil, false
	}
	for _, dir := range c.dirs {
		inDir := c
		inDir.dirs = []string{dir}
		operands, ok := inDir.operands(letters, names)
		if !ok {
			return nil, false
		}
		edits = append(edits, editsOf(c.Program(), operands)...)
	}
	return edits, true
}

// operands lists the paths that a call in one folder names.
func (c Call) operands(letters, names string) (paths []string, ok bool) {
	optionsEnded := false
	for _, arg := range c.expand(c.words[1:]) {
		switch {
		case optionsEnded || !strings.HasPrefix(arg.text, "-"):
			paths = append(paths, c.paths(arg)...)
		case arg.text == "--":
			optionsEnded = true
		case arg.text == "-":
			return nil, false
		case strings.Trim(arg.text[1:], letters) != "" && !slices.Contains(strings.Fields(names), arg.text):
			return nil, false
		}
	}
	return paths, len(paths) > 0 && !slices.Contains(paths, "")
}

func editsOf(program string, operands []string) (edits []Edit) {
	last := len(operands) - 1
	for i, operand := range operands {
		switch {
		case program == "mkdir" || program == "touch":
			edits = append(edits, Edit{To: []string{operand}})
		case program == "rm":
			edits = append(edits, Edit{From: operand, Removes: true})
		case i < last:
			// The target may be a folder by the time that the call runs, or not.
			target := operands[last]
			edits = append(edits, Edit{From: operand, Removes: program == "mv", To: []string{target, target + "/" + filepath.Base(operand)}})
		}
	}
	return edits
}
