package streamio

// The lines of this file come only with --include-details.

// Prompt says that a prompt has passed its checks and entered the conversation.
type Prompt struct {
	Header
	ID     string `json:"id,omitempty"`
	Text   string `json:"text" jsonschema:"masked, and without its attachments"`
	Joined bool   `json:"joined,omitempty" jsonschema:"it steers a turn or wants no reply, so rewind cannot go back to it"`
}

// Thought is reasoning that the provider has sent as text.
type Thought struct {
	Header
	Text string `json:"text"`
}

// SubAgent says that a sub-agent has started or ended.
type SubAgent struct {
	Header
	ID         string `json:"id" jsonschema:"the call that started it, which its lines have as parent_id"`
	Name       string `json:"name"`
	State      string `json:"state" jsonschema:"running, done, failed or stopped"`
	Background bool   `json:"background,omitempty"`
}

func (*Prompt) Kind() string   { return "prompt" }
func (*Thought) Kind() string  { return "thought" }
func (*SubAgent) Kind() string { return "sub_agent" }
