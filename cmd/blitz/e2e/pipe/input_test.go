//go:build unix

package pipe_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestLinesAsPeopleSaveThem(t *testing.T) {
	p := project(t, bt.Say("1").After("one"), bt.Say("2").After("two"), bt.Say("3").After("three"))
	out := p.Pipe("\ufeff"+`{"type":"user","text":"one","future":{"a":[1]}}`+"\r\n\r\n  \n"+
		`{"type":"user","message":{"role":"user","content":"two"}}`+"\n"+
		`{"type":"user","message":{"role":"user","content":[{"type":"text","text":"three"}]}}`,
		"exec", "--input-format", "stream-json")
	out.WantCode(0).Want(streamio.Success, streamio.Success, streamio.Success)
}

func TestABadLineIsReportedAndTheRunGoesOn(t *testing.T) {
	p := project(t, bt.Say("Hello."))
	bad := []struct{ line, code string }{
		{"hello", "bad_line"},
		{`{"type":"user","text":"cut`, "bad_line"},
		{`["user"]`, "bad_line"},
		{`{"type":"user"}`, "bad_line"},
		{`{"type":"user","text":7}`, "bad_line"},
		{`{"type":"user","text":"a"}{"type":"user","text":"b"}`, "bad_line"},
		{`{"type":"user","text":"a","limits":{"timeout":"soon"}}`, "bad_line"},
		{`{"type":"approval","id":"approval-1","decision":"maybe"}`, "bad_line"},
		{`{"type":"user","text":"a","x":` + strings.Repeat("[", 1<<20), "bad_line"},
		{`{"type":"greeting"}`, "unknown_type"},
		{`{"type":"approval","id":"7","decision":"once"}`, "unknown_request"},
		{`{"type":"user","text":"` + strings.Repeat("x", streamio.MaxLine) + `"}`, "line_too_long"},
	}
	var input strings.Builder
	for _, c := range bad {
		input.WriteString(c.line + "\n")
	}
	out := p.Pipe(input.String()+bt.Encode(t, user("Say hello.")), "exec", "--input-format", "stream-json")
	const refused = streamio.UsageError // Each user line that could be held has its result.
	out.WantCode(2).Want(refused, refused, refused, refused, refused, refused, streamio.Success)

	reported := bt.All[*streamio.Error](out)
	bt.Equal(t, "errors", len(reported), len(bad))
	for i, e := range reported {
		bt.Equal(t, e.Message, []any{e.Line, e.Code}, []any{i + 1, bad[i].code})
	}
}

func TestAHugeLineArrivesInPieces(t *testing.T) {
	p := project(t, bt.Say("Read.").After("the véry end"))
	line := bt.Encode(t, user("the start\n"+strings.Repeat("é😀 filler\n", 800_000)+"the véry end"))
	live := p.Drive()
	for random := rand.New(rand.NewPCG(1, 2)); line != ""; {
		size := min(len(line), 1+random.IntN(1<<random.IntN(18)))
		live.Write(line[:size])
		line = line[size:]
	}
	live.Finish().Want(streamio.Success)
}

func TestNoInputIsNoTurn(t *testing.T) {
	bt.Equal(t, "lines", kinds(drive(t, project(t, bt.Say("Unused.")), nil).WantCode(0)), "session/0")
}

func TestAnImageIsAPathOrBytes(t *testing.T) {
	const gif = "GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"
	p := project(t, bt.Say("A dot."), bt.Say("A dot."))
	p.Write("dot.gif", gif)
	out := drive(t, p, []streamio.Input{
		&streamio.User{Text: "What is it?", Images: []streamio.Image{{Path: "dot.gif"}}},
		&streamio.User{Text: "And this?", Images: []streamio.Image{{MediaType: "image/gif", Data: []byte(gif)}}},
		&streamio.User{Text: "And this?", Images: []streamio.Image{{Path: "gone.png"}}},
	})
	missing := out.Want(streamio.Success, streamio.Success, streamio.UsageError)
	bt.Contains(t, missing.Error, "gone.png")
	bt.Equal(t, "model calls", missing.Usage.ModelCalls, 0)
}
