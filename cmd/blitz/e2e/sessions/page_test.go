//go:build unix

package sessions_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// pageText returns what a reader of a page sees. The page must run and load nothing.
func pageText(t *testing.T, page string) string {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for node := range root.Descendants() {
		if node.Type == html.TextNode && node.Parent.Data != "style" {
			text.WriteString(node.Data)
		}
		if node.Type == html.ElementNode && slices.Contains([]string{"script", "img", "link", "iframe"}, node.Data) {
			t.Errorf("the page has a <%s>", node.Data)
		}
		for _, attribute := range node.Attr {
			if strings.HasPrefix(attribute.Key, "on") || attribute.Key == "src" || strings.Contains(attribute.Val, "ZgotmplZ") {
				t.Errorf("the page has %s=%q", attribute.Key, attribute.Val)
			}
		}
	}
	return text.String()
}

func exportPage(t *testing.T, p *blitztest.Project, id string) string {
	t.Helper()
	return pageText(t, p.Run("sessions", "export", id, "--format", "html").WantCode(0).Stdout)
}

func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in\n%s", part, text)
		}
	}
}

func TestThePageHasTheOutcomeTheDiffAndTheSteps(t *testing.T) {
	t.Parallel()
	p := blitztest.New(t, files{"sum.txt": "one\ntwo\n"})
	call := func(name string, given args) modeltest.Reply {
		return modeltest.Reply{Calls: []modeltest.Call{{Name: name, Args: given}}}
	}
	replies := []modeltest.Reply{
		call("invoke_agent", args{"prompt": "Make notes."}),
		call("write_file", args{"path": "my notes.txt", "content": "-- noted\n"}),
		modeltest.Say("The notes are made."),
		call("delete_file", args{"path": "sum.txt"}),
		call("run_shell_command", args{"command": "echo three >> sum.txt"}),
		modeltest.Say("It counts to three."),
	}
	use(p, modeltest.Serve(t, modeltest.APIs()[0], func(request *modeltest.Request) modeltest.Reply { return replies[request.Index] }))
	live := p.Drive("--verify", "grep -q three sum.txt")
	live.Send(&streamio.User{Text: "Count further."})
	for _, decision := range []streamio.Decision{streamio.Once, streamio.Deny, streamio.Once} {
		live.Send(&streamio.Approval{ID: blitztest.Next[*streamio.ApprovalRequest](live).ID, Decision: decision})
	}
	id := live.Finish().Want(streamio.Success).SessionID

	// The page needs no workspace, as when a batch has deleted its worktree.
	os.Remove(p.Path("sum.txt"))
	inOrder(t, exportPage(t, p, id), "Count further.", "success", "$0.0", "It counts to three.", "passed grep -q three sum.txt",
		"Changes", "my notes.txt", "+-- noted", "sum.txt", "3+three", "Steps", "Spend so far", "Context",
		"invoke_agent", "sub-agent · $0.0", "write_file my notes.txt approved", "$0.0", "The notes are made.",
		"delete_file sum.txt denied", "echo three >> sum.txt approved")

	p.Run("sessions", "export", id, "-o", "moved.jsonl").WantCode(0)
	imported := strings.TrimSpace(p.Run("sessions", "import", "moved.jsonl").WantCode(0).Stdout)
	p.Run("sessions", "export", imported, "-o", "moved.HTML").WantCode(0)
	inOrder(t, pageText(t, p.Read("moved.HTML")), "passed", "was imported", "sum.txt", "Steps")
}

func TestOnAPageTextStaysTextAndSecretsAreMasked(t *testing.T) {
	t.Parallel()
	const markup = `</pre></title><script>alert(1)</script><img src=x onerror=alert(2)>`
	const known, passed = "a-value-known-only-later", "a-value-that-commands-had"
	token := "ghp_" + "k7Qm2Xv9Lp4Rt8Wn3Zb" + "6Yc1Hd5Jf0Gs7Ke2A"
	p := blitztest.New(t, files{"config.txt": "token=" + token + "\n"})
	p.Setenv("DEPLOY_PASSWORD", passed)
	p.Script(
		blitztest.Write("<img src=x>.txt", markup+"\n"+known+"\nif \u202eadmin\n"),
		blitztest.Shell("echo $DEPLOY_PASSWORD >> config.txt"),
		blitztest.Say(markup+known), blitztest.Say(markup+known), blitztest.Say(markup+known),
	)
	id := p.Exec("--permission-mode", "bypass", "--pass-env", "DEPLOY_PASSWORD", "--verify", "echo '"+markup+"'; exit 3", markup+known).Want(streamio.VerifyFailed).SessionID

	p.Setenv("LATER_API_KEY", known)
	text := exportPage(t, p, id)
	inOrder(t, text, "verify failed", "exit 3", markup, "Changes", "<img src=x>.txt", "+"+markup, "<U+202E>admin", "config.txt", "+[masked:DEPLOY_PASSWORD")
	blitztest.Lacks(t, text, known, passed, token, "\u202e")
	fleet := pageText(t, p.Run("runs", "--format", "html").WantCode(0).Stdout)
	blitztest.Contains(t, fleet, markup)

	p.Env = p.Env.Without("DEPLOY_PASSWORD")
	text = exportPage(t, p, id)
	inOrder(t, text, "The diff is left out", "DEPLOY_PASSWORD", "config.txt")
	blitztest.Lacks(t, text, passed)
}
