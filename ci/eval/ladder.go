package eval

import (
	"context"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner"
	"github.com/blitz-runner/blitz/streamio"
)

// LadderSeparator stands between the models in a ladder's name.
const LadderSeparator = "+"

// A ladder is a model, and those that take over from it.
type ladder struct {
	name   string
	models []string
}

// checkLadders finds a model that cannot be had before any test is run, and gives each its full name.
func checkLadders(ctx context.Context, run runner.Config, given [][]string) (ladders []ladder, err error) {
	if run.PriceAs != "" && len(given) > 1 {
		return nil, streamio.Fail(streamio.UsageError, "--price-as would give every model the same price; set their prices in the settings")
	}
	run.Ephemeral = true
	for _, models := range given {
		var l ladder
		for _, model := range models {
			run.Model = model
			session, err := runner.Open(ctx, run)
			if err != nil {
				return nil, err
			}
			l.models = append(l.models, session.Model())
			session.Close()
		}
		l.name = strings.Join(l.models, LadderSeparator)
		if slices.ContainsFunc(ladders, func(other ladder) bool { return other.name == l.name }) {
			return nil, streamio.Fail(streamio.UsageError, "--model names %s twice; give each model or ladder once", l.name)
		}
		ladders = append(ladders, l)
	}
	return ladders, nil
}
