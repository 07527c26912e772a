package claude

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/streamio"
	"github.com/blitz-runner/blitz/streamio/claude/vocabulary"
)

// A conversation is what the events so far have said.
type conversation struct {
	tools         map[string]vocabulary.Tool
	start         streamio.Session
	model, mode   string
	slashCommands []string
	// agents is the data of the agent command.
	agents []byte
	// begun says that the turn's init line is written, and turn is the latest with an event.
	begun bool
	turn  int
	// early are notices that wait for an init line, which scripts expect first.
	early []*streamio.Notice
	// speakers are the main agent, under "", and sub-agents, under the calls that started them.
	speakers map[string]*speaker
	// requests maps Blitz's ids to those of the control requests.
	requests map[string]string
	// calls are the open ones.
	calls map[string]openCall
	tasks map[string]*task
	// entry is how far the transcript had got at the latest event that told.
	entry int
	files sessionFiles
	tally
}

func newConversation() conversation {
	return conversation{
		tools:    vocabulary.Tools(),
		speakers: map[string]*speaker{},
		requests: map[string]string{},
		calls:    map[string]openCall{},
		tasks:    map[string]*task{},
		files:    sessionFiles{last: map[string]*string{}, turns: map[string]int{}},
		tally:    tally{models: map[string]*modelUsage{}},
	}
}

// head has the fields of every line of the conversation.
type head struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype,omitempty"`
	SessionID string `json:"session_id"`
	UUID      string `json:"uuid"`
}

func (c *Conn) head(kind, subtype string) head {
	return head{kind, subtype, c.start.SessionID, newUUID()}
}

// emit writes a line of the conversation, unless only the result is wanted.
func (c *Conn) emit(line any) {
	if c.launch.Format == "stream-json" && errors.Is(c.out.write(line), errTooLong) {
		c.notice("line_too_long", "a line was left out: "+errTooLong.Error())
	}
}

// Send translates an event.
func (c *Conn) Send(event streamio.Event) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if turn := event.Head().Turn; turn > c.turn {
		c.turn = turn
		c.joinable.Store(true)
		c.begin()
	}
	c.tellHooks(event)
	c.entry = cmp.Or(event.Head().Entry, c.entry)
	switch event := event.(type) {
	case *streamio.Session:
		c.start = *event
		c.model = event.Model
		c.mode = event.PermissionMode
		c.openSession(event)
		c.beginIfAsked()
	case *streamio.Prompt:
		c.keepPrompt(event)
	case *streamio.Thought:
		c.thought(event)
	case *streamio.Text:
		c.text(event)
	case *streamio.Usage:
		c.count(event)
		c.step(event)
	case *streamio.ToolCall:
		c.toolCall(event)
	case *streamio.ToolResult:
		c.toolResult(event)
	case *streamio.ApprovalRequest:
		c.endMessage(c.speaker(event.ParentID))
		c.askApproval(event)
	case *streamio.Question:
		c.endMessage(c.speaker(event.ParentID))
		c.askQuestion(event)
	case *streamio.RequestClosed:
		c.withdraw(c.requests[event.ID])
	case *streamio.Notice:
		c.notice(event.Code, event.Text)
		c.compacted(event)
		if event.Code == "mode" {
			c.command("mode", "", nil)
		}
	case *streamio.CommandResult:
		c.commandResult(event)
	case *streamio.Error:
		c.inputError(event)
	case *streamio.Result:
		if event.ID == prefaceID {
			c.endPreface(event)
		} else {
			c.endTurn(event)
		}
	}
	c.followTasks(event)
	return c.out.failure()
}

func (c *Conn) commandResult(result *streamio.CommandResult) {
	if result.Name == "mode" || result.Name == "model" {
		now := vocabulary.Parse(result.Data)
		c.mode, c.model = cmp.Or(now.Text("mode"), c.mode), cmp.Or(now.Text("model"), c.model)
	}
	c.noteServers(result)
	c.commands.settle(result.ID, result)
}

func (c *Conn) inputError(e *streamio.Error) {
	text := fmt.Sprintf("line %d: %s", e.Line, e.Message)
	switch {
	case e.Code == "unknown_request": // An answer crossed with the end of its request.
	case e.Code == badPrompt || strings.HasPrefix(e.ID, promptMark):
		result := streamio.NewResult(usage("%s", text))
		result.ID = e.ID
		c.writeResult(result)
	case e.ID != "":
		c.commands.settle(e.ID, &streamio.CommandResult{Text: e.Message, IsError: true})
	default:
		c.writeNotice(&streamio.Notice{Code: e.Code, Text: text})
	}
}

func (c *Conn) beginIfAsked() {
	if c.start.SessionID != "" && c.unanswered.Load() > 0 {
		c.begin()
	}
}

type initLine struct {
	head
	Cwd           string            `json:"cwd"`
	Model         string            `json:"model"`
	Mode          string            `json:"permissionMode"`
	Tools         []string          `json:"tools"`
	Servers       []server          `json:"mcp_servers"`
	SlashCommands []string          `json:"slash_commands"`
	Agents        []string          `json:"agents"`
	Skills        []string          `json:"skills"`
	Plugins       []streamio.Plugin `json:"plugins"`
	Version       string            `json:"blitz_version"`
}

// begin writes the init line that each turn starts with.
func (c *Conn) begin() {
	if c.begun {
		return
	}
	c.begun = true
	tools := []string{}
	servers := []server{}
	for _, name := range c.start.Tools {
		tools = append(tools, cmp.Or(c.tools[name].Name, name))
	}
	for _, s := range c.start.MCPServers {
		servers = append(servers, server{Name: s.Name, Status: s.Status})
	}
	c.emit(&initLine{
		head:          c.head("system", "init"),
		Cwd:           c.start.Cwd,
		Model:         shownModel(c.model),
		Mode:          vocabulary.Mode(c.mode),
		Tools:         tools,
		Servers:       servers,
		SlashCommands: append(localCommands(), c.slashCommands...),
		Agents:        c.agentNames(),
		Skills:        append([]string{}, c.start.Skills...),
		Plugins:       append([]streamio.Plugin{}, c.start.Plugins...),
		Version:       c.start.Version,
	})
	for _, notice := range c.early {
		c.writeNotice(notice)
	}
	c.early = nil
}

// maxEarly bounds the notices that wait for a turn.
const maxEarly = 1000

func (c *Conn) notice(code, text string) {
	if notice := (&streamio.Notice{Code: code, Text: text}); c.begun {
		c.writeNotice(notice)
	} else if len(c.early) < maxEarly {
		c.early = append(c.early, notice)
	}
}

func (c *Conn) writeNotice(notice *streamio.Notice) {
	c.emit(&struct {
		head
		Code string `json:"code"`
		Text string `json:"text"`
	}{c.head("system", "notice"), notice.Code, clip(notice.Text, 8*brief)})
}

// call returns a call as Claude Code has it.
func (c *Conn) call(name string, args json.RawMessage) (string, vocabulary.Arguments) {
	tool, known := c.tools[name]
	if !known {
		return name, vocabulary.Parse(args)
	}
	return tool.Name, tool.Input(vocabulary.Fold(args), c.start.Cwd)
}

func shownModel(name string) string { return strings.TrimPrefix(name, "anthropic/") }
