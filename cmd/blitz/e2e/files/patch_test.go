//go:build unix

package files

import (
	"fmt"
	"os"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func patch(body string) args { return args{"input": "*** Begin Patch\n" + body + "*** End Patch\n"} }

// serve is play with a fake API in place of the script.
func serve(t *testing.T, p *blitztest.Project, api modeltest.API, steps []step) []*modeltest.Request {
	t.Helper()
	var replies []modeltest.Reply
	for _, s := range steps {
		replies = append(replies, modeltest.Use(s.tool, s.args))
	}
	server := modeltest.New(t, api, append(replies, modeltest.Say("Done."))...)
	p.Env = append(p.Env, server.Env()...)
	out := p.Exec("--model", server.Model(), "--permission-mode", "accept-edits", "Go.")
	out.Want(streamio.Success)
	check(t, out, steps)
	return server.Requests()
}

func TestPatchChangesAllOfItsFilesOrNone(t *testing.T) {
	p := blitztest.New(t, files{"a": "one\r\ntwo\r\n", "run": "#!/bin/sh\nold\n", "gone": "x\n", ".env": canary})
	const good = "*** Update File: a\n one\n-two\n+2\n*** Update File: run\n*** Move to: bin/run\n-old\n+new\n*** Delete File: gone\n*** Add File: dir/new\n+x\n"
	serve(t, p, modeltest.Responses, []step{
		fails("apply_patch", patch(good+"*** Update File: a\n-three\n"), "no file was changed: a: hunk 1 was not found"),
		fails("apply_patch", patch(good+"*** Add File: a\n+x\n"), "a already exists"),
		fails("apply_patch", patch(good+"*** Add File: dir\n+x\n"), "dir: is a folder"),
		fails("apply_patch", patch(good+"*** Add File: ../out\n+x\n"), "--add-dir"),
		fails("apply_patch", patch(good+"*** Update File: .env\n*** Move to: open\n"), "--expose"),
		fails("apply_patch", patch(good+"*** Update File: a\n*** Move to: .git/config\n"), "git's own files"),
		gives("list_files", args{"recursive": true}, "a\ngone\nrun"),
		gives("apply_patch", patch(good), "Edited a.\nMoved run to bin/run.\nDeleted gone.\nCreated dir/new."),
		gives("glob", args{"pattern": "{gone,run,.blitz-*}"}, "No files match. Only **/ reaches into folders of any depth."),
	})
	wantFiles(t, p, files{"a": "one\r\n2\r\n", "bin/run": "#!/bin/sh\nnew\n", "dir/new": "x\n"})
	if info, _ := os.Stat(p.Path("bin/run")); info.Mode()&0o100 == 0 {
		t.Error("the moved file lost its run bit")
	}
}

func TestEveryProviderTakesTheToolsAndTheirImages(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, api modeltest.API) {
		p := blitztest.New(t, files{"dot.png": picture(1)})
		requests := serve(t, p, api, []step{gives("read_file", path("dot.png"), fmt.Sprintf("[dot.png: image/png, %d bytes]", len(picture(1))))})
		if images := requests[1].Texts(modeltest.KindImage); len(images) != 1 || images[0] != picture(1) {
			t.Errorf("the model was sent %q", images)
		}
		if (api == modeltest.Anthropic || api == modeltest.Gemini) && requests[0].Offers("apply_patch") {
			t.Error("apply_patch is offered to a model that was not trained on it")
		}
	})
}
