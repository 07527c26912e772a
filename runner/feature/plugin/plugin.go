// Package plugin installs and loads plugins: folders of skills, commands,
// agents, hooks and MCP servers with a plugin.toml. One for Claude Code is converted
// as it is copied.
//
// Whatever a plugin comes from, it is first copied into BLITZ_HOME, which no
// tool or command can write to. That copy is what is reviewed, hashed and run.
// It holds plain files only, a link's being copied to its place, within [MaxFiles] and [MaxBytes], and fetching it
// runs none of them. An installed plugin whose files have changed does not load.
package plugin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/feature/lsp"
	"github.com/blitz-runner/blitz/runner/feature/plugin/foreign"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/workspace/config"
)

const manifestFile = "plugin.toml"

// A Plugin is a copy in BLITZ_HOME, with what its TOML files say.
type Plugin struct {
	Name, Version, Description string
	// Dir holds its files.
	Dir string

	// components are the parts that load.
	components []string
	// agent, if set, is the one that its hooks were written for.
	agent     *foreign.Agent
	hooks     []hook.Hook
	servers   []config.MCPServer
	languages []lsp.Language
	// data is the folder that its programs may write to.
	data string
	// origin, if set, is the folder that it was copied from for one run.
	origin string
}

func componentNames() []string {
	return []string{"hooks", "mcp", "lsp", "skills", "commands", "agents", "workflows", "rules", "guardrails", "styles"}
}

func (s *Store) read(dir string) (*Plugin, error) {
	p := &Plugin{Dir: dir, components: componentNames()}
	if err := p.readManifest(); err != nil {
		return nil, err
	}
	p.data = filepath.Join(s.folder(p.Name), ".data")
	hooks, err := readPart(p, "hooks", config.ParseHooks)
	if err != nil {
		return nil, err
	}
	p.hooks = hook.FromSettings(hooks)
	for i, h := range p.hooks {
		if p.agent == nil {
			break
		}
		if p.hooks[i].Translate, err = p.agent.Translator(h.Match); err != nil {
			return nil, fmt.Errorf("%s: %w", h.Source, err)
		}
	}
	if p.servers, err = readPart(p, "mcp", config.ParseMCPServers); err != nil {
		return nil, err
	}
	p.languages, err = readPart(p, "lsp", parseLanguages)
	return p, err
}

func (p *Plugin) isClaudes() bool { return p.agent != nil && p.agent.Name == foreign.Claude }

// parseLanguages reads tables like those below [lsp] in the settings.
func parseLanguages(name string, text []byte) (languages []lsp.Language, _ error) {
	var tables map[string]foreign.LanguageServer
	if err := toml.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &tables); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, language := range slices.Sorted(maps.Keys(tables)) {
		languages = append(languages, lsp.Language{Name: language, Command: tables[language].Command, Extensions: tables[language].Extensions})
	}
	return languages, nil
}

func readPart[T any](p *Plugin, component string, parse func(name string, text []byte) (T, error)) (part T, _ error) {
	if !slices.Contains(p.components, component) {
		return part, nil
	}
	text, err := readSmall(filepath.Join(p.Dir, component+".toml"))
	if errors.Is(err, fs.ErrNotExist) {
		return part, nil
	} else if err != nil {
		return part, err
	}
	return parse(fmt.Sprintf("plugin %s: %s.toml", p.Name, component), text)
}

func (p *Plugin) readManifest() error {
	text, err := readSmall(filepath.Join(p.Dir, manifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return noManifest(p.Dir)
	} else if err != nil {
		return err
	}
	t, err := parseTable(manifestFile, text)
	if err != nil {
		return err
	}
	var format string
	if err := t.read(map[string]*string{
		"name": &p.Name, "version": &p.Version, "description": &p.Description, "hook_format": &format, "components": nil,
	}); err != nil {
		return err
	}
	p.Name = strings.ToLower(p.Name)
	if format != "" {
		p.agent, err = foreign.Named(format)
	}
	return cmp.Or(
		t.at("name", checkName(p.Name)), t.at("version", checkVersion(p.Version)), t.at("hook_format", err),
		t.at("components", p.setComponents(t.values["components"])),
	)
}

func (p *Plugin) setComponents(written any) error {
	if written == nil {
		return nil
	}
	items, isList := written.([]any)
	if !isList {
		return errors.New(`write components as a list, such as ["skills", "hooks"]`)
	}
	p.components = []string{}
	for _, item := range items {
		name := strings.ToLower(strings.TrimSpace(fmt.Sprint(item)))
		if !slices.Contains(componentNames(), name) {
			return spelling.Unknown("component", name, componentNames())
		}
		p.components = append(p.components, name)
	}
	return nil
}

// isPublishedForClaude reports whether a folder is a plugin of Claude Code, which needs no
// manifest. Without one, a part that only Blitz has shows that its plugin.toml is missing.
func isPublishedForClaude(dir string) bool {
	hasAny := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			_, err := os.Stat(filepath.Join(dir, name))
			return err == nil
		})
	}
	switch {
	case hasAny(manifestFile):
		return false
	case hasAny(".claude-plugin"):
		return true
	}
	return hasAny("commands", "skills", "agents", "hooks/hooks.json", ".mcp.json", ".lsp.json", "output-styles", "SKILL.md") &&
		!hasAny("hooks.toml", "mcp.toml", "lsp.toml", "guardrails", "workflows", "rules", "styles", "gemini-extension.json")
}

func noManifest(dir string) error {
	for _, agent := range foreign.Agents() {
		if _, err := os.Stat(filepath.Join(dir, agent.Manifest)); err == nil {
			return fmt.Errorf("it was written for %s; convert it with `blitz plugin import %s`", agent.Title, agent.Name)
		}
	}
	return errors.New("it has no plugin.toml at its top; write one with a name and a version, or name the folder that has one (in a git repository, as URL#:FOLDER)")
}

// Names and versions become the names of folders.
func isWord(text, marks string) bool {
	return text != "" && len(text) <= 64 && spelling.IsLower(text, marks) && !strings.Contains(marks, text[:1])
}

func checkName(name string) error {
	if !isWord(name, "-_.") {
		return fmt.Errorf(`the name %.70q will not do: use up to 64 letters, digits, "-", "_" and ".", as in name = "lint-kit"`, name)
	}
	return nil
}

func checkVersion(version string) error {
	if !isWord(strings.ToLower(version), "-_.+") {
		return fmt.Errorf(`the version %.70q will not do: use up to 64 letters, digits, ".", "-", "_" and "+", as in version = "1.2.0"`, version)
	}
	return nil
}
