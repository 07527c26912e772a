package toolbox_test

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

const salesNotebook = `{
 "cells": [
  {
   "cell_type": "markdown",
   "id": "a",
   "metadata": {},
   "source": "# Caf\u00e9"
  },
  {
   "cell_type": "code",
   "execution_count": 7,
   "id": "b",
   "metadata": {"tags": ["kept"]},
   "outputs": [
    {"output_type": "stream", "name": "stdout", "text": ["one\n", "two\n"]},
    {"output_type": "error", "ename": "E", "evalue": "v", "traceback": ["\u001b[0;31mKeyError\u001b[0m: x"]},
    {"output_type": "display_data", "metadata": {}, "data": {"image/png": "PICTURE\n", "text/plain": "<Figure>"}}
   ],
   "source": [
    "total = 1\n",
    "plot(total)"
   ]
  }
 ],
 "metadata": {"kernelspec": {"language": "python"}, "scale": 1.50},
 "nbformat": 4,
 "nbformat_minor": 5
}
`

func notebookProject(t *testing.T) *blitztest.Project {
	var picture bytes.Buffer
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4)))
	return blitztest.New(t, blitztest.Files{"sales.ipynb": strings.Replace(salesNotebook, "PICTURE", base64.StdEncoding.EncodeToString(picture.Bytes()), 1)})
}

func editCell(path, action string, cell int, kind, source string) blitztest.Reply {
	a := args{"path": path, "action": action, "cell": cell, "source": source}
	if kind != "" {
		a["cell_type"] = kind
	}
	return blitztest.Call("notebook_edit", a)
}

func readFile(path string) blitztest.Reply { return blitztest.Call("read_file", args{"path": path}) }

func acceptEdits() []string { return []string{"--permission-mode", "accept-edits"} }

func TestANotebookIsReadByCells(t *testing.T) {
	p := notebookProject(t)
	p.Write("conflict.ipynb", "<<<<<<< HEAD\n{}\n")
	got := play(t, p, nil, readFile("sales.ipynb"), readFile("conflict.ipynb"), readFile("missing.ipynb"))
	blitztest.Contains(t, got[0], "(python)", "2\t[Cell 1: markdown]\n3\t# Café\n4\t[Cell 2: code]\n5\ttotal = 1\n6\tplot(total)\n7\t[Output]\n8\tone\n9\ttwo\n10\tKeyError: x\n11\t[An image]\n")
	blitztest.Contains(t, got[1], "1\t<<<<<<< HEAD")
	blitztest.Contains(t, got[2], "no such file")
}

func TestNotebookEditIsOfferedOnceANotebookIsNamed(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, api modeltest.API) {
		reading := modeltest.Use("read_file", args{"path": "sales.ipynb"})
		reading.Reasoning = "Look first."
		server := modeltest.New(t, api, reading, modeltest.Use("notebook_edit", args{"path": "sales.ipynb", "action": "delete", "cell": 1}), modeltest.Say("Done."),
			modeltest.Say("Still done."), modeltest.Say("Fine."))
		p := notebookProject(t)
		p.Env = append(p.Env, server.Env()...)
		p.Setenv("BLITZ_MODEL", server.Model())
		p.Exec("--permission-mode", "accept-edits", "Tidy up.").Want(streamio.Success)
		p.Exec("--permission-mode", "accept-edits", "--continue", "And now?").Want(streamio.Success)
		p.Exec("Is sales.ipynb fine?").Want(streamio.Success)
		requests := server.Requests()
		for i, request := range requests {
			if request.Offers("notebook_edit") != (i > 0) {
				t.Errorf("request %d offers it: %v", i, i == 0)
			}
		}
		if !requests[2].Extends(requests[1]) || !requests[3].Extends(requests[2]) {
			t.Error("the tools have changed more than once")
		}
		blitztest.Contains(t, string(requests[1].Body), "iVBORw0KGgo")
		blitztest.Lacks(t, p.Read("sales.ipynb"), "markdown")
	})
}

func TestANotebookEditIsPreviewedAndChangesOneCell(t *testing.T) {
	p := notebookProject(t)
	before := p.Read("sales.ipynb")
	p.Script(editCell("sales.ipynb", "replace", 2, "", "total = \"<é>\"\r\nplot(total)"), blitztest.Say("Done."))
	live := p.Drive()
	live.Send(&streamio.User{Text: "Fix it."})
	request := blitztest.Next[*streamio.ApprovalRequest](live)
	blitztest.Contains(t, request.Diff, `-    "total = 1\n",`, `+    "total = \"<é>\"\n",`)
	live.Send(&streamio.Approval{ID: request.ID, Decision: streamio.Once})
	if changed := live.Finish().Want(streamio.Success).FilesChanged; len(changed) != 1 {
		t.Errorf("the changed files are %v", changed)
	}
	outputs := before[strings.Index(before, `"outputs"`):strings.Index(before, `   "source": [`)]
	want := strings.NewReplacer(`count": 7`, `count": null`, outputs, "\"outputs\": [],\n", "total = 1", `total = \"<é>\"`).Replace(before)
	if got := p.Read("sales.ipynb"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestABadNotebookEditChangesNothing(t *testing.T) {
	const token = "dummy-token-0123456789abcdef"
	p := notebookProject(t)
	p.Setenv("SERVICE_TOKEN", token)
	p.Write("sales.ipynb", strings.Replace(p.Read("sales.ipynb"), "total = 1", token, 1))
	p.Write("closed.ipynb", salesNotebook)
	before := p.Read("sales.ipynb")
	_, masked, _ := strings.Cut(play(t, p, nil, readFile("sales.ipynb"))[0], "5\t")
	got := play(t, p, append(acceptEdits(), "--deny", "read(closed.ipynb)"),
		editCell("sales.ipynb", "replace", 3, "", "x"), editCell("sales.ipynb", "insert", 0, "", "x"), editCell("new.ipynb", "delete", 1, "", ""),
		blitztest.Call("notebook_edit", args{"path": "sales.ipynb", "action": "replace", "cell": 1}), editCell("closed.ipynb", "delete", 1, "", ""),
		blitztest.Call("edit_file", args{"path": "sales.ipynb", "old_string": "plot(total)", "new_string": `plot("total")`}), editCell("sales.ipynb", "replace", 2, "", masked))
	for i, want := range []string{"has no cell 3", "cells count from 1", "does not exist", "whole source", "Denied", "notebook_edit", "mask of a secret"} {
		blitztest.Contains(t, got[i], want)
	}
	if p.Read("sales.ipynb") != before || p.Exists("new.ipynb") {
		t.Error("a file has changed")
	}
}
