package secret

import "strings"

// ellipsis is what tools put where they cut a line.
const ellipsis = "…"

// MaskCut is [Masker.Mask] for text whose lines may have been cut short with
// "…". It also masks what is left of a secret beside a cut, from half of the
// secret or 12 bytes on.
func (m *Masker) MaskCut(text string) string {
	text = m.Mask(text)
	x := m.load()
	if x == nil || !strings.Contains(text, ellipsis) {
		return text
	}
	pieces := strings.Split(text, ellipsis)
	for i := range pieces {
		for _, k := range x.all {
			pieces[i] = k.maskEnds(pieces[i], i > 0, i < len(pieces)-1)
		}
	}
	return strings.Join(pieces, ellipsis)
}

// maskEnds masks the end of the secret at the start of a piece, and its start
// at the end.
func (k known) maskEnds(piece string, cutBefore, cutAfter bool) string {
	least := min(12, max(len(k.text)/2, 6))
	if len(piece) < least {
		return piece
	}
	if cutBefore && cutAfter && strings.Contains(k.text, piece) {
		return k.mask
	}
	opening := ""
	if at := strings.Index(k.text, piece[:least]); cutBefore && at >= 0 && strings.HasPrefix(piece, k.text[at:]) {
		opening = k.mask
		piece = piece[len(k.text)-at:]
	}
	if cutAfter && len(piece) >= least {
		if at := strings.LastIndex(k.text, piece[len(piece)-least:]); at >= 0 && strings.HasSuffix(piece, k.text[:at+least]) {
			piece = piece[:len(piece)-at-least] + k.mask
		}
	}
	return opening + piece
}
