package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/workspace/config"
)

// changed is the data of the mcp command.
type changed struct {
	Servers []Status `json:"mcp_servers"`
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
}

// command changes the servers of a running session. One that goes refuses calls
// at once, and the tools of one that comes are offered from the next turn.
func (o *opened) command(ctx context.Context, args string) (text string, _ any, err error) {
	verb, rest, _ := strings.Cut(args, " ")
	rest = strings.TrimSpace(rest)
	var data changed
	switch verb {
	case "":
	case "set":
		data, err = o.set(ctx, rest)
	case "enable", "disable", "reconnect":
		err = o.turn(ctx, verb, rest)
	default:
		err = errors.New("give enable, disable or reconnect and a server's name, or set and the JSON of --mcp-config")
	}
	data.Servers = o.hub.Statuses()
	for _, server := range data.Servers {
		text += server.Name + ": " + server.Health() + "\n"
	}
	return cmp.Or(text, "There is no MCP server."), data, err
}

func (o *opened) turn(ctx context.Context, verb, name string) error {
	c, err := o.hub.find(name)
	switch {
	case err != nil:
		return err
	case verb == "disable":
		o.off[name] = true
		c.turnOff()
		return nil
	case c.Disabled:
		return fmt.Errorf("the MCP server %s was disabled before the run began, and stays so; change that in its settings", name)
	case verb == "reconnect" && !c.enabled():
		return fmt.Errorf("the MCP server %s is turned off; enable it", name)
	case verb == "reconnect":
		c.turnOff()
	}
	delete(o.off, name)
	c.off.Store(false)
	if err := c.start(ctx); err != nil {
		return fmt.Errorf("the MCP server %s did not start: %w", name, err)
	}
	return nil
}

// turnOff ends the server's session. The client stays, with its note of the
// scripts that were trusted.
func (c *client) turnOff() {
	c.off.Store(true)
	c.close()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.link = nil
	c.failure = nil
	c.restarts = 0
}

// set replaces the servers that it has added before, those inside the driver,
// and any other that it names. A server that does not start is listed as failed.
func (o *opened) set(ctx context.Context, text string) (data changed, _ error) {
	wanted, err := o.parse(text)
	if err != nil {
		return data, err
	}
	if err := restrict(o.workspace.Policy, wanted); err != nil {
		return data, err
	}
	var kept, dropped []*client
	fresh := slices.Clone(wanted)
	for _, c := range o.hub.all() {
		named := slices.IndexFunc(fresh, func(s Server) bool { return s.Name == c.Name })
		switch {
		case named >= 0 && c.replaceable() && sameDefinition(c.Server, fresh[named]):
			kept = append(kept, c)
			fresh = slices.Delete(fresh, named, named+1)
		case named >= 0:
			dropped = append(dropped, c)
		case c.replaceable():
			dropped = append(dropped, c)
			data.Removed = append(data.Removed, c.Name)
		default:
			kept = append(kept, c)
		}
	}
	clients, err := o.hub.withServers(kept, fresh)
	if err != nil {
		return data, err
	}
	for _, c := range dropped {
		c.turnOff()
	}
	for _, c := range clients[len(kept):] {
		c.off.Store(o.off[c.Name])
		data.Added = append(data.Added, c.Name)
	}
	o.hub.clients.Store(&clients)
	others := slices.DeleteFunc(slices.Clone(o.options.Given), func(s Server) bool { return s.replaceable() })
	o.options.Given = append(others, wanted...)
	o.hub.each(func(c *client) {
		if c.replaceable() && c.offer.Load() == nil {
			_ = c.start(ctx) // The status has it.
		}
	})
	return data, nil
}

func (o *opened) parse(text string) ([]Server, error) {
	if text == "" {
		return nil, errors.New(`give the servers, or {"mcpServers": {}} for none`)
	}
	servers, err := ParseJSON("the mcp command", []byte(text))
	for i := range servers {
		server := &servers[i]
		server.added = true
		server.Optional = true
		if server.Type != "sdk" {
			continue
		}
		if o.options.Relay == nil {
			return nil, fmt.Errorf("the server %.64q has the type sdk, which only a client of `blitz claude` can serve", server.Name)
		}
		name := server.Name
		server.Transport = Relay(func(ctx context.Context, message []byte) ([]byte, error) { return o.options.Relay(ctx, name, message) })
	}
	return servers, err
}

func (s *Server) replaceable() bool { return s.added || s.Type == "sdk" }

func sameDefinition(a, b Server) bool {
	plain := func(s Server) config.MCPServer {
		s.Source = ""
		s.Optional = false
		return s.MCPServer
	}
	return a.Disabled == b.Disabled && reflect.DeepEqual(plain(a), plain(b))
}
