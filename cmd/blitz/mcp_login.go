package main

import (
	"bufio"
	"fmt"
	"os/exec"
	"runtime"
	"strings"

	"github.com/blitz-runner/blitz/runner/feature/mcp"
	"github.com/blitz-runner/blitz/runner/feature/mcp/oauth"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

type mcpLogin struct {
	serverName
	NoBrowser bool `help:"Only print the address to visit."`
}

func (c *mcpLogin) Run(p *process, parent *mcpCmd) error {
	pasted := make(chan string, 1)
	user := oauth.User{ClientSecret: p.env.Get("MCP_CLIENT_SECRET"), Pasted: pasted, Visit: func(address string) {
		fmt.Fprintf(p.stderr, "Log in at:\n\n%s\n\nIf the browser is on another machine, paste here the address that it ends at.\n", inert(address))
		if !c.NoBrowser {
			openBrowser(p.programEnv(parent.Dir), address)
		}
		go func() {
			for lines := bufio.NewScanner(p.stdin); lines.Scan(); {
				if line := strings.TrimSpace(lines.Text()); line != "" {
					pasted <- line
					return
				}
			}
		}()
	}}
	return parent.withHub(p, func(hub *mcp.Hub) error {
		if err := hub.Login(p.ctx, c.Name, user); err != nil {
			return err
		}
		return p.say("You are logged in to %s.", c.Name)
	})
}

// openBrowser may fail in silence: the address has been printed.
func openBrowser(environ env.List, address string) {
	args := []string{"xdg-open"}
	switch {
	case environ.Get("BROWSER") != "":
		args = []string{environ.Get("BROWSER")}
	case environ.Get("SSH_CONNECTION") != "":
		return
	case runtime.GOOS == "darwin":
		args = []string{"open"}
	case runtime.GOOS == "windows":
		args = []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	program, err := sandbox.FindProgram(args[0], "", environ)
	if err != nil {
		return
	}
	browser := exec.Command(program, append(args[1:], address)...)
	browser.Env = secret.Scrub(environ, nil)
	_ = browser.Start()
}

type mcpLogout struct{ serverName }

func (c *mcpLogout) Run(p *process, parent *mcpCmd) error {
	return parent.withHub(p, func(hub *mcp.Hub) error {
		if err := hub.Logout(p.ctx, c.Name); err != nil {
			return err
		}
		return p.say("You are logged out of %s.", c.Name)
	})
}
