// Package driver offers the tools that the program on the pipe declares, and answers itself.
package driver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/ext"
	"github.com/blitz-runner/blitz/runner/internal/tools/file"
	"github.com/blitz-runner/blitz/runner/kit/spelling"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace"
	"github.com/blitz-runner/blitz/schema"
	"github.com/blitz-runner/blitz/streamio"
)

const maxTools = 1000

// Feature takes the pipe's tools lines. Each replaces the tools of the one before,
// and one with a fault changes nothing.
func Feature() ext.Feature {
	var declared []streamio.ToolSpec
	return ext.Feature{Open: func(w *workspace.Workspace, s *ext.Session) (ext.Parts, error) {
		return ext.Parts{
			Tools: func(ext.Agent) (tools []tool.Tool) {
				for _, spec := range declared {
					tools = append(tools, newTool(spec, w, s))
				}
				return tools
			},
			Observe: func(_ context.Context, event ext.Event) error {
				line, ok := event.(ext.ToolsDeclared)
				if !ok {
					return nil
				}
				specs, err := checked(line.Line.Tools, w.Options.Tools)
				if err == nil {
					declared = specs
				}
				return err
			},
		}, nil
	}}
}

// checked returns the specs, each with a schema. taken are the names of Blitz's tools.
func checked(given []streamio.ToolSpec, taken []string) (specs []streamio.ToolSpec, _ error) {
	if len(given) > maxTools {
		return nil, fmt.Errorf("there are %d, and the limit is %d; serve a larger set through MCP, where the agent can search it", len(given), maxTools)
	}
	seen := map[string]bool{}
	for _, spec := range given {
		if spec.Schema == nil {
			spec.Schema = []byte(`{"type":"object"}`)
		}
		if seen[spec.Name] {
			return nil, fmt.Errorf("two tools are named %s; rename one", spec.Name)
		}
		if err := checkSpec(spec, taken); err != nil {
			return nil, err
		}
		seen[spec.Name] = true
		specs = append(specs, spec)
	}
	return specs, nil
}

func checkSpec(spec streamio.ToolSpec, taken []string) error {
	if spec.Name == "" || len(spec.Name) > 64 || !spelling.IsPlain(spec.Name, "_-") {
		return fmt.Errorf("%.80q cannot be a tool's name; use up to 64 letters, digits, _ and -", spec.Name)
	}
	// Rules about a built-in tool must never come to mean another.
	if slices.Contains(taken, spec.Name) || strings.HasPrefix(spec.Name, "mcp__") {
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

// newTool is, to the rules, a tool of an MCP server named driver. Flags can then
// name it before it is declared.
func newTool(spec streamio.ToolSpec, w *workspace.Workspace, s *ext.Session) tool.Tool {
	plan := func(args []byte) (*tool.Action, error) {
		run := func(ctx context.Context) (tool.Result, error) {
			response, err := s.Requests.Call(ctx, &streamio.ToolRequest{CallID: tool.ScopeOf(ctx).CallID, Name: spec.Name, Args: args})
			if err != nil {
				return tool.Result{}, err
			}
			images, err := file.LoadImages(w.Files, response.Images)
			return tool.Result{Output: response.Output, IsError: response.IsError, Images: images}, err
		}
		effect := permission.Effect{MCP: "driver:" + spec.Name, Unknown: !spec.ReadOnly}
		return &tool.Action{Effect: effect, Detail: model.Excerpt(string(args), 200), Run: run}, nil
	}
	return tool.Tool{ToolSpec: model.ToolSpec{Name: spec.Name, Description: spec.Description, Schema: spec.Schema}, Plan: plan}
}
