package masking

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/secret"
	"github.com/blitz-runner/blitz/streamio"
)

// A Patch keeps the masker's known values out of a patch, while that is written.
type Patch struct {
	Masker *secret.Masker
	Notice func(text string)
	// added describes the secrets that the change brings, such as "GH_TOKEN in a.txt".
	added []string
}

// File masks the two versions of a file before they are compared. A value that
// the file held already, such as a test database's password, stays, or the patch
// would not apply. A model key or a forge token never does.
func (p *Patch) File(name, before, after string) (maskedBefore, maskedAfter string) {
	maskedBefore = p.replace(before, func(found secret.Found, _ string) bool { return isKey(found) })
	if maskedBefore != before {
		p.Notice(fmt.Sprintf("%s held a model key or a forge token before the run; the patch has a mask in its place, so a hunk beside it will not apply", name))
	}
	maskedAfter = p.replace(after, func(found secret.Found, value string) bool {
		isNew := !strings.Contains(before, value)
		if isNew {
			p.added = append(p.added, found.Kind+" in "+name)
		}
		return isNew || isKey(found)
	})
	return maskedBefore, maskedAfter
}

// Err fails the turn whose change adds a secret, since its patch is not that change.
func (p *Patch) Err() error {
	if len(p.added) == 0 {
		return nil
	}
	slices.Sort(p.added)
	return streamio.Fail(streamio.Blocked, "the change holds a secret (%.500s), so the patch has a mask in its place; take the value out of the change",
		strings.Join(slices.Compact(p.added), ", "))
}

// replace asks once about each value.
func (p *Patch) replace(text string, masks func(found secret.Found, value string) bool) string {
	var out strings.Builder
	decided := map[string]bool{}
	copied := 0
	for _, found := range p.Masker.Known(text) {
		value := text[found.Start:found.End]
		if _, asked := decided[value]; !asked {
			decided[value] = masks(found, value)
		}
		if decided[value] {
			out.WriteString(text[copied:found.Start])
			out.WriteString(p.Masker.Mask(value))
			copied = found.End
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// isKey goes by the name in the mask: the variable's, or that of a key which was fetched or is in the settings.
func isKey(found secret.Found) bool {
	return secret.IsKey(found.Kind) || found.Kind == "MODEL_KEY" || found.Kind == "SETTING"
}
