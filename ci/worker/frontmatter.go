package worker

import (
	"cmp"
	"errors"
	"math"
	"path"
	"path/filepath"
	"strings"

	"github.com/goccy/go-json"
	"go.yaml.in/yaml/v3"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/proxy"
	"github.com/blitz-runner/blitz/schema"
)

// Frontmatter holds the keys of a WORKER.md.
type Frontmatter struct {
	Description string `yaml:"description"`
	Timing

	Workflow     string            `yaml:"workflow"`
	DailyCostUSD float64           `yaml:"daily_cost_usd"`
	Precheck     markdown.Commands `yaml:"precheck"`
	Worktree     bool              `yaml:"worktree"`
	Publish      Publish           `yaml:"publish"`

	// Run has the options that the file sets, but for Schema, which may be in a
	// file of the worker's folder.
	Run    runner.Config `yaml:"-"`
	Schema Schema        `yaml:"json_schema"`
}

// Publish is written as true, or as the keys that differ from their defaults.
type Publish struct {
	On     bool   `yaml:"-"`
	Branch string `yaml:"branch"`
	Base   string `yaml:"base"`
	Title  string `yaml:"title"`
}

// A Schema is written in place, or as the name of a file in the worker's folder.
type Schema struct {
	JSON []byte
	file string
}

func (m *Frontmatter) read(f *markdown.File) error {
	m.CatchUp = true
	if err := m.decode(f); err != nil {
		return err
	}
	m.Timezone, m.Workflow = cmp.Or(m.Timezone, "UTC"), strings.TrimPrefix(m.Workflow, "/")
	// In a checkout, one run's edits would be missing from the next run's change.
	if m.Publish.On && f.Has("worktree") && !m.Worktree {
		return f.Errorf("worktree", "publish needs a worktree; remove one of the two keys")
	}
	m.Worktree = m.Worktree || m.Publish.On
	for _, key := range []struct {
		name  string
		check func() error
	}{
		{"timezone", func() error { _, err := m.zone(); return err }},
		{"schedule", func() error { _, err := m.parse(); return err }},
		{"permission_mode", func() error { _, err := permission.ParseMode(m.Run.PermissionMode); return err }},
		{"daily_cost_usd", func() error { return positive(m.DailyCostUSD) }},
		{"allow_hosts", func() error { return checkHosts(m.Run.AllowHosts) }},
		{"json_schema", func() error { return m.Schema.load(f) }},
	} {
		if !f.Has(key.name) {
			continue
		}
		if err := key.check(); err != nil {
			return f.Errorf(key.name, "%s: %w", key.name, err)
		}
	}
	return nil
}

func checkHosts(hosts []string) (err error) {
	for _, host := range hosts {
		err = cmp.Or(err, proxy.CheckHost(host))
	}
	return err
}

// positive refuses a zero too, which would mean no cap at all.
func positive(limit float64) error {
	if limit > 0 && !math.IsInf(limit, 0) {
		return nil
	}
	return errors.New("it must be more than 0; leave it out for the default")
}

// decodeTable reads a table as the frontmatter itself is read, so that its keys
// are as forgiving and a misspelt one is as loud.
func decodeTable(node *yaml.Node, into any) (*markdown.File, error) {
	if node.Kind != yaml.MappingNode {
		return nil, errors.New("write its keys below it, indented, each as key: value")
	}
	node.Style = 0
	text, err := yaml.Marshal(node)
	if err != nil {
		return nil, err
	}
	f, err := markdown.Parse("", "---\n"+strings.TrimPrefix(string(text), "{}")+"---\n")
	if err == nil {
		err = f.DecodeStrict(into)
	}
	return f, errors.Unwrap(err) // Its line is not the file's.
}

// UnmarshalYAML reads either form.
func (p *Publish) UnmarshalYAML(node *yaml.Node) error {
	type keys Publish
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&p.On)
	}
	_, err := decodeTable(node, (*keys)(p))
	p.On = true
	return err
}

// UnmarshalYAML reads either form.
func (s *Schema) UnmarshalYAML(node *yaml.Node) (err error) {
	switch text := strings.TrimSpace(node.Value); {
	case node.Kind != yaml.ScalarNode:
		var value any
		if err = node.Decode(&value); err == nil {
			s.JSON, err = json.Marshal(value)
		}
	case strings.HasPrefix(text, "{"):
		s.JSON = []byte(text)
	default:
		s.file = text
	}
	return err
}

func (s *Schema) load(f *markdown.File) (err error) {
	if s.JSON == nil {
		if name := path.Clean(s.file); !filepath.IsLocal(name) || strings.Contains("/"+name, "/.") {
			return errors.New("write the schema here, or name a file in the worker's folder, which its hash covers")
		}
		if s.JSON, err = f.Source.Bytes(path.Join(path.Dir(f.Path), s.file), maxFileBytes); err != nil {
			return errors.New(err.Error()) // Not the file's own error, which would be taken for the worker's.
		}
	}
	_, err = schema.Compile(s.JSON)
	return err
}
