package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-json"
	"github.com/pelletier/go-toml/v2"

	"github.com/blitz-runner/blitz/runner/feature/hook"
	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

// heading is a plugin.toml.
type heading struct {
	Name        string   `toml:"name"`
	Version     string   `toml:"version"`
	Description string   `toml:"description"`
	HookFormat  string   `toml:"hook_format"`
	Components  []string `toml:"components"`
}

type conversion struct {
	heading
	agent *Agent
	dir   string
	// manifest holds the keys that have not been taken.
	manifest map[string]json.RawMessage
	// variables respells the agent's placeholders.
	variables func(string) string

	hooks     map[hook.Name][]config.Hook
	servers   []config.MCPServer
	languages map[string]LanguageServer
	notes     []string
}

// An Entry is what a marketplace says of a plugin. It has a manifest's keys, and may stand in for one.
type Entry map[string]json.RawMessage

// Text returns a key's value, or "" if that is no text.
func (e Entry) Text(key string) (text string) {
	_ = json.Unmarshal(e[key], &text)
	return text
}

// Convert makes a Blitz plugin of the agent's in dir, a copy that holds no
// links. name is for one that has none, and entry may be nil. The notes say what did not map.
func (a *Agent) Convert(dir, name string, entry Entry) (notes []string, err error) {
	c := &conversion{agent: a, dir: dir, manifest: map[string]json.RawMessage{}, hooks: map[hook.Name][]config.Hook{}}
	if err := c.readManifest(name, entry); err != nil {
		return nil, err
	}
	if err := a.read(c); err != nil {
		return nil, err
	}
	for key := range c.manifest {
		if !slices.Contains(strings.Fields("$schema author homepage repository license keywords displayName category tags source strict"), key) {
			c.note("%s: Blitz has nothing like %.70q", a.Manifest, key)
		}
	}
	// Only what the other agent would load is loaded.
	c.Components = slices.DeleteFunc(append([]string{"skills", "commands", "agents", "styles"}, c.Components...), func(folder string) bool {
		return !c.exists(folder) || folder == "styles" && a.isGemini()
	})
	if len(c.hooks) > 0 {
		c.Components, err = append(c.Components, "hooks"), c.writeTOML("hooks.toml", c.hooks)
	}
	if len(c.servers) > 0 {
		c.Components, err = append(c.Components, "mcp"), errors.Join(err, c.writeTOML("mcp.toml", map[string][]config.MCPServer{"servers": c.servers}))
	}
	if len(c.languages) > 0 {
		c.Components = append(c.Components, "lsp")
		err = errors.Join(err, c.writeTOML("lsp.toml", c.languages))
	}
	slices.Sort(c.notes)
	if len(c.Components) == 0 && entry == nil && !c.exists(a.Manifest) {
		return nil, fmt.Errorf("it holds nothing of a plugin for %s that Blitz can use%s", a.Title, strings.Join(append([]string{""}, c.notes...), "; "))
	}
	return slices.Compact(c.notes), errors.Join(err, c.writeTOML("plugin.toml", c.heading))
}

func (c *conversion) readManifest(name string, entry Entry) error {
	switch a := c.agent; {
	case c.exists(a.Manifest) || entry != nil:
	case c.exists(".claude-plugin/marketplace.json"):
		return errors.New("it is a marketplace of Claude Code; add it with `blitz plugin marketplace add`, or give the folder of one of its plugins")
	case a.isGemini() || c.exists(gemini().Manifest): // Claude Code needs none.
		return fmt.Errorf("it has no %s, so it is not for %s", a.Manifest, a.Title)
	}
	err := c.visitFile(c.agent.Manifest, func(file string, text []byte) error { return decode(file, text, &c.manifest) })
	if c.manifest == nil {
		c.manifest = map[string]json.RawMessage{}
	}
	for key, value := range entry {
		if c.manifest[key] == nil {
			c.manifest[key] = value
		} else if slices.Contains([]string{"commands", "agents", "skills", "outputStyles", "hooks", "mcpServers", "lspServers"}, key) {
			own := c.items(key)
			c.manifest[key] = value
			c.manifest[key], _ = json.Marshal(append(own, c.items(key)...)) // Each is JSON already.
		}
	}
	err = cmp.Or(err, c.take("name", &c.Name), c.take("version", &c.Version), c.take("description", &c.Description))
	words := strings.FieldsFunc(strings.ToLower(cmp.Or(c.Name, name)), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' })
	c.Name = cmp.Or(strings.ToLower(entry.Text("name")), strings.Join(words, "-"))
	c.Version = cmp.Or(c.Version, "0.0.0")
	c.HookFormat = c.agent.Name
	return err
}

func decode(file string, text []byte, into any) error {
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s is not JSON of the right form: %w", file, err)
	}
	return nil
}

// take decodes a key of the manifest, if it is there.
func (c *conversion) take(key string, into any) error {
	text, has := c.manifest[key]
	delete(c.manifest, key)
	if !has {
		return nil
	}
	return decode(c.agent.Manifest+": "+key, text, into)
}

func (c *conversion) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

func sortedKeys[T any](table map[string]T) []string { return slices.Sorted(maps.Keys(table)) }

func (c *conversion) abs(name string) string { return filepath.Join(c.dir, name) }

func (c *conversion) exists(name string) bool {
	_, err := os.Stat(c.abs(name))
	return err == nil
}

// visitFile gives visit a file's text, if there is such a file.
func (c *conversion) visitFile(name string, visit func(name string, text []byte) error) error {
	if !c.exists(name) {
		return nil
	}
	text, err := new(markdown.Reader).Read(&markdown.Source{Origin: markdown.Plugin, FS: markdown.Disk(c.dir)}, name)
	if err != nil {
		return err
	}
	return visit(name, []byte(text))
}

func (c *conversion) write(name string, data []byte) error {
	return cmp.Or(os.MkdirAll(filepath.Dir(c.abs(name)), 0o700), os.WriteFile(c.abs(name), data, 0o600))
}

func (c *conversion) writeTOML(name string, value any) error {
	text, err := toml.Marshal(value)
	if err != nil {
		return err
	}
	return c.write(name, text)
}

// edit changes the Markdown in a folder.
func (c *conversion) edit(folder string, change func(string) string) error {
	names, err := c.files(folder)
	for _, name := range names {
		if err == nil && path.Ext(name) == ".md" {
			var text []byte
			if text, err = os.ReadFile(c.abs(name)); err == nil {
				err = c.write(name, []byte(change(string(text))))
			}
		}
	}
	return err
}

func (c *conversion) addServers(file string, text []byte) error {
	servers, err := mcp.ParseJSON(file, []byte(c.variables(string(text))))
	for _, server := range servers {
		if server.Disabled || server.Type == "sdk" {
			c.note("%s: the server %s is left out, being disabled or of the type sdk", file, server.Name)
			continue
		}
		if server.Env == nil {
			server.Env = map[string]string{}
		}
		// Neither agent stops for a server that does not start.
		server.Optional = true
		c.servers = append(c.servers, server.MCPServer)
	}
	return err
}
