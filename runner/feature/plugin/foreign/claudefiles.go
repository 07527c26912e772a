package foreign

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-json"
)

func optionVariable(name string) string { return "CLAUDE_PLUGIN_OPTION_" + strings.ToUpper(name) }

// items returns a key of the manifest, which holds one value or a list of them.
func (c *conversion) items(key string) []json.RawMessage {
	var value json.RawMessage
	var list []json.RawMessage
	_ = c.take(key, &value)
	if json.Unmarshal(value, &list) != nil && len(value) > 0 { // Any value is raw JSON.
		return []json.RawMessage{value}
	}
	return list
}

// local reads a path that a key of the manifest names, if the item is one.
func (c *conversion) local(key string, item []byte) (name string, isPath bool, _ error) {
	if json.Unmarshal(item, &name) != nil {
		return "", false, nil
	}
	if name = path.Clean(strings.TrimPrefix(name, "${CLAUDE_PLUGIN_ROOT}/")); !filepath.IsLocal(name) || !c.exists(name) {
		return "", true, fmt.Errorf("%s: %s names %.100q, which is not in the plugin", c.agent.Manifest, key, name)
	}
	return name, true, nil
}

// each visits the JSON of the usual file, and all that a key names or holds.
func (c *conversion) each(key, usual string, visit func(name string, text []byte) error) error {
	seen := []string{usual}
	if err := c.visitFile(usual, visit); err != nil {
		return err
	}
	for _, item := range c.items(key) {
		name, isPath, err := c.local(key, item)
		switch {
		case !isPath:
			err = visit(c.agent.Manifest, item)
		case err != nil || slices.Contains(seen, name):
		case path.Ext(name) == ".mcpb" || path.Ext(name) == ".dxt":
			c.note("%s: a bundle of servers is not unpacked", name)
		default:
			seen = append(seen, name)
			err = c.visitFile(name, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// gather copies what is in the usual folder, and what a key names, to the folder
// where Blitz looks. The originals stay, since scripts may refer to them.
func (c *conversion) gather(key, usual, folder string) error {
	var names []string
	if c.exists(usual) {
		names = append(names, usual)
	}
	for _, item := range c.items(key) {
		name, isPath, err := c.local(key, item)
		if err != nil {
			return err
		} else if !isPath {
			c.note("%s: what is written out in the manifest is left out; only paths are followed", key)
		} else if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		target := folder
		switch isSkill := c.exists(path.Join(name, "SKILL.md")) && folder == "skills"; {
		case name == "." && isSkill:
			target = path.Join(folder, c.Name)
		case strings.HasPrefix(name+"/", folder+"/"):
			continue
		case isSkill || strings.EqualFold(path.Ext(name), ".md"):
			target = path.Join(folder, path.Base(name))
		}
		if err := c.copy(name, target); err != nil {
			return err
		}
	}
	return nil
}

// copy copies a file or a folder, which may hold the target.
func (c *conversion) copy(from, to string) error {
	names, err := c.files(from)
	for _, name := range names {
		target := path.Join(to, strings.TrimPrefix(name+"/", from+"/"))
		if c.exists(target) {
			c.note("%s: %s has the same name, and is used", name, target)
			continue
		}
		data, unread := os.ReadFile(c.abs(name))
		if err = errors.Join(unread, c.write(target, data)); err != nil {
			break
		}
	}
	return err
}

// files lists those in a folder, which may be absent.
func (c *conversion) files(folder string) (names []string, _ error) {
	if !c.exists(folder) {
		return nil, nil
	}
	err := fs.WalkDir(os.DirFS(c.dir), folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

// dropServerPrefix renames the tools of the plugin's servers, which Claude Code
// alone starts with the plugin's name.
func (c *conversion) dropServerPrefix() error {
	rename := strings.NewReplacer("mcp__plugin_"+c.Name+"_", "mcp__").Replace
	for _, hooks := range c.hooks {
		for i := range hooks {
			hooks[i].Match = rename(hooks[i].Match)
		}
	}
	return errors.Join(c.edit("commands", rename), c.edit("agents", rename), c.edit("skills", rename))
}
