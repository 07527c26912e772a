//go:build interop

package toolbox_test

import (
	"fmt"
	"image/png"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// The rules of these tests name only loopback hosts, so Chromium can reach nothing else.
func browserProject(t *testing.T, files blitztest.Files) *blitztest.Project {
	p := blitztest.New(t, files)
	p.Settings(fmt.Sprintf("[browser]\nenabled = true\nallow_local = true\npath = %q", blitztest.Need(t, "chromium", "install Debian's chromium")))
	return p
}

func open(address string) blitztest.Reply {
	return blitztest.Call("browser", args{"action": "open", "url": address})
}

func act(action, target, text string) blitztest.Reply {
	return blitztest.Call("browser", args{"action": action, "target": target, "text": text})
}

func script(code string) blitztest.Reply { return blitztest.Call("browser_script", args{"code": code}) }

const shop = `<!doctype html><meta charset=utf-8><title>Shop</title><h1>Order</h1><p hidden>unseen</p>
<form method=post action=/order><label for=n>Name</label><input id=n name=name value=old>
<select name=size><option value=s>Small<option value=l>Large</select><input type=checkbox name=gift><input type=date name=day></form>
<button onclick="confirm('Sure?') && fetch('/stock').then(r => r.text()).then(t => out.innerText = t); console.warn('clicked')">Check</button>
<p id=out></p><button disabled>Later</button><button form=f hidden>x</button><iframe srcdoc="<button onclick='this.innerText=&quot;Pressed&quot;'>Inner</button>"></iframe>
<script>document.forms[0].append(Object.assign(document.createElement('button'), {innerText: 'Buy'})); missing()</script>`

func TestInteropBrowserFillsInAForm(t *testing.T) {
	s := newSite(t, map[string]string{"/shop": shop, "/stock": "7 in stock"})
	p := browserProject(t, nil)
	s.HandleFunc("POST /order", func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	got := play(t, p, allow("web(127.0.0.1)", "browser_script"),
		act("read", "", ""), open(s.URL+"/shop"), act("click", "6", ""), act("select", "2", "Large"), act("click", "[name=gift]", ""), act("type", "4", "2027-01-02"),
		act("click", "8", ""), act("click", "7", ""), act("select", "2", "Huge"), act("click", "99", ""), act("console", "", ""), act("screenshot", "", ""),
		script(`let a = await Promise.resolve(2); fetch("/stock").then(r => ({a, status: r.status}))`), script("nope()"),
		act("type", "1", "Zoë\n"), act("screenshot", "", ""), open(s.URL+"/missing"))
	for i, want := range []string{
		"no page is open", "# Order\nName [1 text \"Name\" = \"old\"]", "7 in stock", "Small | *Large", "checked", `"2027-01-02"`,
		"Pressed", "7 is disabled", "it has Small | Large", "no element 99", "warning: clicked", "001.png",
		`{"a":2,"status":200}`, "nope is not defined", "name=Zo%C3%AB&size=l&gift=on&day=2027-01-02", "002.png", "HTTP 404",
	} {
		blitztest.Contains(t, got[i], want)
	}
	blitztest.Contains(t, got[2], `confirm dialog was accepted: "Sure?"`)
	blitztest.Contains(t, got[10], "missing is not defined")
	// A refusal here would be of a request that Chromium made of its own accord.
	blitztest.Lacks(t, strings.Join(got, "\n"), "unseen", "Not loaded")

	series, _ := filepath.Glob(filepath.Join(p.BlitzHome, "screenshots", "*", "*.png"))
	if len(series) != 2 {
		t.Fatalf("the series is %v", series)
	}
	if size, err := png.DecodeConfig(strings.NewReader(p.Read(series[0]))); err != nil || size.Width != 1280 || size.Height != 800 {
		t.Errorf("the screenshot is %+v, %v", size, err)
	}
	blitztest.Contains(t, p.Read(transcriptOf(t, p)), `"media_type":"image/png"`)
}

func transcriptOf(t *testing.T, p *blitztest.Project) string {
	found, _ := filepath.Glob(filepath.Join(p.BlitzHome, "sessions", "*", "*.jsonl"))
	if len(found) != 1 {
		t.Fatalf("the transcripts are %v", found)
	}
	return found[0]
}

func TestInteropBrowserKeepsAllTrafficToTheRules(t *testing.T) {
	s := newSite(t, map[string]string{"/page": `<!doctype html><img src=OTHER/closed><iframe src=OTHER/closed></iframe><script src=OTHER/closed></script>
<a id=link href=OTHER/closed target=_blank>out</a><button onclick="window.open('OTHER/closed')">pop</button>
<script>fetch("OTHER/closed"); new WebSocket("OTHER/closed".replace("http", "ws")); new Worker("/worker")</script>`, "/worker": `fetch("OTHER/closed")`})
	got := play(t, browserProject(t, nil), []string{"--allow", "web(127.0.0.1)", "--permission-mode", "dont-ask"},
		open(s.URL+"/page"), act("click", "button", ""), act("click", "#link", ""), open(s.URL+"/go?to="+s.Other+"/closed"), open(s.Other+"/closed"), script("1"))
	for i, want := range []string{"Not loaded from localhost", "in a new window", "the page leads to " + s.Other, "the page leads to " + s.Other, "Denied", "no rule allows browser_script"} {
		blitztest.Contains(t, got[i], want)
	}
	if s.served("/closed") {
		t.Error("the other host was reached")
	}
}

func TestInteropBrowserAsksBeforeAPageLeadsElsewhere(t *testing.T) {
	s := newSite(t, map[string]string{"/page": `<!doctype html><form method=post action=OTHER/echo><button name=sent value=yes>Send</button></form>`})
	p := browserProject(t, nil)
	s.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	// Calls of one reply keep their order.
	p.Script(blitztest.Reply{Calls: append(open(s.URL+"/page").Calls, act("click", "1", "").Calls...)}, blitztest.Say("Done.").After("sent=yes"))
	live := p.Drive("--allow", "web(127.0.0.1)")
	live.Send(&streamio.User{Text: "Send it."})
	request := blitztest.Next[*streamio.ApprovalRequest](live)
	if request.Rule != "web(localhost)" || s.served("/echo") {
		t.Errorf("the request is %+v", request)
	}
	live.Send(&streamio.Approval{ID: request.ID, Decision: streamio.Once})
	live.Finish().Want(streamio.Success)
}

func TestInteropBrowserShowsNoFileAndChangesNothingInPlanMode(t *testing.T) {
	p := browserProject(t, blitztest.Files{"private.txt": "the private words"})
	private := "file://" + p.Path("private.txt")
	s := newSite(t, map[string]string{"/page": `<!doctype html><iframe src=` + private + `></iframe><a href=` + private + `>file</a><input type=file><a href=/page download>get</a>`})
	got := play(t, p, allow("web(127.0.0.1)", "browser_script"), open(private), open("view-source:"+private), open(s.URL+"/go?to="+private), open(s.URL+"/page"),
		act("click", "1", ""), act("type", "2", p.Path("private.txt")), act("click", "3", ""), script(`fetch("`+private+`").then(r => r.text())`), script(`location = "`+private+`"`), act("read", "", ""))
	blitztest.Lacks(t, strings.Join(got, "\n"), "the private words")
	for i, want := range map[int]string{0: "not a web address", 1: "not a web address", 2: "did not load", 5: "takes no text", 7: "Failed to fetch", 9: s.URL + "/page"} {
		blitztest.Contains(t, got[i], want)
	}
	got = play(t, p, []string{"--allow", "web(127.0.0.1)", "--permission-mode", "plan"}, open(s.URL+"/page"), act("click", "1", ""))
	blitztest.Contains(t, got[0], "[1 link")
	blitztest.Contains(t, got[1], "plan mode")
}

func TestInteropBrowserNeedsAllowLocalAndATrueCertificate(t *testing.T) {
	s := newSite(t, nil)
	p := browserProject(t, nil)
	secure := httptest.NewTLSServer(s)
	defer secure.Close()
	blitztest.Contains(t, play(t, p, allow("web(127.0.0.1)"), open(secure.URL))[0], "ERR_CERT_AUTHORITY_INVALID")

	p.Settings("[browser]\nenabled = true")
	blitztest.Contains(t, play(t, p, allow("web(127.0.0.1)"), open(s.URL+"/page"))[0], "is a loopback address", "browser.allow_local = true")
	if s.served("/page") {
		t.Error("the page was loaded")
	}
}

func TestInteropBrowserReachesAnAppThatACommandServes(t *testing.T) {
	start, address := serveInSandbox(t)
	p := browserProject(t, blitztest.Files{"index.html": "<script src=app.js></script>", "app.js": "document.write('drawn by the app')"})
	got := play(t, p, allow("web(localhost)", "shell"), start, open(address))
	blitztest.Contains(t, got[1], "drawn by the app")
}

func TestInteropASubAgentHasItsOwnBrowserAndNothingIsLeft(t *testing.T) {
	s := newSite(t, map[string]string{"/first": "first page", "/second": "second page"})
	p := browserProject(t, blitztest.Files{".blitz/agents/tester.md": "---\ndescription: Tests pages.\n---\nTest.\n"})
	temp, err := os.MkdirTemp("", "b") // Chromium's socket needs a short path.
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(temp)
	p.Setenv("TMPDIR", temp)
	p.Script(open(s.URL+"/first"), blitztest.Call("invoke_agent", args{"agent": "tester", "prompt": "Look."}), open(s.URL+"/second"), blitztest.Say("Seen.").After("second page"),
		act("read", "", ""), script("for (;;);").After("first page"))
	live := p.Drive("--allow", "web(127.0.0.1),browser_script")
	live.Send(&streamio.User{Text: "Look."})
	for blitztest.Next[*streamio.ToolCall](live).Name != "browser_script" {
	}
	live.Signal(os.Interrupt)
	out := live.Wait()
	out.Want(streamio.Interrupted)
	blitztest.Lacks(t, out.Stdout, "did not stop")
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
	processes, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, name := range processes {
		if line, _ := os.ReadFile(name); strings.Contains(string(line), temp+"/") {
			t.Errorf("%.100q still runs", line)
		}
	}
}

// serveInSandbox is a command that serves the workspace on the commands' loopback.
func serveInSandbox(t *testing.T) (start blitztest.Reply, address string) {
	if err := exec.Command("/usr/bin/python3", "-c", "").Run(); err != nil {
		t.Fatal("/usr/bin/python3 is missing; install the system's package of Python")
	}
	// The port is one that this test has just held, in case the commands share the machine's loopback.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	port := listener.Addr().(*net.TCPAddr).Port
	return blitztest.Shell(fmt.Sprintf("/usr/bin/python3 -m http.server -b 127.0.0.1 %d >/dev/null 2>&1 & until (: </dev/tcp/127.0.0.1/%[1]d) 2>/dev/null; do sleep 0.05; done", port)),
		fmt.Sprintf("http://localhost:%d", port)
}

// Chromium's own sandbox is on for anyone but root.
func TestInteropBrowserWorksForAnOrdinaryUser(t *testing.T) {
	s := newSite(t, map[string]string{"/page": "<script>document.write(6 * 7 + ' drawn')</script>"})
	p := browserProject(t, nil)
	p.AsOrdinaryUser()
	blitztest.Contains(t, play(t, p, allow("web(127.0.0.1)"), open(s.URL+"/page"))[0], "42 drawn")
}

func TestInteropBrowserHasAWindowWhenVisible(t *testing.T) {
	screen := exec.Command(blitztest.Need(t, "Xvfb", "install Debian's xvfb"), "-displayfd", "1", "-nolisten", "tcp")
	said, _ := screen.StdoutPipe()
	if err := screen.Start(); err != nil {
		t.Fatal(err)
	}
	defer screen.Wait()
	defer screen.Process.Signal(os.Interrupt)
	var display string
	if _, err := fmt.Fscan(said, &display); err != nil {
		t.Fatal(err)
	}
	s := newSite(t, map[string]string{"/shop": shop, "/stock": "7 in stock"})
	p := browserProject(t, nil)
	p.Settings(p.Read(p.BlitzHome+"/.env.toml") + "\nvisible = true")
	p.Setenv("DISPLAY", ":"+display)
	got := play(t, p, allow("web(127.0.0.1)", "browser_script"), open(s.URL+"/shop"), act("click", "6", ""), act("screenshot", "", ""), script("navigator.userAgent"))
	blitztest.Contains(t, strings.Join(got, "\n"), "# Order", "7 in stock", "001.png", " Chrome/")
	blitztest.Lacks(t, got[3], "Headless")
}
