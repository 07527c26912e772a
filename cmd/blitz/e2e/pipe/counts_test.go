package pipe_test

import (
	"fmt"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestTooManyImagesOrToolsAreRefused(t *testing.T) {
	tools := &streamio.Tools{}
	for n := range 1001 {
		tools.Tools = append(tools.Tools, streamio.ToolSpec{Name: fmt.Sprint("tool", n)})
	}
	lines := bt.Encode(t, tools, &streamio.User{Text: "Look.", Images: make([]streamio.Image, 101)})
	out := project(t, bt.Say("Unused.")).Pipe(lines, "exec", "--input-format", "stream-json")
	bt.Contains(t, bt.One[*streamio.Error](out).Message, "there are 1001, and the limit is 1000")
	bt.Contains(t, bt.One[*streamio.Result](out).Error, "there are 101 images, and the limit is 100")
}
