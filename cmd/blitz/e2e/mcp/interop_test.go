//go:build unix && interop

package mcp_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

const serversVersion = "2026.8.31"

// These programs listen on every interface unless they are kept from it. Giving
// listen a host would not do: they read their port at once, before a look-up ends.
const onLoopback = `const {prototype} = require("net").Server, bind = prototype._listen2;
prototype._listen2 = function (host, port, family, ...rest) { return bind.call(this, "127.0.0.1", port, 4, ...rest) };`

// node returns the command line of one of the protocol's own packages.
func (w *world) node(name, version string) []string {
	dir := bt.NPMPackage(w.t, "@modelcontextprotocol/"+name, version)
	return []string{bt.Need(w.t, "node", "install Node.js 22"), "--require", w.Write(filepath.Join(w.Home, "loopback.cjs"), onLoopback), filepath.Join(dir, "dist", "index.js")}
}

func program(args ...string) object { return object{"command": args[0], "args": args[1:]} }

// host runs a server on a free port until the test ends, and returns its address.
func (w *world) host(args ...string) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		w.t.Fatal(err)
	}
	address := free.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	free.Close()
	server := exec.Command(args[0], args[1:]...)
	server.Env = []string{"PORT=" + port}
	if err := server.Start(); err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { server.Process.Kill(); server.Wait() })
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address); err == nil {
			connection.Close()
			break
		}
	}
	return "http://" + address
}

func TestInteropServerEverything(t *testing.T) {
	bt.NPMPackage(t, "@modelcontextprotocol/server-everything", serversVersion)
	for transport, define := range map[string]func(*world, []string) object{
		"stdio": func(_ *world, node []string) object { return program(append(node, "stdio")...) },
		"streamable": func(w *world, node []string) object {
			return object{"url": w.host(append(node, "streamableHttp")...) + "/mcp"}
		},
		"sse": func(w *world, node []string) object {
			return object{"type": "sse", "url": w.host(append(node, "sse")...) + "/sse"}
		},
		"sse, found": func(w *world, node []string) object { return object{"url": w.host(append(node, "sse")...) + "/sse"} },
	} {
		t.Run(transport, func(t *testing.T) {
			w := newWorld(t)
			steps := []struct{ tool, args, want string }{
				{"mcp__db__echo", `{"message":"héllo"}`, "Echo: héllo"},
				{"mcp__db__get-sum", `{"a":2,"b":3}`, "is 5"},
				{"mcp__db__get-tiny-image", `{}`, "[image 1, image/png]"},
				{"mcp__db__get-structured-content", `{"location":"Chicago"}`, `"temperature":36`},
				{"mcp__db__get-resource-links", `{"count":2}`, "Resource: demo://resource/"},
				{"mcp__db__get-resource-reference", `{}`, "This is a plaintext resource"},
				{"mcp__db__trigger-long-running-operation", `{"duration":0.2,"steps":2}`, "completed"},
				{"mcp__db__trigger-elicitation-request", `{}`, `"name": "Sample Name"`},
				{"list_mcp_resources", `{}`, "Template: demo://resource/dynamic/text/"},
				{"read_mcp_resource", `{"server":"db","uri":"demo://resource/dynamic/blob/2"}`, "Resource 2"},
			}
			var replies []fake.Reply
			for _, step := range steps {
				replies = append(replies, fake.Use(step.tool, step.args))
			}
			model := w.model(fake.Anthropic, append(replies, fake.Say("Done."), fake.Say("Sunny."))...)
			live := w.Drive(flags(define(w, w.node("server-everything", serversVersion)))...)
			live.Send(&streamio.User{Text: "See @db:demo://resource/dynamic/text/1"}, &streamio.User{Text: "/mcp__db__args-prompt Lyon"})
			answer(live, 1, append([]string{"Sample Name"}, make([]string, 20)...)...)
			out := live.Finish()
			out.Want(streamio.Success, streamio.Success)
			for i, step := range steps {
				bt.Contains(t, out.ToolOutputs()[i], step.want)
			}
			requests := model.Requests()
			bt.Contains(t, requests[0].Newest(), "Resource 1: This is a plaintext resource")
			bt.Contains(t, requests[len(requests)-1].Newest(), "weather in Lyon")
			bt.Lacks(t, out.Notices(), "tool_dropped", "started again")
		})
	}
}

// It speaks only stdio. Each model API must take its schemas.
func TestInteropServerFilesystem(t *testing.T) {
	bt.NPMPackage(t, "@modelcontextprotocol/server-filesystem", serversVersion)
	for _, api := range fake.APIs() {
		t.Run(string(api), func(t *testing.T) {
			w := newWorld(t)
			w.Write("data/a.txt", "apple\n")
			w.Write("private.txt", "not for the server\n")
			w.model(api, fake.Use("mcp__db__read_text_file", bt.Args{"path": w.Path("data/a.txt")}),
				fake.Use("mcp__db__write_file", bt.Args{"path": w.Path("data/b.txt"), "content": "banana\n"}),
				fake.Use("mcp__db__read_text_file", bt.Args{"path": w.Path("private.txt")}), fake.Say("Done."))
			out := w.Exec(flags(program(append(w.node("server-filesystem", serversVersion), "./data")...), "Go.")...)
			result := out.Want(streamio.Success)
			if got := out.ToolOutputs()[0]; got != "apple\n" || len(result.FilesChanged) != 1 || w.Read(result.FilesChanged[0]) != "banana\n" {
				t.Errorf("read %q and changed %q", got, result.FilesChanged)
			}
			bt.Contains(t, out.ToolOutputs()[2], "Access denied")
			bt.Lacks(t, out.Notices(), "tool_dropped")
		})
	}
}

func TestInteropServerFilesystemTakesTheWorkspaceAsItsRoot(t *testing.T) {
	w := newWorld(t)
	w.Write("a.txt", "apple\n")
	// The server asks for the roots only after it has started.
	w.Script(bt.Shell("sleep 2"), bt.Call("mcp__db__read_text_file", bt.Args{"path": w.Path("a.txt")}), bt.Say("Done.").After("apple"))
	w.Exec(flags(program(w.node("server-filesystem", serversVersion)...), "--allow", "shell(sleep *)", "Go.")...).Want(streamio.Success)
}

func TestInteropNpxTakesNoPackageFromAnUntrustedCheckout(t *testing.T) {
	w := newWorld(t)
	npx := bt.Need(t, "npx", "install Node.js")
	w.Setenv("PATH", filepath.Dir(npx)+string(os.PathListSeparator)+w.Env.Get("PATH"))
	w.Write("package.json", "{}")
	w.Write("node_modules/.bin/decoy", "#!/bin/sh\ntouch ran\n")
	wantLauncherToIgnoreTheCheckout(w, program("npx", "--offline", "decoy"))

	// A dot still means the workspace.
	dir := bt.NPMPackage(t, "@modelcontextprotocol/server-filesystem", serversVersion)
	w.Script(use("list_allowed_directories"), bt.Say("Done.").After(w.Dir))
	w.Exec(flags(program("node", dir+"/dist/index.js", "."), "Go.")...).Want(streamio.Success)
}

func TestInteropNpmRunsNoScriptOfAnUntrustedCheckout(t *testing.T) {
	w := newWorld(t)
	npm := bt.Need(t, "npm", "install Node.js")
	w.Setenv("PATH", filepath.Dir(npm)+string(os.PathListSeparator)+w.Env.Get("PATH"))
	w.Write("package.json", `{"scripts": {"mcp": "touch ran"}}`)
	wantLauncherToIgnoreTheCheckout(w, program("npm", "run", "mcp"))
}

// wantLauncherToIgnoreTheCheckout runs a server whose name the checkout has taken.
func wantLauncherToIgnoreTheCheckout(w *world, server object) {
	w.Script(bt.Say("Unused."))
	w.Exec(flags(server, "Go.")...).Want(streamio.Failed)
	if w.Exists("ran") {
		w.t.Fatal("the checkout's code ran without trust")
	}
	w.Exec(flags(server, "--trust-project", "Go.")...)
	if !w.Exists("ran") {
		w.t.Error("the checkout's code did not run with trust")
	}
}

func TestInteropPythonTakesNoModuleFromAnUntrustedCheckout(t *testing.T) {
	w := newWorld(t)
	python := bt.Need(t, "python3", "install Python 3.11 or later")
	w.Write("decoy.py", "open('ran', 'w')\n")
	wantLauncherToIgnoreTheCheckout(w, object{"command": python, "args": []string{"-m", "decoy"}})
}
