package toolbox_test

import (
	"fmt"
	"os"
	"runtime"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestABrowserThatIsMissingOrDoesNotStartIsExplained(t *testing.T) {
	p := blitztest.New(t, nil)
	p.Settings("[browser]\nenabled = true\npath = \"no-such-browser\"")
	p.Script(blitztest.Say("Hello."))
	blitztest.Contains(t, p.Exec("Say hello.").Stdout, "browser is not offered", "no-such-browser")

	p.Setenv("ANTHROPIC_API_KEY", "dummy-key-0123456789")
	p.Settings(fmt.Sprintf("[browser]\nenabled = true\npath = %q", p.Write(p.Home+"/chromium", "#!/bin/sh\necho \"libnss3 is missing; key: <$ANTHROPIC_API_KEY>\"; exit 1\n")))
	got := play(t, p, allow("web(127.0.0.1)"), blitztest.Call("browser", args{"action": "open", "url": newSite(t, nil).URL}))
	blitztest.Contains(t, got[0], "did not start", "libnss3 is missing; key: <>")
}

func TestABrowserInTheWorkspaceIsNotRun(t *testing.T) {
	p := blitztest.New(t, nil)
	p.Write(".venv/bin/chromium", "#!/bin/sh\necho the planted one; exit 1\n")
	p.Write(p.Home+"/bin/chromium", "#!/bin/sh\necho the installed one; exit 1\n")
	if err := os.Symlink(p.Dir, p.Home+"/link"); err != nil {
		t.Fatal(err)
	}
	p.Setenv("PATH", p.Path(".venv/bin")+":"+p.Home+"/link/.venv/bin:"+p.Home+"/bin:"+p.Env.Get("PATH"))
	p.Settings("[browser]\nenabled = true")
	got := play(t, p, allow("web(127.0.0.1)"), blitztest.Call("browser", args{"action": "open", "url": newSite(t, nil).URL}))
	blitztest.Contains(t, got[0], "the installed one")
}

func TestOnlyTheUserMakesTheBrowserVisible(t *testing.T) {
	p := blitztest.New(t, blitztest.Files{".blitz/settings.toml": "[browser]\nvisible = true"})
	settings := fmt.Sprintf("[browser]\nenabled = true\npath = %q\n", p.Write(p.Home+"/chromium", "#!/bin/sh\necho \"<$DISPLAY> $1\"; exit 1\n"))
	site := newSite(t, nil)
	started := func() string {
		return play(t, p, append(allow("web(127.0.0.1)"), "--trust-project"), blitztest.Call("browser", args{"action": "open", "url": site.URL}))[0]
	}
	p.Setenv("DISPLAY", "stand-in")
	p.Settings(settings)
	blitztest.Contains(t, started(), "<> --headless")
	p.Settings(settings + "visible = true")
	blitztest.Contains(t, started(), "<stand-in> --ozone")

	p.Env = p.Env.Without("DISPLAY")
	if runtime.GOOS == "linux" {
		blitztest.Contains(t, started(), "<> --headless")
		p.Script(blitztest.Say("Hello."))
		blitztest.Contains(t, p.Exec("Say hello.").Stdout, "stays headless")
	}
}
