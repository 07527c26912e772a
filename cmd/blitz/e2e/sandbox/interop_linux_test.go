//go:build interop

package sandbox_test

import (
	"cmp"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/streamio"
)

// project is the machine's project, once its user is known to have the tool.
func project(m machine.Machine, version string, files blitztest.Files) *blitztest.Project {
	p := m.Project(files)
	home, _ := os.UserHomeDir()
	p.Setenv("RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")))
	p.Setenv("BLITZ_SANDBOX_SHELL", "external")
	if machine.Commands(m, p, nil, version)[0].IsError {
		m.Skipf("this user cannot run %q: install it for all users", version)
	}
	p.Env = p.Env.Without("BLITZ_SANDBOX_SHELL")
	return p
}

// asTheTest runs shell text as the test itself, with the variables added to its own.
func asTheTest(m machine.Machine, dir, text string, variables ...string) {
	m.Helper()
	cmd := exec.Command("bash", "-ec", text)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), variables...)
	if output, err := cmd.CombinedOutput(); err != nil {
		m.Fatalf("%s: %v\n%s", text, err, output)
	}
}

// someHost opens a host that has no packages, so the user's must still be used.
func someHost(t testing.TB) []string {
	return []string{"--allow-host", net.JoinHostPort(greeter(t, "127.0.0.1:0"))}
}

func TestInteropGoTest(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := project(m, "go version", blitztest.Files{"go.mod": "module app\n\ngo 1.22\n", "app_test.go": `package app

import ("net/http"; "net/http/httptest"; "testing"; "github.com/google/uuid")

func TestServer(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	t.TempDir()
	if _, err := http.Get(server.URL + "/" + uuid.NewString()); err != nil { t.Fatal(err) }
}
`})
		asTheTest(m, p.Dir, "go get github.com/google/uuid@v1.6.0", "GOMODCACHE="+filepath.Join(p.Home, "go/pkg/mod"), "GOFLAGS=-modcacherw")
		p.Setenv("CGO_ENABLED", "0")
		machine.Work(m, p, nil, "go test ./...")
		machine.Work(m, p, someHost(m), "go test -count=1 ./...")
		if p.Exists(filepath.Join(p.Home, ".cache", "go-build")) {
			m.Error("the user's build cache was written")
		}
	})
}

func TestInteropNpmTest(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := project(m, "npm --version", blitztest.Files{"package.json": `{"scripts":{"test":"node --test"}}`, "app.test.js": `
require("node:test")("server", async () => {
  const server = require("node:http").createServer((_, reply) => reply.end("7")).listen(0);
  const text = await (await fetch("http://localhost:" + server.address().port)).text();
  server.close().closeAllConnections();
  require("node:assert")(require("is-number")(text));
});`})
		asTheTest(m, p.Dir, "npm install --no-audit --omit-lockfile-registry-resolved=false is-number@7.0.0; rm -r node_modules", "npm_config_cache="+filepath.Join(p.Home, ".npm"))
		machine.Work(m, p, nil, "npm ci --offline --no-audit", "npm test")
	})
}

func TestInteropPytest(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := project(m, "pytest --version", blitztest.Files{"test_app.py": `
import multiprocessing, os, pty, socket

def test_work(tmp_path):
    (tmp_path / "file").write_text("x")
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        assert pool.map(abs, [-1]) == [1]
    master, terminal = pty.openpty()
    assert os.isatty(terminal)
    server = socket.create_server(("localhost", 0))
    socket.create_connection(server.getsockname()).send(b"x")
    assert server.accept()[0].recv(1) == b"x"
`})
		machine.Work(m, p, nil, "pytest -q")
	})
}

func TestInteropCargoTest(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := project(m, "cargo --version", blitztest.Files{
			"Cargo.toml": "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[dependencies]\nitoa = \"1\"\n",
			"src/lib.rs": "#[test]\nfn formats() { assert_eq!(itoa::Buffer::new().format(7), \"7\"); }\n",
		})
		asTheTest(m, p.Dir, "cargo fetch", "CARGO_HOME="+filepath.Join(p.Home, ".cargo"))
		machine.Work(m, p, nil, "cargo test")
		machine.Work(m, p, someHost(m), "cargo test")
	})
}

func TestInteropBackgroundServerWithCurl(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		p := project(m, "curl --version && node --version", blitztest.Files{"serve.js": `
const server = require("http").createServer((_, reply) => reply.end("served"))
  .listen(0, () => require("fs").writeFileSync("port", String(server.address().port)));`})
		p.Script(
			blitztest.Call("run_shell_command", blitztest.Args{"command": "node serve.js", "background": true}),
			blitztest.Shell("until [ -s port ]; do sleep 0.05; done; curl -sS localhost:$(cat port)"),
			blitztest.Say("Done.").After("served"),
		)
		p.Exec("--permission-mode", "bypass", "Go.").Want(streamio.Success)
	})
}

// The database is on another host, at the far end of a cable between two of
// the test's own networks, and is known only to the test's own name server.
func TestInteropDatabaseOnAnotherHost(t *testing.T) {
	machine.Each(t, func(m machine.Machine) {
		servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
		if _, err := exec.LookPath("ip"); err != nil || len(servers) == 0 {
			m.Skip("this needs: apt-get install postgresql iproute2")
		}
		machine.OwnNetwork(m.T, [4]byte{10, 9, 8, 7})
		p := project(m, "psql --version", nil)
		startDatabase(m, servers[0])
		asked := serveNames(m, p.Write(filepath.Join(p.Home, "resolv.conf"), "nameserver 127.0.0.1\n"))
		query := func(host string) string {
			return "PGCONNECT_TIMEOUT=10 psql -U tester -h " + host + " -tc 'select 6*7' postgres"
		}

		closed := machine.Commands(m, p, nil, query("10.1.1.2"), query("db.test"))
		blitztest.Contains(m, closed[0].Output, "Network is unreachable", "--allow-host")
		blitztest.Contains(m, closed[1].Output, "--allow-host")
		if names := asked(); names != "" {
			m.Errorf("the name server was asked for %s", names)
		}
		open := machine.Commands(m, p, []string{"--allow-host", "db.test:5432"}, query("db.test"), query("smuggled.test"))
		blitztest.Contains(m, open[0].Output, "42")
		blitztest.Lacks(m, open[1].Output+asked(), "42", "smuggled.test.")
		machine.Work(m, p, []string{"--allow-host", "10.1.1.2"}, query("10.1.1.2"))
		machine.Work(m, p, []string{"--allow-network"}, query("db.test"))

		// Fast Open connects with no call to connect, so only the socket's own binding stops it.
		p.Write("fast.py", `import socket, struct
s = socket.socket()
s.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", 1, 0))
try: s.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"")
except OSError: pass
try: s.sendto(b"x", socket.MSG_FASTOPEN, ("10.1.1.2", 5432)); print("reached", s.getpeername())
except OSError: print("stopped")
`)
		blitztest.Contains(m, machine.Commands(m, p, nil, "python3 fast.py")[0].Output, "stopped")
		blitztest.Contains(m, machine.Commands(m, p, []string{"--allow-network"}, "python3 fast.py")[0].Output, "reached")
	})
}

func startDatabase(m machine.Machine, programs string) {
	home := blitztest.New(m, nil).Home
	data := filepath.Join(home, "data")
	const user = "setpriv --reuid 4321 --regid 4321 --clear-groups "
	asTheTest(m, home, "chmod 755 .. .; install -do 4321 data; "+
		"echo tester:x:4321:4321::/:/bin/sh | cat /etc/passwd - >passwd; "+
		"unshare --mount sh -ec 'mount --bind passwd /etc/passwd; "+user+programs+"/initdb --no-sync -U tester data'; "+
		"echo 'host all all 0.0.0.0/0 trust' >>data/pg_hba.conf")
	server := exec.Command("sh", "-c", "exec "+user+programs+"/postgres -h 0.0.0.0 -k '' -D "+data)
	server.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if err := server.Start(); err != nil {
		m.Fatal(err)
	}
	m.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	})
	pid := strconv.Itoa(server.Process.Pid)
	asTheTest(m, home, "ip link add near type veth peer name far netns "+pid+"; ip address add 10.1.1.1/24 dev near; ip link set near up; "+
		"nsenter --net --target "+pid+" sh -ec 'ip address add 10.1.1.2/24 dev far; ip link set far up'; "+
		"timeout 60 sh -c 'until "+programs+"/pg_isready -h 10.1.1.2; do sleep 0.1; done'")
}

// serveNames answers every name with the database's address, and returns what it was asked.
func serveNames(m machine.Machine, resolvConf string) (asked func() string) {
	err := unix.Unshare(unix.CLONE_NEWNS)
	if err == nil {
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	}
	if err == nil {
		err = unix.Mount(resolvConf, "/etc/resolv.conf", "", unix.MS_BIND, "")
	}
	if err != nil {
		m.Fatal(err)
	}
	socket, err := net.ListenPacket("udp", "127.0.0.1:53")
	if err != nil {
		m.Fatal(err)
	}
	m.Cleanup(func() { _ = socket.Close() })
	var mu sync.Mutex
	var names []string
	go func() {
		for packet := make([]byte, 1500); ; {
			n, from, err := socket.ReadFrom(packet)
			var message dnsmessage.Message
			if err != nil || message.Unpack(packet[:n]) != nil {
				return
			}
			question := message.Questions[0]
			mu.Lock()
			names = append(names, question.Name.String())
			mu.Unlock()
			message.Response = true
			message.RecursionAvailable = true
			message.Additionals = nil
			if question.Type == dnsmessage.TypeA {
				header := dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}
				message.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: [4]byte{10, 1, 1, 2}}}}
			}
			reply, _ := message.Pack()
			_, _ = socket.WriteTo(reply, from)
		}
	}()
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return strings.Join(names, " ")
	}
}
