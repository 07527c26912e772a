package models_test

import (
	"bytes"
	"image"
	"image/color"
	"image/gif"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func blank(width, height int) *image.Paletted {
	return image.NewPaletted(image.Rect(0, 0, width, height), color.Palette{color.Black, color.White})
}

func tinyPNG() string {
	var picture bytes.Buffer
	png.Encode(&picture, blank(2, 2))
	return picture.String()
}

// sightless refuses every request that has an image, and answers the others in order.
func sightless(t *testing.T, api fake.API, replies ...fake.Reply) *fake.Server {
	left := make(chan fake.Reply, len(replies))
	for _, reply := range replies {
		left <- reply
	}
	close(left)
	return fake.Serve(t, api, func(req *fake.Request) fake.Reply {
		if req.Texts(fake.KindImage) != nil {
			return fake.Reply{Status: 400, Error: "Could not process image"}
		}
		return <-left
	})
}

func TestAnImageThatTheProviderRefusesIsDroppedAndTheModelIsTold(t *testing.T) {
	fake.Each(t, func(t *testing.T, api fake.API) {
		server := sightless(t, api, fake.Reply{Reasoning: "Look.", Calls: []fake.Call{read("shot.png"), read("a.txt")}}, fake.Say("An apple."), fake.Say("Still."))
		p := project(t, server)
		p.Write("shot.png", tinyPNG())
		out := p.Exec("Which fruit?")
		first := out.Want(streamio.Success)
		blitztest.Contains(t, strings.Join(notices(out, "retry"), ""), "without the conversation's images", "Could not process image")
		blitztest.Contains(t, server.Requests()[2].Newest(), "was dropped", "apple")
		p.Exec("--resume", first.SessionID, "And now?").Want(streamio.Success)
		blitztest.Equal(t, "requests", len(server.Requests()), 4)
	})
}

func TestARefusedImageOfAPromptFailsOnlyThatTurn(t *testing.T) {
	p := project(t, sightless(t, fake.Anthropic, fake.Say("Hello.")))
	p.Write("shot.png", tinyPNG())
	failed := p.Exec("--image", "shot.png", "What colour?").Want(streamio.Failed)
	blitztest.Contains(t, failed.Error, "Could not process image", "a model that takes them")
	blitztest.Equal(t, "answer", p.Exec("--resume", failed.SessionID, "Just say hello.").Want(streamio.Success).Result, "Hello.")
}

func TestImagesAreSentOnlyInAFormThatEveryProviderTakes(t *testing.T) {
	var animation bytes.Buffer
	gif.EncodeAll(&animation, &gif.GIF{Image: []*image.Paletted{blank(3, 2), blank(3, 2)}, Delay: []int{1, 1}})
	server := fake.New(t, fake.Gemini, fake.Reply{Calls: []fake.Call{read("spin.gif"), read("vast.gif")}}, fake.Say("Black."))
	p := project(t, server)
	p.Write("spin.gif", animation.String())
	p.Write("vast.gif", "GIF89a\x40\x1f\x01\x0f\x00\x00\x00") // only a header
	p.Exec("What colour?").Want(streamio.Success)
	sent := server.Requests()[1]
	size, err := png.DecodeConfig(strings.NewReader(strings.Join(sent.Texts(fake.KindImage), "")))
	blitztest.Equal(t, "the GIF as a PNG", []any{size.Width, size.Height, err}, []any{3, 2, nil})
	blitztest.Contains(t, sent.Newest(), "8000 by 3841 pixels; scale it down")
}

func TestReasoningThatTheProviderNoLongerAcceptsIsDropped(t *testing.T) {
	stale := fake.Reply{Status: 400, Error: "Invalid `signature` in `thinking` block"}
	for _, api := range []fake.API{fake.Anthropic, fake.Responses, fake.Gemini} {
		server := fake.New(t, api, fake.Reply{Reasoning: "Look.", Calls: []fake.Call{read("a.txt")}}, stale, fake.Say("An apple."),
			fake.Reply{Reasoning: "Again.", Calls: []fake.Call{read("b.txt")}}, stale, stale)
		p := project(t, server)
		blitztest.Equal(t, "answer", p.Exec("Which fruit?").Want(streamio.Success).Result, "An apple.")
		signed := func(item fake.Item) bool { return item.Signature != "" && !strings.HasPrefix(item.Signature, "skip_") }
		requests := server.Requests()
		blitztest.Equal(t, "signed, then not", [2]bool{slices.ContainsFunc(requests[1].Items, signed), slices.ContainsFunc(requests[2].Items, signed)}, [2]bool{true, false})
		blitztest.Contains(t, p.Exec("And with nothing left to drop?").Want(streamio.Failed).Error, "Invalid `signature`")
	}
}

func TestARefusalSentAsAnErrorIsNotTriedAgain(t *testing.T) {
	const failed = `data: {"type":"response.failed","response":{"error":{"code":"bio_policy","message":"It was flagged"},"usage":{"input_tokens":900}}}` + "\n\n"
	result := project(t, fake.New(t, fake.Responses, fake.Reply{Raw: failed})).Exec("Hello there.").Want(streamio.Failed)
	blitztest.Contains(t, result.Error, "filters refused", "It was flagged")
	blitztest.Equal(t, "usage", result.Usage.Tokens, streamio.Tokens{Input: 900})
}
