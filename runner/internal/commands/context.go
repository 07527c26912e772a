package commands

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/blitz-runner/blitz/runner/internal/briefing"
	"github.com/blitz-runner/blitz/runner/internal/meter"
	"github.com/blitz-runner/blitz/runner/model"
)

// contextUse holds estimates, in tokens. The last two are 0 when unknown.
type contextUse struct {
	System int64 `json:"system"`
	// Guidance is the instruction files, rules, notes, style and list of skills.
	Guidance    int64 `json:"guidance"`
	Tools       int64 `json:"tools"`
	Messages    int64 `json:"messages"`
	ToolResults int64 `json:"tool_results"`
	Images      int64 `json:"images"`
	Total       int64 `json:"total"`
	Window      int64 `json:"window"`
	CompactAt   int64 `json:"compact_at"`
}

func (c core) context(context.Context, string) (string, any, error) {
	whole, scale := c.Request()
	use := measure(c.Models.Current().Meter, whole, cmp.Or(scale, 1))
	use.CompactAt = int64(float64(use.Window) * c.Workspace.Settings.Compaction.Threshold)

	text := fmt.Sprintf("System       %8d\nInstructions %8d\nTools        %8d\nMessages     %8d\nTool results %8d\nImages       %8d\nTotal        %8d tokens, estimated",
		use.System, use.Guidance, use.Tools, use.Messages, use.ToolResults, use.Images, use.Total)
	if scale > 0 {
		text += " from the provider's last count"
	}
	if use.Window > 0 {
		text += fmt.Sprintf("\nThat is %d%% of the window of %d; compaction starts at %d.", 100*use.Total/use.Window, use.Window, use.CompactAt)
	}
	return text, use, nil
}

// measure sorts a request's tokens. scale is the provider's for each that the meter estimates.
func measure(m *meter.Meter, whole model.Request, scale float64) contextUse {
	var results, images, updates []model.Block
	for _, message := range whole.Messages {
		for _, block := range message.Blocks {
			switch {
			case block.Result != nil:
				results = append(results, block)
			case briefing.IsUpdate(message):
				updates = append(updates, block)
			case block.Image != nil:
				images = append(images, block)
			}
		}
	}
	scaled := func(tokens int64) int64 { return int64(math.Round(float64(tokens) * scale)) }
	empty, window := m.Size(nil, &model.Request{})
	size := func(part model.Request) int64 {
		tokens, _ := m.Size(nil, &part)
		return scaled(tokens - empty)
	}
	sizeOfBlocks := func(blocks []model.Block) int64 {
		if len(blocks) == 0 {
			return 0
		}
		return size(model.Request{Messages: []*model.Message{{Blocks: blocks}}})
	}
	system, guidance := briefing.Cut(whole.System)
	use := contextUse{
		System:      size(model.Request{System: system}),
		Guidance:    size(model.Request{System: guidance}) + sizeOfBlocks(updates),
		Tools:       size(model.Request{Tools: whole.Tools}),
		ToolResults: sizeOfBlocks(results),
		Images:      sizeOfBlocks(images),
		Window:      window,
	}
	use.Total = use.System + use.Guidance + use.Tools + use.ToolResults + use.Images
	// The messages are the rest, so what frames each of them is counted too.
	if len(whole.Messages) > 0 {
		use.Messages = max(size(whole)+scaled(empty)-use.Total, 0)
		use.Total += use.Messages
	}
	return use
}
