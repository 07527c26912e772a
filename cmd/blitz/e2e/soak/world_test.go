//go:build linux

package soak_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/streamio"
)

const (
	password   = "blocked-password-0123456789"
	forgeToken = "forge-token-0123456789"
	usersWork  = "the only copy\n"
	patchFile  = "../work.patch"
	mcpConfig  = `{"mcpServers":{"frail":{"command":"bash","args":["frail.sh"]}}}`
)

// frailServer is an MCP server that dies on request, and leaves a child behind.
const frailServer = `sleep 600 >/dev/null 2>&1 &
while read -r line; do
	[[ $line =~ \"id\":([0-9]+) ]] || continue
	answer() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "${BASH_REMATCH[1]}" "$1"; }
	any='"inputSchema":{"type":"object"}'
	case $line in
	*'"initialize"'*) answer '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"frail","version":"1"}}' ;;
	*'"tools/list"'*) answer '"result":{"tools":[{"name":"answer",'$any'},{"name":"die",'$any'},{"name":"die_halfway",'$any'}]}' ;;
	*'"answer"'*) answer '"result":{"content":[{"type":"text","text":"Still here."}]}' ;;
	*'"die"'*) exit 3 ;;
	*'"die_halfway"'*) printf '{"jsonrpc":"2.0","id":'; kill -9 $$ ;;
	*) answer '"error":{"code":-32601,"message":"no such method"}' ;;
	esac
done
`

func newWorkspace(t *testing.T) *bt.Project {
	var notes strings.Builder
	for i := range 60 {
		fmt.Fprintln(&notes, "note", i)
	}
	p := bt.New(t, bt.Files{
		"notes.txt": notes.String(), ".env": "PASSWORD=" + password + "\n", ".gitignore": ".env\n", "frail.sh": frailServer,
		"made_test.sh": "test -e made.txt\n", "unseen.txt": usersWork,
		".agents/agents/helper.md": "---\ndescription: Helps.\n---\nHelp.\n",
	})
	p.Setenv("GITHUB_TOKEN", forgeToken)
	return p
}

func needSandbox(t *testing.T) {
	p := bt.New(t, nil)
	p.Script(bt.Say("Done."))
	if shell := bt.One[*streamio.Session](p.Exec("Work.")).Sandbox.Shell; shell != "on" {
		t.Skipf("the sandbox is %s here", shell)
	}
}

// processesIn lists the command lines of the processes that work in a folder.
func processesIn(dir string) (found []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd") // The pattern is valid.
	for _, link := range links {
		if cwd, err := os.Readlink(link); err == nil && pathpolicy.Within(dir, cwd) {
			line, _ := os.ReadFile(filepath.Join(filepath.Dir(link), "cmdline")) // It may have ended.
			found = append(found, strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return found
}

// eventually gives what is already ending the time to do so on a busy machine.
func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
