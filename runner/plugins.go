package runner

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/plugin"
)

// plugins are a place's, with why any was left out.
type plugins struct {
	plugin.Set
	skipped []string
}

func (s *Session) openPlugins(p *place) (err error) {
	p.plugins.Set, p.plugins.skipped, err = plugin.NewStore(s.config.Env).Load(p.settings.Plugins, p.settings.VouchedPlugins(), s.givenPlugins)
	return err
}

func (s *Session) announcePlugins() {
	for _, text := range s.place.plugins.skipped {
		s.notice("plugin_ignored", text)
	}
}

// CheckPlugin loads the plugin in dir as a run would, and starts nothing of it.
// The error is what would stop every run, and ignored are the files that would
// be left out.
func CheckPlugin(ctx context.Context, environ []string, dir string) (ignored []string, err error) {
	workspace, err := os.MkdirTemp("", "blitz-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(workspace) }()
	s, err := prepare(ctx, Config{Dir: workspace, Env: environ, PluginDirs: []string{dir}, Project: os.DirFS(workspace)})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	p := s.place
	own := p.plugins.Set[len(p.plugins.Set)-1:].Sources(p.paths, p.temp)
	var failure error
	for _, k := range s.openKinds() {
		k.files.Refresh(own, false)
		for _, problem := range k.files.Problems() {
			text := strings.ReplaceAll(problem.Error(), own[0].Dir+string(os.PathSeparator), "")
			if ignored = append(ignored, text); k.vital {
				failure = errors.Join(failure, errors.New(text))
			}
		}
	}
	return ignored, failure
}
