package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/blitz-runner/blitz/limits"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

func (s *Session) sessionsCommand(context.Context, string) (text string, _ any, err error) {
	infos, err := transcript.NewStore(s.home).List()
	infos = slices.DeleteFunc(infos, func(info transcript.Info) bool { return info.Workspace != s.place.dir || info.Turns == 0 })
	for _, info := range infos {
		text += fmt.Sprintf("%s  %s\n", info.ID, cmp.Or(info.Name, info.Title))
	}
	return cmp.Or(text, "This workspace has no stored session."), append([]transcript.Info{}, infos...), err
}

// modelsCommand lists the models of the price table that the session could switch to.
func (s *Session) modelsCommand(context.Context, string) (text string, _ any, _ error) {
	type choice struct {
		Name  string `json:"name"`
		Price string `json:"price"`
	}
	choices := []choice{}
	for _, known := range limits.Known() {
		resolved, _, err := s.resolve(known.ID, "")
		spec, unpriced := s.place.settings.Pricing.Lookup(known.ID, "")
		if err != nil || unpriced != nil || spec.Price == nil {
			continue
		}
		c := choice{resolved.Name, fmt.Sprintf("$%.2f in, $%.2f out", 1e6*spec.Price.Input.USD(), 1e6*spec.Price.Output.USD())}
		choices, text = append(choices, c), text+fmt.Sprintf("%-36s %s a million tokens\n", c.Name, c.Price)
	}
	return cmp.Or(text, "No provider with known models has a key."), choices, nil
}
