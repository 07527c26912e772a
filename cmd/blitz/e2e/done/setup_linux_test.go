package done_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func TestWhatSetupMakesAndExportsReachesCommandsAndChecks(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := m.Project(nil)
		p.Script(blitztest.Shell(`mytool && echo "$FLAVOUR" > made`), blitztest.Say("Done."))
		result := p.Exec("--permission-mode", "sandboxed",
			"--setup", `mkdir -p ~/bin "$TMPDIR/x"; printf '#!/bin/sh\necho works' > ~/bin/mytool; chmod +x ~/bin/mytool; export PATH=~/bin:$PATH; touch lock`,
			"--setup", "mytool; trap true EXIT; export FLAVOUR='two\nlines'",
			"--verify", `mytool; test -d "$TMPDIR/x"; test -n "$FLAVOUR"`, "Go.").Want(streamio.Success)
		blitztest.Equal(m, "files", result.FilesChanged, []string{"made"})
		blitztest.Equal(m, "the variable", p.Read("made"), "two\nlines\n")
	})
}

func TestOnlySetupHasTheNetworkAndItHasNoKey(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		if !m.Namespaces {
			m.Skip("without namespaces, commands share the machine's loopback")
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			m.Fatal(err)
		}
		defer listener.Close()
		connect := fmt.Sprintf("echo > /dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port)
		p := m.Project(nil)
		p.Setenv("OPENAI_API_KEY", "dummy-key-for-setup-1234")
		results := machine.Commands(m, p, []string{"--setup", connect + `; test -z "$OPENAI_API_KEY"`}, connect)
		blitztest.Equal(m, "the command failed", results[0].IsError, true)
	})
}

func TestAFailedSetupSpendsNothing(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	server := serve(p, modeltest.New(t, modeltest.Anthropic))
	live := p.Drive("--setup", "echo no such package; exit 9")
	live.Send(&streamio.User{Text: "One."}, &streamio.User{Text: "Two."})
	blitztest.Contains(t, live.Finish().Want(streamio.Failed, streamio.Failed).Error, "exit code 9", "no such package")
	blitztest.Equal(t, "requests", len(server.Requests()), 0)
}

func TestSetupRunsOnceARunAndAgainForAResumedTurn(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, nil)
	p.Script(blitztest.Say("One."), blitztest.Call("glob", blitztest.Args{"pattern": "*"}))
	live := p.Drive("--setup", "echo ran >> log; export READY=1", "--verify", `test "$READY"`, "--max-turns", "2")
	live.Send(&streamio.User{Text: "One."}, &streamio.User{Text: "Two."})
	live.Finish().Want(streamio.Success, streamio.MaxTurns)
	p.Script(blitztest.Say("Two."))
	p.Exec("--continue").Want(streamio.Success)
	blitztest.Equal(t, "runs", p.Read("log"), "ran\nran\n")
}

func TestABatchTaskHasItsOwnSetup(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{"a": ""})
	p.Commit()
	p.Script(blitztest.Say("Done."))
	out := p.Pipe(`{"id":1,"prompt":"Go.","setup":"export B=$A-b; touch installed","verify":"test $B = a-b -a -e installed"}`, "batch", "-", "--setup", "export A=a")
	blitztest.Contains(t, out.WantCode(0).Stdout, `"files_changed":[]`)
	blitztest.Equal(t, "setup ran in the user's checkout", p.Exists("installed"), false)
}

func TestTheModelIsToldItsTerms(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, blitztest.Files{"old.txt": "a"})
	p.Commit()
	p.Write("old.txt", "b")
	p.Write(".env", "A=1")
	server := serve(p, modeltest.Serve(t, modeltest.Anthropic, func(*modeltest.Request) modeltest.Reply { return modeltest.Say("Done.") }))
	flags := []string{"--allow", "shell(cargo test *)", "--deny", "write(vendor/**)", "--allow-host", "registry.example", "--verify", "test -d ."}
	p.Exec(append(flags, "--permission-mode", "accept-edits", "One.")...).Want(streamio.Success)
	p.Exec(append(flags, "--permission-mode", "accept-edits", "--continue", "Two.")...).Want(streamio.Success)
	p.Exec(append(flags, "--permission-mode", "sandboxed", "--continue", "Three.")...).Want(streamio.Success)

	requests := server.Requests()
	blitztest.Contains(t, requests[0].System, "Mode accept-edits", "shell(cargo test *)", "write(vendor/**)", "registry.example", "test -d .")
	blitztest.Contains(t, requests[0].Newest(), " M old.txt")
	blitztest.Lacks(t, requests[0].Newest(), ".env")
	blitztest.Equal(t, "the second prompt", strings.TrimSpace(requests[1].Newest()), "Two.")
	blitztest.Contains(t, requests[2].Newest(), "Mode sandboxed")
	blitztest.Equal(t, "the cache holds", requests[2].Extends(requests[0]), true)
}
