package config

import (
	"slices"

	"github.com/blitz-runner/blitz/runner/permission"
)

// SavedSource is the source of the rules that "always" approvals saved.
const SavedSource = "saved"

func (l *Loaded) readApprovals() error {
	saved, err := approvalStore(l.options.Env).read()
	for _, rule := range saved[l.options.project()] {
		// The tool that one names may not be there in a later run.
		l.Rules = append(l.Rules, permission.Entry{Outcome: permission.Allow, Text: rule, Source: SavedSource, Foreign: true})
	}
	return err
}

// SaveApproval keeps allow rules for this workspace's later sessions.
func (l *Loaded) SaveApproval(rules ...string) error {
	return approvalStore(l.options.Env).change(func(saved map[string][]string) {
		for _, rule := range rules {
			if !slices.Contains(saved[l.options.project()], rule) {
				saved[l.options.project()] = append(saved[l.options.project()], rule)
			}
		}
	})
}

func forgetApproval(options Options, rule string) (found bool, err error) {
	workspace := options.project()
	err = approvalStore(options.Env).change(func(saved map[string][]string) {
		found = slices.Contains(saved[workspace], rule)
		saved[workspace] = slices.DeleteFunc(saved[workspace], func(r string) bool { return r == rule })
		if len(saved[workspace]) == 0 {
			delete(saved, workspace)
		}
	})
	return found, err
}
