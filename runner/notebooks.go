package runner

import (
	"slices"

	"github.com/blitz-runner/blitz/runner/internal/gate"
	"github.com/blitz-runner/blitz/runner/internal/loop"
	"github.com/blitz-runner/blitz/runner/internal/tools/file"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// offerNotebooks tells an agent that has notebook_edit of it, if one of the
// messages names a notebook, and reports whether that changed its tools. Finding
// out from the workspace would cost every run a search.
func offerNotebooks(agent *loop.Agent, tools *gate.Toolbox, messages []*model.Message) bool {
	if !slices.ContainsFunc(messages, file.NamesNotebook) {
		return false
	}
	spec := file.NotebookEdit(file.Options{}).ToolSpec
	if !tools.Has(spec.Name) || slices.ContainsFunc(agent.Request.Tools, func(offered model.ToolSpec) bool { return offered.Name == spec.Name }) {
		return false
	}
	agent.Request.Tools = append(slices.Clip(agent.Request.Tools), spec)
	return true
}

// meetNotebooks is offerNotebooks for what has happened since the last step. A
// log that cannot be written fails the step anyway.
func (w *worker) meetNotebooks() {
	messages := w.Agent.Log.Messages()
	last := len(messages) - 1
	for last > 0 && messages[last].Role != model.Assistant {
		last--
	}
	switch {
	case !offerNotebooks(w.Agent, w.Gate.Tools, messages[max(last, 0):]):
	case w.depth == 0:
		_ = w.s.enterEpoch()
	default:
		_ = w.Agent.Log.Append(transcript.Entry{Epoch: &transcript.Epoch{}})
	}
}
