package file

import (
	"strings"

	"github.com/goccy/go-json"
)

// An Edit is one change of a call that makes several.
type Edit struct {
	Path, Old, New string
	// Creates says that New is the whole of a new file.
	Creates bool
	// All says that every match of Old is replaced.
	All bool
}

// ListedEdits returns the list of edits of an edit_file call, or nil if it has none.
func ListedEdits(args []byte) (edits []Edit) {
	var a editArgs
	_ = json.Unmarshal(args, &a) // Arguments that do not fit change nothing.
	for _, r := range a.Edits {
		edits = append(edits, Edit{Path: a.Path, Old: r.Old, New: r.New, All: r.All})
	}
	return edits
}

// PatchEdits lists what a patch changes, for those who know only single edits.
// A deletion, and each end of a move, is an edit with no text. A patch that
// does not parse changes nothing.
func PatchEdits(patch string) (edits []Edit) {
	sections, _ := parsePatch(patch)
	for _, s := range sections {
		if len(s.hunks) == 0 || s.moveTo != "" {
			edits = append(edits, Edit{Path: s.path, New: s.content, Creates: s.verb == addVerb})
		}
		if s.moveTo != "" {
			s.path = s.moveTo
			if len(s.hunks) == 0 {
				edits = append(edits, Edit{Path: s.path})
			}
		}
		for _, h := range s.hunks {
			edits = append(edits, Edit{Path: s.path, Old: strings.Join(h.before, "\n"), New: strings.Join(h.after, "\n")})
		}
	}
	return edits
}
