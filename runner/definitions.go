package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/prompts"
	"github.com/blitz-runner/blitz/runner/workspace/markdown"
	"github.com/blitz-runner/blitz/streamio"
)

// Definitions returns the files that say what a prompt does: the workflow,
// command or skill that it starts with, and the agents that it or the run names.
// What is built in has no file. A prompt that is not literal must name one of
// them, or a server's prompt. It needs no model.
func Definitions(config Config, prompt *streamio.User) ([]*markdown.File, error) {
	s, err := prepare(context.Background(), config)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if err := s.loadFiles(); err != nil {
		return nil, err
	}
	var files []*markdown.File
	agents := []string{config.Agent}
	if flow, _, err := s.findWorkflow(prompt); err != nil {
		return nil, err
	} else if flow != nil {
		files, agents = append(files, flow.File), append(agents, flow.Overrides.Agent)
		for _, step := range flow.Steps {
			agents = append(agents, step.Overrides.Agent)
		}
	} else if command, _, err := s.invocation(prompt); err != nil {
		return nil, err
	} else if command != nil {
		files, agents = append(files, command.File), append(agents, command.Agent)
	} else if name, _, _ := prompts.Split(prompt.Text); !prompt.Literal && !strings.HasPrefix(name, "mcp__") {
		return nil, fmt.Errorf("there is no workflow, command or skill %q; write .agents/workflows/%[1]s.flow.yaml, or correct the name", name)
	}
	for i, name := range agents {
		// Only the run's own agent is the default one when it has no name.
		if agent, err := s.place.agents.Find(name); err == nil && (i == 0 || name != "") && !slices.Contains(files, agent.File) {
			files = append(files, agent.File)
		}
	}
	return slices.DeleteFunc(files, func(file *markdown.File) bool { return file == nil || file.Source.Origin == markdown.Bundled }), nil
}
