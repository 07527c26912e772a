package prompts

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/streamio"
)

func parseCommand(file *markdown.File) (*Prompt, error) {
	p := &Prompt{Name: file.Name, Label: file.Label, File: file, body: file.Body}
	if err := file.DecodeRestricted(p); err != nil {
		return nil, err
	}
	if err := p.readDialect(); err != nil {
		return nil, err
	}
	// To Claude Code, `mode: true` only moves a skill in its list.
	if p.Mode == "true" || p.Mode == "false" {
		p.Mode = ""
	}
	if p.Mode != "" {
		mode, err := permission.ParseMode(p.Mode)
		if err != nil {
			return nil, file.Errorf("mode", "%w", err)
		}
		p.Mode = string(mode)
	}
	if strings.EqualFold(p.Model, "inherit") {
		p.Model = ""
	}
	return p, p.finish()
}

// readDialect takes the keys whose meaning depends on whom the file was written for.
func (p *Prompt) readDialect() error {
	switch {
	case p.File.Claude:
		p.claude.Name = p.File.Value("name")
		p.claude.Context = p.File.Value("context")
		p.Description = strings.TrimSpace(p.Description + " " + p.File.Value("when_to_use"))
		var front struct {
			Names []string `yaml:"arguments"`
		}
		// Some authors describe their arguments here, in a form that names no position.
		if p.File.Decode(&front) == nil {
			p.claude.Arguments = strings.Fields(strings.Join(front.Names, " "))
		}
	case p.File.Has("allowed-tools") && p.File.Has("tools"):
		return p.File.Errorf("tools", "allowed-tools and tools mean the same; keep one")
	case p.File.Has("allowed-tools"):
		p.Tools = p.Approved
		p.Approved = nil
	}
	return nil
}

// parseGemini reads a command of Gemini CLI.
func parseGemini(file *markdown.File) (*Prompt, error) {
	var command struct{ Prompt, Description string }
	if err := toml.Unmarshal([]byte(file.Text), &command); err != nil {
		located := &markdown.Error{File: file.Label, Err: err}
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			located.Line, _ = syntax.Position()
		}
		return nil, located
	}
	var keys map[string]any
	_ = toml.Unmarshal([]byte(file.Text), &keys) // It has been read once already.
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if streamio.LooksLikeRestriction(key) {
			return nil, fmt.Errorf("%s cannot be applied in a TOML command; write the command in Markdown, with frontmatter", key)
		}
	}
	body := strings.ReplaceAll(strings.TrimSpace(command.Prompt), "{{args}}", "$ARGUMENTS")
	p := &Prompt{Name: file.Name, Description: command.Description, Label: file.Label, File: file, body: body}
	return p, p.finish()
}

func (p *Prompt) finish() error {
	if p.body == "" {
		return errors.New("it has no prompt; write one below the frontmatter")
	}
	if !ext.IsPromptName(p.Name) {
		return fmt.Errorf("/%s cannot be typed; name it with letters, digits, - and _", p.Name)
	}
	first, _, _ := strings.Cut(p.body, "\n")
	words := strings.Fields(cmp.Or(p.Description, fmt.Sprintf("%.100s", strings.TrimLeft(first, "# "))))
	p.Description = fmt.Sprintf("%.1024s", strings.Join(words, " "))
	return nil
}
