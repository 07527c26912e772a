// Package notebook lets agents edit Jupyter notebooks, cell by cell.
package notebook

import (
	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/tools"
	"github.com/blitz-runner/blitz/runner/internal/tools/file"
	"github.com/blitz-runner/blitz/runner/tool"
)

// Feature adds notebook_edit, which is offered once a message names a notebook.
// Finding out from the workspace would cost every run a search.
func Feature() ext.Feature {
	return ext.Fixed([]string{"notebook_edit"}, ext.Parts{Tools: func(agent ext.Agent) []tool.Tool {
		edit := file.NotebookEdit(tools.FileOptions(agent))
		edit.ListWhen = file.NamesNotebook
		return agent.Workspace().Secrets.FileTools([]tool.Tool{edit})
	}})
}
