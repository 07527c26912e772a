package transcript

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/streamio"
)

// Details is a session as `blitz sessions show` describes it.
type Details struct {
	Info
	Usage   streamio.TurnUsage `json:"usage"`
	Prompts []PromptInfo       `json:"prompts"`
	Tasks   []streamio.Task    `json:"tasks,omitempty"`
	Waiting []WaitingRequest   `json:"waiting,omitempty"`
}

// PromptInfo is one turn of the conversation. Number counts from 1.
type PromptInfo struct {
	Number int             `json:"number"`
	Time   time.Time       `json:"time"`
	Title  string          `json:"title"`
	Status streamio.Status `json:"status,omitempty"`
}

// WaitingRequest is a request that a resumed run will ask again.
type WaitingRequest struct {
	ID     string          `json:"id"`
	CallID string          `json:"call_id"`
	Tool   string          `json:"tool"`
	Args   json.RawMessage `json:"args"`
}

// Details describes the state.
func (s *State) Details() Details {
	details := Details{Info: s.Info(), Usage: s.Spend.Usage, Prompts: []PromptInfo{}, Tasks: s.Tasks}
	for i, turn := range s.Turns {
		details.Prompts = append(details.Prompts, PromptInfo{i + 1, turn.Time, turn.Title(), turn.Status})
	}
	for _, open := range s.Open {
		for _, id := range open.Requests {
			details.Waiting = append(details.Waiting, WaitingRequest{id, open.Call.ID, open.Call.Name, open.Call.Args})
		}
	}
	return details
}

// IsPortableName reports whether a file's name asks for the portable format.
func IsPortableName(name string) bool {
	return strings.HasPrefix(strings.ToLower(filepath.Ext(name)), ".json")
}

// Export returns the session as Markdown or, if portable, in its stored form,
// which [Store.Import] takes. Text was masked as it entered the session; mask
// covers the secrets that have become known since.
func (h *History) Export(portable bool, mask func(string) string) string {
	if portable {
		return mask(string(h.raw))
	}
	var page strings.Builder
	fmt.Fprintf(&page, "# Session %s\n\n- Workspace: %s\n- Model: %s\n", strings.TrimSpace(h.State.Identity.ID+" "+h.State.Identity.Name), h.State.Identity.Workspace, h.State.Epoch.Model)
	if cost := h.State.Spend.CostUSD(); cost != nil {
		fmt.Fprintf(&page, "- Cost: $%.4f\n", *cost)
	}
	turns := 0
	for _, entry := range h.Entries {
		switch {
		case entry.Turn != nil:
			turns++
			fmt.Fprintf(&page, "\n## Turn %d, %s\n", turns, entry.Time.Format(time.RFC3339))
			writeMessage(&page, entry.Turn.Message, mask)
		case entry.Message != nil:
			writeMessage(&page, entry.Message, mask)
		case entry.StepCall != nil:
			writeMessage(&page, &model.Message{Blocks: []model.Block{{Call: entry.StepCall}}}, mask)
		case entry.Compact != nil:
			page.WriteString("\n*The conversation was compacted here.*\n")
		case entry.Rung != nil:
			fmt.Fprintf(&page, "\n*This attempt ended as %s, and another model started over.*\n", entry.Rung.Ended.Status)
			writeMessage(&page, entry.Rung.Account, mask)
		case entry.End != "":
			fmt.Fprintf(&page, "\n*Ended as %s, %s.*\n", entry.End, entry.Time.Format(time.RFC3339))
		}
	}
	return page.String()
}

func writeMessage(page *strings.Builder, message *model.Message, mask func(string) string) {
	speaker := "User"
	if message.Role == model.Assistant {
		speaker = "Agent"
	}
	if text := message.Shown(); text != "" {
		fmt.Fprintf(page, "\n**%s:**\n\n> %s\n", speaker, strings.ReplaceAll(mask(text), "\n", "\n> "))
	}
	for _, block := range message.Blocks {
		switch {
		case block.Image != nil:
			fmt.Fprintf(page, "\n*A picture (%s).*\n", block.Image.MediaType)
		case block.Call != nil:
			fmt.Fprintf(page, "\n**Call %s, %s:**\n\n%s", block.Call.ID, block.Call.Name, codeBlock(mask(string(block.Call.Args))))
		case block.Result != nil && block.Result.IsError:
			fmt.Fprintf(page, "\n**Error from %s:**\n\n%s", block.Result.ID, codeBlock(mask(block.Result.Output)))
		case block.Result != nil:
			fmt.Fprintf(page, "\n**Result of %s:**\n\n%s", block.Result.ID, codeBlock(mask(block.Result.Output)))
		}
	}
}

// codeBlock indents, since no text can close an indented block as it can a fence.
func codeBlock(text string) string {
	const shown = 2000
	return "    " + strings.ReplaceAll(strings.TrimRight(model.Excerpt(text, shown), "\n"), "\n", "\n    ") + "\n"
}
