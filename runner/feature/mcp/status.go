package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/config"
)

// Status is a server's definition and health, without its credentials.
type Status struct {
	config.MCPServer
	Transport string `json:"transport"`
	Source    string `json:"source"`
	// Status is "connected", "failed", "needs-auth", "disabled" or, before it is started, "pending".
	Status   string   `json:"status"`
	Error    string   `json:"error,omitempty"`
	Tools    []string `json:"tools"`
	Prompts  []string `json:"prompts"`
	LoggedIn bool     `json:"logged_in"`
}

// Target is the command line or the URL.
func (s Status) Target() string {
	return strings.TrimSpace(s.URL + s.Command + " " + strings.Join(s.Args, " "))
}

// Health is the status in a few words.
func (s Status) Health() string {
	switch {
	case s.Error != "":
		return s.Status + ": " + s.Error
	case s.Status == "connected" && len(s.Tools) == 1:
		return "connected, 1 tool"
	case s.Status == "connected":
		return fmt.Sprintf("connected, %d tools", len(s.Tools))
	}
	return s.Status
}

// Statuses describes every server.
func (h *Hub) Statuses() []Status {
	statuses := []Status{}
	for _, c := range h.all() {
		statuses = append(statuses, c.status())
	}
	return statuses
}

// Status describes one server.
func (h *Hub) Status(name string) (Status, error) {
	c, err := h.find(name)
	if err != nil {
		return Status{}, err
	}
	return c.status(), nil
}

// Probe starts the named server, or with "" all, for the sake of their statuses.
func (h *Hub) Probe(ctx context.Context, name string) {
	h.each(func(c *client) {
		if name == "" || name == c.Name {
			_ = c.start(ctx) // The status has it.
		}
	})
}

func (c *client) status() Status {
	s := Status{MCPServer: c.Shown(false), Transport: c.kind(), Source: c.Source, Status: "pending", Tools: []string{}, Prompts: []string{}, LoggedIn: c.login.Exists()}
	if o := c.offer.Load(); o != nil && c.enabled() {
		for _, t := range o.tools {
			s.Tools = append(s.Tools, t.Name)
		}
		for _, prompt := range o.prompts {
			s.Prompts = append(s.Prompts, c.fullName(prompt.Name))
		}
	}
	l, _, failure := c.state()
	failure = cmp.Or(c.invalid, failure)
	if failure == nil && l != nil && !l.alive() {
		failure = c.explain(l, l.cause)
	}
	_, unauthorized := errors.AsType[*LoginError](failure)
	switch {
	case !c.enabled():
		s.Status = "disabled"
	case unauthorized:
		s.Status = "needs-auth"
		s.Error = failure.Error()
	case failure != nil:
		s.Status = "failed"
		s.Error = c.hub.config.Masker.Mask(failure.Error())
	case l != nil:
		s.Status = "connected"
	}
	return s
}
