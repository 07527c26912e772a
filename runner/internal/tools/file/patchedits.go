package file

import "strings"

// An Edit is one change of a patch.
type Edit struct {
	Path, Old, New string
	// Creates says that New is the whole of a new file.
	Creates bool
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
