package oauth

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/blitz-runner/blitz/runner/kit/child"
	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

const service = "blitz-mcp"

// A keychain is one item of the system's keychain, reached through the system's
// own program. A library for it would cost every run its start-up time.
type keychain struct {
	env     env.List
	account string
}

// run returns nil if there is no keychain, or it fails, or it waits for someone to unlock it.
func (k keychain) run(ctx context.Context, input string, macOS, others []string) []byte {
	args := append([]string{"secret-tool"}, append(others, "service", service, "account", k.account)...)
	if runtime.GOOS == "darwin" {
		args = append([]string{"security"}, macOS...)
	} else if k.env.Get("DBUS_SESSION_BUS_ADDRESS") == "" {
		return nil
	}
	path, err := sandbox.FindProgram(args[0], "", k.env)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, path, args[1:]...)
	command.Env = secret.Scrub(k.env, nil)
	command.Stdin = strings.NewReader(input)
	var output bytes.Buffer
	command.Stdout = &output
	_ = child.Run(command) // It has then printed nothing.
	return output.Bytes()
}

func (k keychain) get(ctx context.Context) []byte {
	output := k.run(ctx, "", []string{"find-generic-password", "-w", "-s", service, "-a", k.account}, []string{"lookup"})
	value, _ := base64.StdEncoding.DecodeString(string(bytes.TrimSpace(output))) // The caller finds that it is not JSON.
	return value
}

// set reports whether the value can be read back. It is never an argument, which others could see.
func (k keychain) set(ctx context.Context, value []byte) bool {
	input := base64.StdEncoding.EncodeToString(value)
	if runtime.GOOS == "darwin" {
		input = fmt.Sprintf("add-generic-password -U -s %s -a %s -w %s\n", service, k.account, input)
	}
	k.run(ctx, input, []string{"-i"}, []string{"store", "--label", "Blitz MCP login"})
	return bytes.Equal(k.get(ctx), value)
}

func (k keychain) remove(ctx context.Context) {
	k.run(ctx, "", []string{"delete-generic-password", "-s", service, "-a", k.account}, []string{"clear"})
}
