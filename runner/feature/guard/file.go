package guard

import (
	"cmp"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/permission/shellscan"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// The built-in guardrails.
const (
	limitsName    = "limits"
	injectionName = "prompt_injection"
	secretsName   = "secrets"
)

// A File is a guardrail of the user's own, or the settings of a built-in one.
type File struct {
	*markdown.File
	// builtin names the one that it sets. Only that one's struct is filled.
	builtin   string
	limits    limitsFront
	injection injectionFront
	secrets   secretsFront
	own       ownFront
	tools     permission.Selector
}

// Heading holds the keys that every guardrail's file may have.
type Heading struct {
	Builtin     string `yaml:"builtin"`
	Name        string `yaml:"name"`
	Description string `yaml:"description"`
	Enabled     *bool  `yaml:"enabled"`
}

func (h Heading) isOff() bool { return h.Enabled != nil && !*h.Enabled }

type limitsFront struct {
	Heading
	MaxCostUSD      float64  `yaml:"max_cost_usd"`
	MaxTurns        int      `yaml:"max_turns"`
	MaxFilesChanged int      `yaml:"max_files_changed"`
	AllowedDomains  []string `yaml:"allowed_domains"`
	Commands        []string `yaml:"commands"`
}

type injectionFront struct {
	Heading
	Action Action `yaml:"action" oneof:"warn block"`
	Judge  *bool  `yaml:"judge"`
}

type secretsFront struct {
	Heading
	Action Action `yaml:"action" oneof:"redact warn block"`
	PII    *bool  `yaml:"pii"`
}

type ownFront struct {
	Heading
	Stage  Stage    `yaml:"stage" oneof:"input action tool_result output"`
	Action Action   `yaml:"action" oneof:"block warn"`
	Tools  []string `yaml:"tools"`
}

func newFiles(policy *permission.Policy) *markdown.Collection[*File] {
	kind := markdown.Kind{Folder: "guardrails", ProjectFolders: []string{".agents/guardrails", ".blitz/guardrails"}}
	return markdown.NewCollection(kind, func(source *markdown.File) (*File, error) {
		f, err := parse(source)
		if err == nil && policy != nil {
			if f.tools, err = policy.Select("tools", f.own.Tools...); err != nil {
				err = f.Errorf("tools", "%w", err)
			}
		}
		return f, err
	})
}

// Loosening names the files of a project that would loosen a built-in
// guardrail, and so need trust.
func Loosening(project fs.FS) []string {
	files := newFiles(nil)
	files.Refresh([]*markdown.Source{{Origin: markdown.Project, FS: project}}, false)
	var names []string
	for _, f := range files.All() {
		if len(defaults().apply(f, false)) > 0 {
			names = append(names, f.Path)
		}
	}
	return names
}

func parse(source *markdown.File) (*File, error) {
	var front struct {
		Builtin string `yaml:"builtin"`
	}
	if err := source.Decode(&front); err != nil {
		return nil, err
	}
	f := &File{File: source}
	names := []string{limitsName, injectionName, secretsName}
	name := strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(cmp.Or(front.Builtin, source.Name)))
	if f.Has("builtin") || slices.Contains(names, name) && !f.Has("stage") {
		f.builtin = name
	}
	switch f.builtin {
	case "":
		return f, f.parseOwn()
	case limitsName:
		return f, f.parseLimits()
	case injectionName:
		return f, f.DecodeStrict(&f.injection)
	case secretsName:
		return f, f.DecodeStrict(&f.secrets)
	}
	return nil, f.Errorf("builtin", "no guardrail %q is built in; use one of %s", front.Builtin, strings.Join(names, ", "))
}

func (f *File) parseOwn() error {
	own := &f.own
	switch err := f.DecodeStrict(own); {
	case err != nil:
		return err
	case own.Stage == "":
		return f.Errorf("stage", "a guardrail needs a stage in its frontmatter: input, action, tool_result or output; to set a built-in one, give its name as builtin")
	case f.Body == "":
		return f.Errorf("stage", "the guardrail says nothing; write what it must catch below the frontmatter")
	case len(own.Tools) > 0 && own.Stage != Call && own.Stage != ToolResult:
		return f.Errorf("tools", "the stage %s has no tool; remove tools, or use the stage action or tool_result", own.Stage)
	}
	own.Action = cmp.Or(own.Action, Block)
	return nil
}

func (f *File) parseLimits() error {
	l := &f.limits
	if err := f.DecodeStrict(l); err != nil {
		return err
	}
	keys := []string{"max_cost_usd", "max_turns", "max_files_changed"}
	for i, value := range []float64{l.MaxCostUSD, float64(l.MaxTurns), float64(l.MaxFilesChanged)} {
		if f.Has(keys[i]) && (value < 1e-6 || value > 1e9 || math.IsNaN(value)) {
			return f.Errorf(keys[i], "%s must be above 0 and at most a billion; leave it out for no limit", keys[i])
		}
	}
	for i, domain := range l.AllowedDomains {
		l.AllowedDomains[i] = permission.HostName(strings.TrimPrefix(strings.TrimPrefix(domain, "*"), "."))
		if strings.ContainsAny(l.AllowedDomains[i], "/:* ") {
			return f.Errorf("allowed_domains", "%q is not a domain; give a name alone, with no scheme, port or path, as in example.com", domain)
		}
	}
	for _, command := range l.Commands {
		if _, err := shellscan.ParsePattern(command); err != nil {
			return f.Errorf("commands", "the pattern %q: %w", command, err)
		}
	}
	return nil
}
