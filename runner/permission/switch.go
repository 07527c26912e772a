package permission

import (
	"cmp"
)

// Switch sets a mode until restore is called. If that is plan mode, an approved
// plan returns to the mode of now.
func (p *Policy) Switch(mode Mode) (restore func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	was := p.mode
	wasAfterPlan := p.afterPlan
	p.mode = mode
	p.afterPlan = was
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.afterPlan = wasAfterPlan
		// A mode that the user chose meanwhile stays.
		if p.mode == mode {
			p.mode = was
		}
	}
}

// EndPlan leaves plan mode, for the mode before [Policy.Switch] or else the default.
func (p *Policy) EndPlan() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mode == Plan {
		p.mode = cmp.Or(p.afterPlan, Default)
	}
}
