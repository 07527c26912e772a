package mcp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/permission"
)

// A Prompt is a server's prompt, as a command.
type Prompt struct {
	// Name is mcp__SERVER__PROMPT, and Hint shows its arguments.
	Name, Description, Hint string
	// Effect is what rules see of it.
	Effect permission.Effect

	client *client
	prompt *sdk.Prompt
}

// Prompts lists the prompts of the servers that have started.
func (h *Hub) Prompts() (prompts []Prompt) {
	for _, c := range h.ready() {
		for _, prompt := range c.offer.Load().prompts {
			var hints []string
			for _, argument := range argumentsOf(prompt) {
				hint := "[" + argument.Name + "]"
				if argument.Required {
					hint = "<" + argument.Name + ">"
				}
				hints = append(hints, hint)
			}
			name := c.fullName(prompt.Name)
			prompts = append(prompts, Prompt{name, prompt.Description, strings.Join(hints, " "), permission.Effect{Tool: name, MCP: c.Name + ":" + prompt.Name}, c, prompt})
		}
	}
	return prompts
}

func argumentsOf(prompt *sdk.Prompt) []*sdk.PromptArgument {
	return slices.DeleteFunc(slices.Clone(prompt.Arguments), func(a *sdk.PromptArgument) bool { return a == nil })
}

// Get has the server fill in the prompt. A word is NAME=value or else the next
// argument; the last argument takes all that is left.
func (p Prompt) Get(ctx context.Context, words []string) (text string, images []model.Image, err error) {
	values, err := p.bind(words)
	if err != nil {
		return "", nil, fmt.Errorf("%w; write /%s", err, strings.TrimSpace(p.Name+" "+p.Hint))
	}
	var r rendering
	_, err = p.client.do(ctx, func(ctx context.Context, session *sdk.ClientSession) error {
		result, err := session.GetPrompt(ctx, &sdk.GetPromptParams{Name: p.prompt.Name, Arguments: values})
		if err != nil {
			return err
		}
		for _, message := range result.Messages {
			if message == nil {
				continue
			}
			if message.Role == "assistant" { // A turn starts with one message, which is the user's.
				r.addText("[The assistant's part in this prompt:]")
			}
			r.add(message.Content)
		}
		return nil
	})
	if err == nil && len(r.texts) == 0 {
		err = fmt.Errorf("the MCP server %s gave an empty prompt", p.client.Name)
	}
	return strings.Join(r.texts, "\n\n"), r.images, err
}

func (p Prompt) bind(words []string) (map[string]string, error) {
	values := map[string]string{}
	open := argumentsOf(p.prompt)
	var rest []string
	for _, word := range words {
		name, value, isPair := strings.Cut(word, "=")
		if i := slices.IndexFunc(open, func(a *sdk.PromptArgument) bool { return a.Name == name }); isPair && i >= 0 {
			values[name] = value
			open = slices.Delete(open, i, i+1)
		} else {
			rest = append(rest, word)
		}
	}
	for i, argument := range open {
		switch {
		case len(rest) == 0 && argument.Required:
			return nil, fmt.Errorf("the argument %s is missing", argument.Name)
		case len(rest) == 0:
		case i == len(open)-1:
			values[argument.Name] = strings.Join(rest, " ")
			rest = nil
		default:
			values[argument.Name] = rest[0]
			rest = rest[1:]
		}
	}
	if len(rest) > 0 {
		return nil, fmt.Errorf("the prompt has no argument for %.40q", rest[0])
	}
	return values, nil
}
