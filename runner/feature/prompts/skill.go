package prompts

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/markdown"
)

const (
	maxSkillFiles = 1000
	maxSkillBytes = 16 << 20
)

func parseSkill(file *markdown.File) (*Prompt, error) {
	p, err := parseCommand(file)
	if err != nil {
		return nil, err
	}
	p.Skill = true
	if !p.hasScripts() {
		return p, nil
	}
	names, err := p.files()
	p.code = onlyCode(names)
	if err != nil {
		return nil, err
	}
	if file.Trusted && !slices.ContainsFunc(p.code, func(name string) bool { return !file.Source.Trusts(p.folder() + "/" + name) }) {
		p.digest, err = p.read(p.code, func(string, []byte) error { return nil })
	}
	return p, err
}

// interpreter runs a script that has no #! line.
func interpreter(name string) string {
	switch path.Ext(name) {
	case ".sh", ".bash":
		return "bash"
	case ".py":
		return "python3"
	case ".js", ".mjs", ".cjs", ".ts":
		return "node"
	case ".rb":
		return "ruby"
	case ".pl":
		return "perl"
	}
	return ""
}

func isCode(name string) bool { return strings.HasPrefix(name, "scripts/") || interpreter(name) != "" }

func onlyCode(names []string) (code []string) {
	for _, name := range names {
		if isCode(name) {
			code = append(code, name)
		}
	}
	return code
}

func (p *Prompt) folder() string { return path.Dir(p.File.Path) }

func (p *Prompt) hasScripts() bool { return p.File.Source.IsFolder(p.folder() + "/scripts") }

func (p *Prompt) files() ([]string, error) { return p.File.Source.Files(p.folder(), maxSkillFiles) }

// runs reports whether the skill has scripts that the user has vouched for.
func (p *Prompt) runs() bool { return p.code != nil && p.digest != "" }

// read gives each of the files to visit, and returns a digest of the code among them.
func (p *Prompt) read(names []string, visit func(name string, data []byte) error) (string, error) {
	hash := sha256.New()
	total := 0
	for _, name := range names {
		data, err := p.File.Source.Bytes(p.folder()+"/"+name, maxSkillBytes)
		total += len(data)
		if total > maxSkillBytes {
			err = fmt.Errorf("the skill %s holds more than %d MiB", p.Name, maxSkillBytes>>20)
		}
		if err == nil {
			err = visit(name, data)
		}
		if err != nil {
			return "", err
		}
		if isCode(name) {
			fmt.Fprintf(hash, "%q %x\n", name, sha256.Sum256(data))
		}
	}
	return string(hash.Sum(nil)), nil
}

// copyTo puts the skill in a new folder below temp, where tools and commands
// can read it, and returns that folder and the digest of the code in it.
func (p *Prompt) copyTo(temp string, names []string) (dir, digest string, err error) {
	dir = "skill-" + rand.Text()[:8]
	digest, err = p.read(names, func(name string, data []byte) error { return markdown.WriteCopy(temp, path.Join(dir, name), data) })
	return filepath.Join(temp, dir), digest, err
}

// listedSkills returns those that can be reached by a name.
func (l *Library) listedSkills() []Listed {
	all := l.skills.All()
	won := map[string]*Prompt{}
	for _, p := range l.skills.Winners() {
		won[p.Name] = p
	}
	listed := list(all, func(name string) *Prompt {
		if !strings.Contains(name, ":") {
			return won[name]
		}
		found, _, _ := l.skills.Find(name)
		return found
	})
	return slices.DeleteFunc(listed, func(skill Listed) bool { return l.only != nil && !slices.ContainsFunc(l.only, skill.answersTo) })
}

// answersTo takes a name with or without that of the skill's plugin.
func (skill Listed) answersTo(name string) bool {
	bare := strings.TrimPrefix(name, skill.File.Source.Name+":")
	return strings.EqualFold(bare, skill.Prompt.Name) || strings.EqualFold(name, skill.Name) || skill.isAlsoNamed(name)
}

// offered lists the skills that the agent may activate.
func (l *Library) offered() []Listed {
	return slices.DeleteFunc(l.listedSkills(), func(skill Listed) bool { return skill.ForPeople })
}

// Catalogue tells the agent of the skills, in one line each, or is "".
func (l *Library) Catalogue() string {
	var text strings.Builder
	for _, p := range l.offered() {
		fmt.Fprintf(&text, "\n- %s: %s", p.Name, p.Description)
	}
	if text.Len() == 0 {
		return ""
	}
	return "When a task fits one of these skills, call activate_skill first:" + text.String()
}
