package plugin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/feature/plugin/foreign"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
)

const claudeMarketplaceFile = ".claude-plugin/marketplace.json"

// parseClaudeMarketplace reads a marketplace of Claude Code. Such lists are long and
// have many authors, so an entry that Blitz cannot fetch fails only when it is installed.
func parseClaudeMarketplace(text []byte, from address) (*Marketplace, error) {
	var written struct {
		Name     string
		Metadata struct{ PluginRoot string }
		Plugins  []foreign.Entry
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &written); err != nil {
		return nil, fmt.Errorf("marketplace.json is not JSON of the right form: %w", err)
	}
	m := &Marketplace{Name: strings.ToLower(written.Name), Source: from.String(), Offers: []*Offer{}}
	if err := checkName(m.Name); err != nil {
		return nil, fmt.Errorf("marketplace.json: %w", err)
	}
	listed := map[string]bool{}
	for _, entry := range written.Plugins {
		name := strings.ToLower(entry.Text("name"))
		if err := checkName(name); err != nil {
			return nil, fmt.Errorf("marketplace.json: %w", err)
		}
		if listed[name] {
			return nil, fmt.Errorf("marketplace.json: %s is listed twice; keep one", name)
		}
		listed[name] = true
		offer := &Offer{Name: name, Marketplace: m.Name, Version: entry.Text("version"), Description: entry.Text("description"), entry: entry}
		offer.from, offer.unusable = from.resolveClaude(entry["source"], written.Metadata.PluginRoot)
		m.Offers = append(m.Offers, offer)
	}
	return m, nil
}

// resolveClaude reads an entry's source: a path from the top of the marketplace at a, or a repository.
func (a address) resolveClaude(written []byte, pluginRoot string) (address, error) {
	var folder string
	if json.Unmarshal(written, &folder) == nil {
		if !strings.HasPrefix(folder, ".") {
			folder = path.Join(pluginRoot, folder)
		}
		return a.resolveFolder(folder)
	}
	var source struct{ Source, Repo, URL, Path, Ref, SHA string }
	if json.Unmarshal(written, &source) != nil {
		return a, errors.New("the marketplace gives it no source")
	}
	if source.Source != "github" && source.Source != "url" && source.Source != "git-subdir" {
		return a, fmt.Errorf("Blitz does not fetch a source of the kind %.40q; get the plugin yourself, and install its folder", source.Source)
	}
	repository := cmp.Or(source.URL, source.Repo)
	if isRepositoryName(repository) {
		repository = onGitHub(repository)
	}
	if !isURL(repository) {
		return a, fmt.Errorf("%.100q is not the URL of a repository", repository)
	}
	return a.resolve(repository + "#" + cmp.Or(source.SHA, source.Ref) + ":" + source.Path)
}

func (a address) resolveFolder(folder string) (address, error) {
	switch {
	case !filepath.IsLocal(folder):
		return a, fmt.Errorf("the folder %.100q is outside the marketplace", folder)
	case !a.hasSuffix(".json"):
	case a.url != nil:
		return a, errors.New("its source is a path, which a lone marketplace.json cannot supply; add the marketplace by its repository")
	default:
		a.path = strings.TrimSuffix(filepath.Dir(a.path), ".claude-plugin")
	}
	return a.resolve(folder)
}

// isRepositoryName reports whether a text has the form OWNER/REPOSITORY.
func isRepositoryName(text string) bool {
	owner, name, _ := strings.Cut(text, "/")
	extension := strings.ToLower(path.Ext(name))
	return owner != "" && name != "" && spelling.IsPlain(owner, "-") && spelling.IsPlain(name, "-_.") && extension != ".toml" && extension != ".json"
}

func onGitHub(repository string) string {
	return "https://github.com/" + strings.TrimSuffix(repository, ".git") + ".git"
}
