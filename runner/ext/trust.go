package ext

import (
	"cmp"
	"io/fs"
	"slices"

	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// ToolNames lists the features' tools.
func ToolNames(features []Feature) (names []string) {
	for _, feature := range features {
		names = append(names, feature.Tools...)
	}
	return names
}

// NeedTrust names the files of a project that would have any of the features run
// code or loosen policy. It is [workspace.Options.NeedTrust], given the features.
func NeedTrust(features []Feature, options workspace.Options, asked config.Settings, files fs.FS) (names []string) {
	project := Project{Dir: pathpolicy.Resolve(options.Dir), Files: files, Markdown: files}
	if options.Project == nil {
		// The same files, at a third of the system calls.
		project.Markdown = markdown.Disk(pathpolicy.Resolve(cmp.Or(options.ProjectDir, options.Dir)))
	}
	for _, feature := range features {
		if feature.NeedTrust != nil {
			names = append(names, feature.NeedTrust(project, asked)...)
		}
	}
	return names
}

// AskedFor lists the values that need trust: those of the settings, and those that
// the features find in the project's other files.
func AskedFor(features []Feature, options config.Options, trust config.Trust) []config.Value {
	project := options.Project
	if project == nil {
		project = markdown.Disk(pathpolicy.Resolve(options.Dir))
	}
	values := slices.Clone(trust.Items)
	for _, feature := range features {
		if feature.AskedFor != nil {
			values = append(values, feature.AskedFor(project)...)
		}
	}
	return values
}
