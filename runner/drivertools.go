package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

const maxDriverTools = 1000

// declareTools replaces the tools that the driver answers itself. A line with a
// fault changes nothing, and counts as unreadable.
func (s *Session) declareTools(line *streamio.Tools) {
	var declared []tool.Tool
	var err error
	for i, spec := range line.Tools {
		if i == maxDriverTools {
			err = fmt.Errorf("there are %d, and the limit is %d; serve a larger set through MCP, where the agent can search it", len(line.Tools), i)
			break
		}
		if spec.Schema == nil {
			spec.Schema = []byte(`{"type":"object"}`)
		}
		if err = checkDriverTool(spec); err != nil {
			break
		}
		declared = append(declared, s.driverTool(spec))
	}
	if was := s.driverTools; err == nil {
		s.driverTools = declared
		if err = s.equip(); err != nil {
			s.driverTools = was
			_ = s.equip() // It worked with these before.
		}
	}
	if err != nil {
		s.asides.add(&streamio.Error{Code: "bad_line", Message: "the tools were not declared: " + err.Error(), Line: line.Line})
		s.serveAsides()
	}
}

func checkDriverTool(spec streamio.ToolSpec) error {
	if spec.Name == "" || len(spec.Name) > 64 || !spelling.IsPlain(spec.Name, "_-") {
		return fmt.Errorf("%.80q cannot be a tool's name; use up to 64 letters, digits, _ and -", spec.Name)
	}
	// Rules about a built-in tool must never come to mean another.
	if slices.Contains(ToolNames(), spec.Name) || strings.HasPrefix(spec.Name, "mcp__") {
		return fmt.Errorf("the name %s is taken; choose another", spec.Name)
	}
	var top struct {
		Type any `json:"type"`
	}
	if json.Unmarshal(spec.Schema, &top) != nil || top.Type != "object" {
		return fmt.Errorf(`the schema of %s must have "type": "object"`, spec.Name)
	}
	if _, err := schema.Compile(spec.Schema); err != nil {
		return fmt.Errorf("the schema of %s: %w", spec.Name, err)
	}
	return nil
}

// driverTool is, to the rules, a tool of an MCP server named driver. Flags can
// then name it before it is declared.
func (s *Session) driverTool(spec streamio.ToolSpec) tool.Tool {
	return tool.Tool{
		ToolSpec: model.ToolSpec{Name: spec.Name, Description: spec.Description, Schema: spec.Schema},
		Plan: func(args []byte) (*tool.Action, error) {
			return &tool.Action{
				Effect: permission.Effect{MCP: "driver:" + spec.Name, Unknown: !spec.ReadOnly},
				Detail: model.Excerpt(string(args), 200),
				Run: func(ctx context.Context) (tool.Result, error) {
					response, err := s.desk.Call(ctx, &streamio.ToolRequest{CallID: tool.ScopeOf(ctx).CallID, Name: spec.Name, Args: args})
					if err != nil {
						return tool.Result{}, err
					}
					images, err := s.loadImages(response.Images)
					return tool.Result{Output: response.Output, IsError: response.IsError, Images: images}, err
				},
			}, nil
		},
	}
}
