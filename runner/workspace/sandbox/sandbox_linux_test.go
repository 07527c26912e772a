package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox/host"
)

// A bench is a sandbox around a scratch workspace and home.
type bench struct {
	testing.TB
	*Sandbox
	work, home string

	mu      sync.Mutex
	notices []string
}

func newBench(t testing.TB, can abilities, change func(*Policy)) *bench {
	top := pathpolicy.Resolve(t.TempDir())
	b := &bench{TB: t, work: filepath.Join(top, "work"), home: filepath.Join(top, "home")}
	b.write(filepath.Join(b.work, "README"), "hello\n")
	b.write(filepath.Join(b.home, ".ssh", "id_rsa"), "canary-ssh\n")
	state := filepath.Join(b.home, ".blitz")
	// Pruning runs in the background, and would write while the folder is being removed.
	b.write(filepath.Join(state, "cache", "builds", "pruned"), "")
	paths, err := pathpolicy.New(pathpolicy.Config{Home: b.home, BlitzHome: state, Roots: []string{b.work}})
	if err != nil {
		t.Fatal(err)
	}
	self, _ := os.Executable()
	policy := Policy{
		Roots: []string{b.work}, Temp: filepath.Join(top, "temp"), Cache: filepath.Join(state, "cache"), State: filepath.Join(state, "sandbox"),
		Paths: paths, Env: env.List{"PATH=/usr/bin:/bin", "HOME=" + b.home}, Readable: []string{self},
		Notice: func(text string) {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.notices = append(b.notices, text)
		},
	}
	if change != nil {
		change(&policy)
	}
	b.Sandbox = New(policy)
	b.abilities = func() abilities { return can }
	t.Cleanup(b.Close)
	return b
}

func (b *bench) write(path, text string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		b.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		b.Fatal(err)
	}
}

func (b *bench) run(text string) Result {
	b.Helper()
	result, err := b.Run(b.Context(), text)
	if err != nil {
		b.Fatalf("%s: %v", text, err)
	}
	return result
}

func (b *bench) works(text string) string {
	b.Helper()
	result := b.run(text)
	if result.ExitCode != 0 {
		b.Fatalf("%s exited %d: %s", text, result.ExitCode, result.Output)
	}
	return result.Output
}

func (b *bench) fails(text, want string) {
	b.Helper()
	if result := b.run(text); result.ExitCode == 0 || !strings.Contains(result.Output, want) {
		b.Errorf("%s exited %d with %q, want a failure with %q", text, result.ExitCode, result.Output, want)
	}
}

// onEachKernel runs a test as this kernel is, and as one with an older Landlock or
// none would be, with namespaces and without.
func onEachKernel(t *testing.T, test func(*testing.T, abilities)) {
	have := detect()
	if have.lack != "" {
		t.Skip(have.lack)
	}
	for _, landlock := range []int{have.landlock, host.LandlockScopes - 2, 1, 0} {
		for _, namespaces := range []bool{true, false} {
			if landlock > have.landlock || landlock == 0 && !namespaces {
				continue
			}
			t.Run(fmt.Sprintf("landlock=%d,namespaces=%v", landlock, namespaces), func(t *testing.T) {
				if namespaces && !have.namespaces {
					t.Skip("this machine has no user namespaces")
				}
				t.Parallel()
				test(t, abilities{landlock: landlock, namespaces: namespaces})
			})
		}
	}
}

// probe is a command that runs this test binary as one of the clients in TestMain.
func probe(t *testing.T, args ...string) string {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return "GORACE=atexit_sleep_ms=0 SANDBOX_TEST_PROBE=1 " + self + " " + strings.Join(args, " ")
}

func TestMain(m *testing.M) {
	if os.Getenv("SANDBOX_TEST_PROBE") == "" {
		os.Exit(m.Run())
	}
	if os.Args[1] == "syscall" {
		var args [3]uintptr
		for i, arg := range os.Args[2:] {
			n, _ := strconv.Atoi(arg)
			args[i] = uintptr(n)
		}
		_, _, errno := unix.Syscall6(args[0], args[1], args[2], 0, 0, 0, 0)
		fmt.Println(errno)
		os.Exit(int(errno))
	}
	network := os.Args[1]
	address := os.Args[2]
	var err error
	if len(os.Args) > 3 { // serve it first
		var listener net.Listener
		if listener, err = net.Listen(network, address); err == nil {
			address = listener.Addr().String()
			go greet(listener)
		}
	}
	var conn net.Conn
	if err == nil {
		conn, err = net.Dial(network, address)
	}
	if err == nil && network == "udp" {
		_, err = io.WriteString(conn, "a datagram")
	} else if err == nil && !strings.HasSuffix(network, "gram") {
		_, err = io.Copy(os.Stdout, conn)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func greet(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		_, _ = io.WriteString(conn, "greetings")
		_ = conn.Close()
	}
}

func greeter(t *testing.T, network, address string) string {
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go greet(listener)
	return listener.Addr().String()
}

func TestFilesOutsideAreClosed(t *testing.T) {
	onEachKernel(t, func(t *testing.T, can abilities) {
		b := newBench(t, can, nil)
		notes := filepath.Join(b.home, "notes")
		key := filepath.Join(b.home, ".ssh", "id_rsa")
		b.write(notes, "mine\n")
		b.works(`mkdir d && echo a >d/f && sed -i s/a/b/ d/f && mv d/f "$TMPDIR" && echo >/dev/null && echo x >/dev/stderr`)
		b.fails("cat "+key, "--expose")
		b.fails("cat ~/.ssh/id_rsa", "--expose")
		b.fails("cat "+notes, "sandbox.shell_readable_paths")
		b.fails("ln -s "+key+" link && cat link", "")
		b.fails("ln "+key+" hard", "")
		b.fails("mv "+notes+" .", "")
		b.fails("touch /etc/made", "--add-dir")
		b.fails("test -w /etc", "")
		b.fails("grep -q . /etc/shadow", "")
		b.fails("test -w /proc/sys/kernel/domainname && exec 3>>/proc/sys/kernel/domainname", "")
		b.run("echo x >" + notes)
		if text, _ := os.ReadFile(notes); string(text) != "mine\n" {
			t.Errorf("the user's file holds %q", text)
		}
		if len(b.notices) > 0 {
			t.Errorf("notices: %q", b.notices)
		}
	})
}

func TestOtherProcessesAreOutOfReach(t *testing.T) {
	onEachKernel(t, func(t *testing.T, can abilities) {
		b := newBench(t, can, nil)
		pid := strconv.Itoa(os.Getpid())
		if !can.namespaces { // with them, the number is another process's
			b.fails("kill -0 "+pid, "not permitted")
		}
		b.works("ulimit -n && kill -0 0")
		b.fails("grep -c . /proc/"+pid+"/environ", "/environ: ")
		b.fails("cat /proc/$PPID/environ", "Permission denied")
		b.run(`for thread in /proc/$PPID/task/*; do kill -9 "${thread##*/}"; done`)
		other := strings.TrimSpace(b.works("sleep 100 >/dev/null 2>&1 & echo $!"))
		b.works("kill " + other)
	})
}

func TestSideDoorsAreShut(t *testing.T) {
	call := func(args ...any) string { return probe(t, "syscall", strings.TrimSpace(fmt.Sprintln(args...))) }
	onEachKernel(t, func(t *testing.T, can abilities) {
		b := newBench(t, can, nil)
		b.fails(call(unix.SYS_IO_URING_SETUP), "not implemented")
		b.fails(call(unix.SYS_OPEN_TREE), "not implemented")
		b.fails(call(unix.SYS_IOCTL, 0, unix.TIOCSTI), "not permitted")
		b.fails(call(unix.SYS_SOCKET, unix.AF_PACKET, unix.SOCK_RAW), "not supported")
		b.fails(call(unix.SYS_PTRACE, unix.PTRACE_SEIZE, os.Getpid()), "")
		b.works(`for thread in /proc/$PPID/task/*; do ` + call(unix.SYS_PTRACE, unix.PTRACE_SEIZE, "${thread##*/}") + ` && exit 1; done; true`)
		b.works("sleep 100 & " + call(unix.SYS_KILL, "$!", 0))
	})
}

func TestOnlyTheCommandsOwnSocketsAnswer(t *testing.T) {
	onEachKernel(t, func(t *testing.T, can abilities) {
		b := newBench(t, can, nil)
		b.works(probe(t, "tcp", "127.0.0.1:0", "serve") + " | grep greetings")
		b.works(probe(t, "unix", "own.sock", "serve") + " | grep greetings")

		dir, err := os.MkdirTemp("", "sock") // short enough for a socket's address
		if err != nil {
			t.Fatal(err)
		}
		defer os.RemoveAll(dir)
		outside := greeter(t, "unix", filepath.Join(dir, "engine"))
		b.fails(probe(t, "unix", outside), "Unix sockets and devices are closed")
		newBench(t, can, func(p *Policy) { p.Writable = []string{outside} }).works(probe(t, "unix", outside))
		b.fails("ln -s "+outside+" linked && "+probe(t, "unix", "linked"), "dial unix")
		b.fails(probe(t, "unix", greeter(t, "unix", "@"+dir)), "")
		log, err := net.ListenPacket("unixgram", filepath.Join(dir, "log"))
		if err != nil {
			t.Fatal(err)
		}
		defer log.Close()
		b.fails(probe(t, "unixgram", log.LocalAddr().String()), "dial unixgram")
		if can.namespaces {
			b.fails(probe(t, "tcp", greeter(t, "tcp", "127.0.0.1:0")), "--allow-host")
		} else {
			packets, err := net.ListenPacket("udp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer packets.Close()
			b.fails(probe(t, "udp", packets.LocalAddr().String()), "write: broken pipe")
		}
	})
}

func TestAllowedHostsAnswer(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "served") }))
	t.Cleanup(web.Close)
	onEachKernel(t, func(t *testing.T, can abilities) {
		allowed := greeter(t, "tcp", "127.0.0.1:0")
		other := greeter(t, "tcp", "127.0.0.1:0")
		_, port, _ := net.SplitHostPort(allowed)
		b := newBench(t, can, func(p *Policy) { p.Hosts = []string{"localhost:" + port, web.Listener.Addr().String()} })
		b.works(probe(t, "tcp", allowed) + " | grep greetings")
		b.works("grep greetings </dev/tcp/localhost/" + port)
		b.works(probe(t, "tcp", "127.0.0.1:0", "serve") + " | grep greetings")
		ask := `exec 3<>/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}; printf '%s HTTP/1.0\r\n\r\n' '%s' >&3; cat <&3`
		b.works(fmt.Sprintf(ask, "%s", "GET "+web.URL+"/") + " | grep served")
		b.works(fmt.Sprintf(ask, "%s", "CONNECT "+other) + " | grep 403")
		if can.namespaces {
			b.fails(probe(t, "tcp", other), "refused")
		}
	})
}

func TestBlockedFileInTheWorkspace(t *testing.T) {
	onEachKernel(t, func(t *testing.T, can abilities) {
		b := newBench(t, can, nil)
		secret := filepath.Join(b.work, "app", ".env")
		b.write(secret, "canary\n")
		if !can.namespaces {
			if _, err := b.Run(t.Context(), "true"); err == nil || !strings.Contains(err.Error(), "--expose app/.env") {
				t.Fatalf("got %v, want a refusal with the flag", err)
			}
			if err := os.Remove(secret); err != nil {
				t.Fatal(err)
			}
			b.works("true")
			return
		}
		b.fails("grep canary app/.env", "--expose app/.env")
		b.fails("mv app/.env moved", "")
		// Saving a file replaces it, and the mount goes with the old one.
		b.write(secret+".new", "canary\n")
		if err := os.Rename(secret+".new", secret); err != nil {
			t.Fatal(err)
		}
		b.fails("grep -r canary .", "")
		b.fails("mv app node_modules", "busy")
		b.works(`touch app/main.c && git init -q && git add app/main.c && git mv app/main.c .`)
	})
}

func TestCancelKillsOneCommandsWholeTree(t *testing.T) {
	onEachKernel(t, func(t *testing.T, can abilities) {
		b := newBench(t, can, nil)
		bystander := strings.TrimSpace(b.works("sleep 100 & echo $!"))
		job, err := b.Background(t.Context(), `(setsid env -i sh -c 'trap "" TERM; echo $$ >daemon.new; mv daemon.new daemon; exec sleep 100' &); sleep 100`)
		if err != nil {
			t.Fatal(err)
		}
		b.works("until [ -e daemon ]; do sleep 0.01; done")
		job.Kill()
		b.works(`! grep -s '^State:.[RS]' /proc/$(cat daemon)/status && kill -0 ` + bystander)
		if result, _ := job.Read(); !result.Killed {
			t.Errorf("got %+v, want it killed", result)
		}
	})
}

func TestNotStartedIsToldFromFailed(t *testing.T) {
	b := newBench(t, abilities{}, func(p *Policy) { p.Shell = Off })
	for text, want := range map[string]bool{
		"no-such-program": true, "./README": true, "if then": true,
		"false": false, "exit 127": false, "sh -c no-such-program": false, "no-such-program; true": false,
	} {
		if result := b.run(text); result.NotStarted != want {
			t.Errorf("%s: got %+v", text, result)
		}
	}
}

func TestStartJoinsPipesAndKeepsEnvironmentsApart(t *testing.T) {
	b := newBench(t, abilities{lack: "none here"}, nil)
	if _, err := b.Run(context.Background(), "true"); err == nil || !strings.Contains(err.Error(), "BLITZ_SANDBOX_SHELL=external") {
		t.Errorf("got %v, want a refusal with the remedy", err)
	}
	p, err := b.Start(Command{Args: []string{"sh", "-c", `read line; echo "$line $OWN$HOME"; echo warned >&2; exit 3`}, Env: env.List{"OWN=mine"}, Unconfined: true})
	if err != nil {
		t.Fatal(err)
	}
	defer closeFiles([]*os.File{p.Stdin, p.Stdout, p.Stderr})
	_, _ = p.Stdin.WriteString("in\n")
	out, _ := io.ReadAll(p.Stdout)
	warned, _ := io.ReadAll(p.Stderr)
	if code, err := p.Wait(); code != 3 || err != nil || string(out) != "in mine\n" || string(warned) != "warned\n" {
		t.Errorf("got %d, %v, %q, %q", code, err, out, warned)
	}
}

func BenchmarkStep(b *testing.B) {
	for _, namespaces := range []bool{true, false} {
		b.Run(fmt.Sprint("namespaces=", namespaces), func(b *testing.B) {
			can := detect()
			can.namespaces = namespaces
			box := newBench(b, can, nil)
			box.works("git init -q")
			for b.Loop() {
				box.works("echo hello")
			}
		})
	}
}

func BenchmarkFirstCommand(b *testing.B) {
	policy := newBench(b, detect(), nil).policy
	for b.Loop() {
		box := &bench{TB: b, Sandbox: New(policy)}
		box.works("echo hello")
		box.Close()
	}
}

func BenchmarkProbe(b *testing.B) {
	for b.Loop() {
		Probe(Policy{})
	}
}

func BenchmarkSurveyOf200000Files(b *testing.B) {
	box := newBench(b, detect(), nil)
	for dir := range 10_000 {
		first := filepath.Join(box.work, strconv.Itoa(dir/100), strconv.Itoa(dir), "file.go")
		box.write(first, "")
		for file := range 19 {
			if err := os.Link(first, fmt.Sprintf("%s.%d.js", first, file)); err != nil {
				b.Fatal(err)
			}
		}
	}
	for b.Loop() {
		if _, err := box.takeSurvey(); err != nil {
			b.Fatal(err)
		}
	}
}

func TestAScratchWorktreeIsClosedToTheOthers(t *testing.T) {
	onEachKernel(t, func(t *testing.T, can abilities) {
		var folder string
		b := newBench(t, can, func(p *Policy) {
			folder = p.Roots[0] + "/.blitz/worktrees"
			setUp := exec.CommandContext(t.Context(), "sh", "-ec", `git init -q; mkdir app; touch app/a; git add .; git -c user.name=a -c user.email=a@b commit -qm a
				for n in 1 2; do git worktree add -q .blitz/worktrees/scratch--$n; done`)
			setUp.Dir = p.Roots[0]
			setUp.Env = p.Env
			if said, err := setUp.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, said)
			}
			p.Roots = []string{folder + "/scratch--1/app"}
		})
		b.write(folder+"/scratch--1/.env", "canary\n")
		b.works("grep hello ../README " + b.work + "/README && touch b && git add b")
		b.fails("grep canary ../.env", "--expose")
		b.fails("cat ../../scratch--2/README", "outside the sandbox")
		b.write(folder+"/scratch--3/.env", "canary\n")
		b.fails("cat ../../scratch--3/.env", "[sandbox")
	})
}
