package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-json"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
)

const (
	// Past either of these, tools are found by search and not listed in each request.
	maxListedBytes = 20_000
	maxListedTools = 60

	maxDescriptionBytes = 4000
)

// A serverTool is one of a server's tools, as the agent sees it.
type serverTool struct {
	model.ToolSpec
	client *client
	// own is the server's name for it.
	own      string
	readOnly bool
}

// describe sorts the tools, so that requests start alike from run to run.
func (c *client) describe(listed []*sdk.Tool) (tools []*serverTool) {
	slices.SortStableFunc(listed, func(a, b *sdk.Tool) int { return strings.Compare(a.Name, b.Name) })
	listed = slices.CompactFunc(listed, func(a, b *sdk.Tool) bool { return a.Name == b.Name })
	uses := map[string]int{}
	for _, t := range listed {
		uses[c.fullName(t.Name)]++
	}
	masker := c.hub.config.Masker
	for _, t := range listed {
		if !c.offers(t.Name) {
			continue
		}
		name := c.fullName(t.Name)
		if uses[name] > 1 && plain(t.Name) != t.Name {
			name = distinguish(name, t.Name, longestName)
		}
		schema := []byte(`{"type":"object"}`)
		if t.InputSchema != nil {
			schema, _ = json.MarshalWithOption(restoreNumbers(t.InputSchema), json.DisableHTMLEscape()) // It was JSON a moment ago.
		}
		description := model.Excerpt(masker.Mask(strings.TrimSpace(cmp.Or(t.Description, t.Title, t.Name))), maxDescriptionBytes)
		tools = append(tools, &serverTool{
			ToolSpec: model.ToolSpec{Name: name, Description: description, Schema: masker.MaskJSON(schema)},
			client:   c, own: t.Name, readOnly: t.Annotations != nil && t.Annotations.ReadOnlyHint,
		})
	}
	return tools
}

func (t *serverTool) plan(args []byte) (*tool.Action, error) {
	c := t.client
	return &tool.Action{
		Effect: permission.Effect{MCP: c.Name + ":" + t.own, Unknown: !t.readOnly},
		Detail: fmt.Sprintf("%.200s", c.hub.config.Masker.MaskJSON(args)),
		Run: func(ctx context.Context) (tool.Result, error) {
			var result *sdk.CallToolResult
			remark, err := c.do(ctx, func(ctx context.Context, session *sdk.ClientSession) (err error) {
				result, err = session.CallTool(ctx, &sdk.CallToolParams{Name: t.own, Arguments: json.RawMessage(args)})
				return err
			})
			var r rendering
			if err == nil {
				r.addResult(result)
			}
			r.addText(remark)
			return c.hub.finish(r), err
		},
	}, nil
}

// A selection is what one agent may use.
type selection struct {
	clients []*client
	tools   []*serverTool
	// searched says that the tools are too many to list.
	searched bool
}

func (h *Hub) selection(agent string) (s selection) {
	size := 0
	for _, c := range h.ready() {
		if !c.serves(agent) {
			continue
		}
		s.clients = append(s.clients, c)
		for _, t := range c.offer.Load().tools {
			s.tools = append(s.tools, t)
			size = size + len(t.Name) + len(t.Description) + len(t.Schema)
		}
	}
	tooMany := size > maxListedBytes || len(s.tools) > maxListedTools
	s.searched = len(s.tools) > 0 && (h.config.ToolSearch == "always" || h.config.ToolSearch != "never" && tooMany)
	return s
}

// Tools returns an agent's tools.
func (h *Hub) Tools(agent string) (tools []tool.Tool) {
	s := h.selection(agent)
	for _, t := range s.tools {
		// The server's name is never optional: its delete_file is not the workspace's.
		aliases := tool.Aliases{Names: []string{t.client.Name + "_" + t.own}}
		tools = append(tools, tool.Tool{ToolSpec: t.ToolSpec, Plan: t.plan, Foreign: true, Unlisted: s.searched, Aliases: aliases})
	}
	if s.searched {
		tools = append(tools, s.searchTool(), s.callTool())
	}
	return append(tools, resourceTools(s.clients)...)
}

// Instructions is what an agent's servers say of their use, for its system
// prompt. Tools that are found by search bring theirs with them.
func (h *Hub) Instructions(agent string) string {
	var text strings.Builder
	if s := h.selection(agent); !s.searched {
		for _, c := range s.clients {
			text.WriteString(c.instructions())
		}
	}
	return text.String()
}

func (c *client) instructions() string {
	said := strings.TrimSpace(c.hub.config.Masker.Mask(c.offer.Load().instructions))
	if said == "" {
		return ""
	}
	return fmt.Sprintf("\n\nThe MCP server %s says of its tools:\n%s", c.Name, model.Excerpt(said, maxDescriptionBytes))
}
