package mcp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-json"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
	"github.com/blitz-runner/blitz/runner/tool"
)

const (
	listName = "list_mcp_resources"
	readName = "read_mcp_resource"

	maxMentions = 20
)

type resourceArgs struct {
	Server string `json:"server"`
	URI    string `json:"uri"`
}

func withResources(clients []*client) []*client {
	return slices.DeleteFunc(slices.Clone(clients), func(c *client) bool { return !c.offer.Load().hasResources })
}

func resourceTools(clients []*client) []tool.Tool {
	clients = withResources(clients)
	if len(clients) == 0 {
		return nil
	}
	var names []string
	for _, c := range clients {
		names = append(names, c.Name)
	}
	servers := "The servers with resources are: " + strings.Join(names, ", ")
	plan := func(name string, run func(*client, context.Context, string) (tool.Result, error)) func(resourceArgs) (*tool.Action, error) {
		return func(args resourceArgs) (*tool.Action, error) {
			i := slices.IndexFunc(clients, func(c *client) bool {
				return c.Name == args.Server || c.label() == args.Server || args.Server == "" && len(clients) == 1
			})
			if i < 0 && args.Server == "" && name == listName { // Each server has its own rules, so each takes a call.
				return &tool.Action{Run: func(context.Context) (tool.Result, error) {
					return tool.Result{Output: servers + ". Call again with one of them."}, nil
				}}, nil
			}
			if i < 0 {
				return nil, fmt.Errorf("no server named %.64q has resources. %s", args.Server, servers)
			}
			return &tool.Action{
				Effect: permission.Effect{MCP: clients[i].Name + ":" + name}, Detail: strings.TrimSuffix(clients[i].Name+":"+args.URI, ":"),
				Run: func(ctx context.Context) (tool.Result, error) { return run(clients[i], ctx, args.URI) },
			}, nil
		}
	}
	return []tool.Tool{
		tool.New(listName, "List an MCP server's resources.", `{"type":"object","properties":{"server":{"type":"string"}}}`, plan(listName, (*client).listResources)),
		tool.New(readName, "Read a resource of an MCP server.",
			`{"type":"object","properties":{"server":{"type":"string"},"uri":{"type":"string"}},"required":["server","uri"]}`, plan(readName, (*client).readResource)),
	}
}

func resourceLine(uri string, details ...string) string {
	details = slices.DeleteFunc(details, func(detail string) bool { return detail == "" })
	return prose.OneLine(strings.Join(append([]string{uri}, details...), " | "))
}

func (c *client) listResources(ctx context.Context, _ string) (tool.Result, error) {
	var r rendering
	_, err := c.do(ctx, func(ctx context.Context, session *sdk.ClientSession) error {
		resources, err := collect(session.Resources(ctx, nil))
		for _, resource := range resources {
			r.addText(resourceLine(resource.URI, resource.Name, resource.MIMEType, resource.Description))
		}
		if err != nil {
			return err
		}
		templates, _ := collect(session.ResourceTemplates(ctx, nil)) // Many servers lack the method.
		for _, template := range templates {
			r.addText("Template: " + resourceLine(template.URITemplate, template.Name, template.MIMEType, template.Description))
		}
		return nil
	})
	return c.hub.finish(r), err
}

func (c *client) readResource(ctx context.Context, uri string) (tool.Result, error) {
	var r rendering
	remark, err := c.do(ctx, func(ctx context.Context, session *sdk.ClientSession) error {
		result, err := session.ReadResource(ctx, &sdk.ReadResourceParams{URI: uri})
		if err == nil {
			for _, resource := range result.Contents {
				r.addResource(resource, len(result.Contents) > 1)
			}
		}
		return err
	})
	r.addText(remark)
	return c.hub.finish(r), err
}

// A Mention is a resource that a prompt names as @server:uri.
type Mention struct {
	Text string
	// Call reads it.
	Call *model.Call
}

// Mentions finds those in a prompt.
func (h *Hub) Mentions(prompt string) (mentions []Mention, _ error) {
	clients := withResources(h.ready())
	if len(clients) == 0 {
		return nil, nil
	}
	for word := range strings.FieldsSeq(prompt) {
		word = strings.TrimRight(strings.TrimLeft(word, `("'`), `.,;:!?)"'`)
		name, uri, _ := strings.Cut(word, ":")
		known := slices.ContainsFunc(clients, func(c *client) bool { return name == "@"+c.Name || name == "@"+c.label() })
		if !known || uri == "" || slices.ContainsFunc(mentions, func(m Mention) bool { return m.Text == word }) {
			continue
		}
		if len(mentions) == maxMentions {
			return nil, fmt.Errorf("the prompt mentions more than %d resources; name the rest without the @", maxMentions)
		}
		args, _ := json.Marshal(resourceArgs{name[1:], uri}) // Any text can be encoded.
		mentions = append(mentions, Mention{word, &model.Call{ID: "mention", Name: readName, Args: args}})
	}
	return mentions, nil
}
