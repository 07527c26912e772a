//go:build interop

package toolbox_test

import (
	"path/filepath"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// Both must be valid as they are, and Jupyter must save them byte for byte as Blitz did.
func TestInteropNbformatAcceptsEditedNotebooks(t *testing.T) {
	venv := cached(t, "nbformat-5.10.4")
	python := filepath.Join(venv, "bin", "python")
	run(t, nil, blitztest.Need(t, "python3", "install Python"), "-m", "venv", venv)
	run(t, nil, python, "-m", "pip", "install", "--quiet", "nbformat==5.10.4")
	p := blitztest.New(t, nil)
	run(t, nil, python, "-c", `
import sys, nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output, new_raw_cell
for minor in 4, 5:
    cells = [new_markdown_cell("# Title", attachments={"a.png": {"image/png": "AAAA"}}),
             new_code_cell("print(1)", execution_count=1, outputs=[new_output("stream", text="1\n")]), new_raw_cell("raw"), new_code_cell("gone")]
    for cell in cells if minor == 4 else []:
        del cell["id"]
    nbformat.write(nbformat.from_dict(dict(cells=cells, metadata={}, nbformat=4, nbformat_minor=minor)), f"{sys.argv[1]}/{minor}.ipynb")`, p.Dir)

	calls := []blitztest.Reply{editCell("new.ipynb", "insert", 1, "", "x = 1\n")}
	for _, name := range []string{"4.ipynb", "5.ipynb"} {
		calls = append(calls, editCell(name, "replace", 1, "code", "a = \"é<\\\"\n\tb\n"), editCell(name, "replace", 2, "markdown", ""),
			editCell(name, "delete", 4, "", ""), editCell(name, "insert", 1, "markdown", "first"), editCell(name, "insert", 5, "", "last"))
	}
	play(t, p, acceptEdits(), calls...)
	got := run(t, []string{"PYTHONUTF8=1"}, python, "-W", "error", "-c", `
import json, pathlib, sys, nbformat
for name in "4", "5", "new":
    text = pathlib.Path(sys.argv[1], name + ".ipynb").read_text()
    nbformat.validate(json.loads(text))
    notebook = nbformat.reads(text, 4)
    assert nbformat.writes(notebook) + "\n" == text, text
    print([(cell.cell_type, cell.source) for cell in notebook.cells])`, p.Dir)
	const edited = `[('markdown', 'first'), ('code', 'a = "é<\\"\n\tb\n'), ('markdown', ''), ('raw', 'raw'), ('code', 'last')]` + "\n"
	if want := edited + edited + `[('code', 'x = 1\n')]` + "\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
