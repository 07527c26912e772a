// Package notebook lets agents edit Jupyter notebooks, cell by cell.
package notebook

import (
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/tools"
	"github.com/blitz-runner/blitz/runner/internal/tools/file"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
)

// Feature adds notebook_edit, which is offered once a message names a notebook.
// Finding out from the workspace would cost every run a search.
func Feature() ext.Feature {
	open := func(_ *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		return ext.Parts{Tools: func(agent ext.Agent) []tool.Tool {
			edit := file.NotebookEdit(tools.FileOptions(agent))
			if tools.CanChangeFiles(s, agent, edit.Name) {
				edit.ListWhen = file.NamesNotebook
			}
			return agent.Workspace().Secrets.FileTools([]tool.Tool{edit})
		}}, nil
	}
	return ext.Feature{Tools: []string{"notebook_edit"}, Open: open}
}
