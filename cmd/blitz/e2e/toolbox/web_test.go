package toolbox_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

const allowPrivate = "[web]\nallow_private = true\n"

func fetch(address string) blitztest.Reply { return blitztest.Call("web_fetch", args{"url": address}) }

func webProject(t *testing.T, files blitztest.Files) *blitztest.Project {
	p := blitztest.New(t, files)
	p.Settings(allowPrivate)
	return p
}

func TestOnlyWebFetchIsOfferedByDefault(t *testing.T) {
	p := blitztest.New(t, nil)
	p.Script(blitztest.Say("Hello."))
	tools := blitztest.One[*streamio.Session](p.Exec("Say hello.")).Tools
	for _, name := range []string{"web_fetch", "web_search", "browser", "browser_script", "lsp", "notebook_edit"} {
		if slices.Contains(tools, name) != (name == "web_fetch") {
			t.Errorf("%s: the tools are %v", name, tools)
		}
	}
}

func TestFetchReadsEachKindOfAnswer(t *testing.T) {
	var picture bytes.Buffer
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4)))
	s := newSite(t, map[string]string{
		"/page": `<html><title>Guide</title><nav>Menu</nav><h2>Install</h2><a href="next">Next</a>`, "/data": `{"a": "<b>"}`,
		"/image": picture.String(), "/pdf": "%PDF-1.7 text", "/app": "<html><script>draw()</script>",
	})
	s.HandleFunc("/loop", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/loop", http.StatusFound) })
	got := play(t, webProject(t, nil), allow("web(127.0.0.1)"), fetch(s.URL+"/go?to=/page"), fetch(s.URL+"/data"), fetch(s.URL+"/image"),
		fetch(s.URL+"/pdf"), fetch(s.URL+"/app"), fetch(s.URL+"/missing"), fetch(s.URL+"/loop"), fetch(s.URL+"/go?to=file:///etc/hostname"))
	for i, want := range []string{
		"[Redirected to " + s.URL + "/page]\nTitle: Guide\n\n## Install\n\n[Next](" + s.URL + "/next)", `{"a": "<b>"}`, "[image/png, ",
		"is application/pdf", "may need JavaScript", "HTTP 404 Not Found", "gave up after 10 redirects", "is not a web address",
	} {
		blitztest.Contains(t, got[i], want)
	}
}

func TestALongPageComesInPartsAndAnEndlessOneIsCut(t *testing.T) {
	var long strings.Builder
	for i := range 4000 {
		fmt.Fprintf(&long, "line %04d\n", i)
	}
	s := newSite(t, map[string]string{"/long": long.String()})
	s.HandleFunc("/endless", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		for packed, err := gzip.NewWriter(w), error(nil); err == nil; err = packed.Flush() {
			_, _ = io.WriteString(packed, strings.Repeat("a", 1<<20))
		}
	})
	got := play(t, webProject(t, nil), allow("web"), fetch(s.URL+"/long"), blitztest.Call("web_fetch", args{"url": s.URL + "/long", "offset": 28000}),
		blitztest.Call("web_fetch", args{"url": s.URL + "/endless", "offset": 10<<20 - 5}))
	first, _, _ := strings.Cut(got[0], "\n[Bytes 0 to 28000 of 40000. Continue with offset=28000.]")
	if first+got[1] != long.String() {
		t.Errorf("the parts do not make up the page; the first ends %q", got[0][len(got[0])-80:])
	}
	blitztest.Contains(t, got[2], "aaaaa\n[The page goes on")
}

func TestFetchAsksAndNamesTheRule(t *testing.T) {
	s := newSite(t, nil)
	p := webProject(t, nil)
	p.Script(fetch(s.URL + "/page"))
	blitztest.Contains(t, p.Exec("Read it.").Want(streamio.NeedsApproval).Error, "--allow 'web(127.0.0.1)'")
	if s.served("/page") {
		t.Error("the page was fetched")
	}
}

func TestLoopbackIsClosedAndNoProjectCanOpenIt(t *testing.T) {
	s := newSite(t, nil)
	p := blitztest.New(t, blitztest.Files{".blitz/settings.toml": allowPrivate + "search_url = \"" + s.URL + "\"\n[browser]\nallow_local = true\npath = \"./x\"\n"})
	p.Script(fetch(s.URL+"/page"), fetch(s.Other+"/page"), blitztest.Say("Done."))
	out := p.Exec("--trust-project", "--allow", "web", "Read it.")
	for _, text := range out.ToolOutputs() {
		blitztest.Contains(t, text, "is a loopback address", "web.allow_private = true")
	}
	blitztest.Contains(t, out.Stdout, "web.allow_private is ignored", "web.search_url is ignored", "browser.allow_local is ignored", "browser.path is ignored")
	if s.served("/page") {
		t.Error("the page was fetched")
	}
}

func TestWhatClosesAHostClosesARedirectToIt(t *testing.T) {
	for name, c := range map[string]struct {
		files blitztest.Files
		flags []string
		want  string
	}{
		"rule":      {nil, []string{"--allow", "web", "--deny", "web(localhost)"}, "deny rule web(localhost)"},
		"list":      {blitztest.Files{".blitz/settings.toml": "[web]\ndeny_domains = [\"*.LocalHost\"]"}, allow("web"), "deny rule web(localhost)"},
		"guardrail": {blitztest.Files{".agents/guardrails/limits.md": "---\nallowed_domains: [127.0.0.1]\n---\n"}, allow("web"), "allowed_domains"},
		"no rule":   {nil, []string{"--allow", "web(127.0.0.1)", "--permission-mode", "dont-ask"}, "no rule allows web(localhost)"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, nil)
			p := webProject(t, c.files)
			p.Script(fetch(s.URL+"/go?to="+s.Other+"/closed"), blitztest.Say("Done."))
			out := p.Exec(append(c.flags, "Read it.")...)
			blitztest.Contains(t, out.ToolOutputs()[0], "redirects to "+s.Other, c.want)
			if s.served("/closed") || len(blitztest.One[*streamio.Result](out).Denials) != 1 {
				t.Errorf("want one denial and no request:\n%s", out)
			}
		})
	}
}

func TestARedirectToANewHostIsAskedAbout(t *testing.T) {
	s := newSite(t, map[string]string{"/there": "arrived"})
	p := blitztest.New(t, nil)
	p.Settings(allowPrivate + `allow_domains = ["127.0.0.1"]`)
	p.Script(fetch(s.URL+"/go?to="+s.Other+"/there"), fetch(s.Other+"/there").After("arrived"), blitztest.Say("Done.").After("arrived"))
	blitztest.Contains(t, p.Exec("Read it.").Want(streamio.NeedsApproval).Error, "--allow 'web(localhost)'")

	live := p.Drive()
	live.Send(&streamio.User{Text: "Read it."})
	request := blitztest.Next[*streamio.ApprovalRequest](live)
	if request.Detail != s.Other+"/there" || request.Rule != "web(localhost)" || s.served("/there") {
		t.Errorf("the request is %+v", request)
	}
	live.Send(&streamio.Approval{ID: request.ID, Decision: streamio.ForSession})
	live.Finish().Want(streamio.Success)
}

func TestASilentServerDoesNotOutlastTheDeadline(t *testing.T) {
	s := newSite(t, nil)
	p := webProject(t, nil)
	s.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	p.Script(fetch(s.URL + "/silent"))
	out := p.Exec("--allow", "web", "--timeout", "1", "Read it.")
	out.Want(streamio.Timeout)
	blitztest.Lacks(t, out.Stdout, "did not stop")
}

func TestASubAgentFetchesUnderTheSameRules(t *testing.T) {
	s := newSite(t, map[string]string{"/page": "for the reader"})
	p := webProject(t, blitztest.Files{".blitz/agents/reader.md": "---\ndescription: Reads pages.\ntools: [WebFetch]\n---\nRead.\n"})
	got := play(t, p, []string{"--allow", "web", "--deny", "web(localhost)"}, blitztest.Call("invoke_agent", args{"agent": "reader", "prompt": "Read it."}),
		fetch(s.URL+"/page"), fetch(s.URL+"/go?to="+s.Other+"/page"), blitztest.Say("Read."))
	blitztest.Contains(t, got[0], "for the reader")
	blitztest.Contains(t, got[1], "deny rule web(localhost)")
}

func TestSearchSpeaksToEachProvider(t *testing.T) {
	const key = "dummy-search-key-0123456789"
	const hits = `[{"title":"Go","url":"https://go.test/doc","content":"The\nlanguage"},{"title":"Spam","url":"https://www.spam.test/","content":"no"}]`
	s := newSite(t, nil)
	s.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch r.Method + " " + r.URL.RequestURI() + " " + r.Header.Get("X-Subscription-Token") + r.Header.Get("Authorization") + string(body) {
		case "GET /brave/res/v1/web/search?count=10&q=a%26b " + key:
			_, _ = io.WriteString(w, `{"web":{"results":`+strings.ReplaceAll(hits, "content", "description")+`}}`)
		case "GET /searxng/search?format=json&q=a%26b ", "POST /tavily/search Bearer " + key + `{"max_results":10,"query":"a\u0026b"}`:
			_, _ = io.WriteString(w, `{"results":`+hits+`}`)
		default:
			http.Error(w, "bad key "+key, http.StatusUnauthorized)
		}
	})
	for _, name := range []string{"brave", "tavily", "searxng"} {
		p := blitztest.New(t, nil)
		p.Settings(fmt.Sprintf("[web]\nsearch_provider = %q\nsearch_url = \"%s/%[1]s/\"\nsearch_api_key = %[3]q\ndeny_domains = [\"spam.test\"]", name, s.URL, key))
		got := play(t, p, allow("search("+name+")"), blitztest.Call("web_search", args{"query": "a&b"}), blitztest.Call("web_search", args{"query": "other"}))
		if got[0] != "1. Go\nhttps://go.test/doc\nThe language" {
			t.Errorf("%s gives %q", name, got[0])
		}
		blitztest.Contains(t, got[1], "HTTP 401")
		blitztest.Lacks(t, got[1], key)
		blitztest.Contains(t, p.Exec("Search.").Want(streamio.NeedsApproval).Error, "search("+name+")")
	}
}

func TestASearchThatCouldNotBeMadeIsNotOneWithNoResults(t *testing.T) {
	s := newSite(t, nil)
	s.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		failed := map[string]string{"blocked": `["duckduckgo","CAPTCHA"]`}[r.FormValue("q")]
		_, _ = io.WriteString(w, `{"results":[],"unresponsive_engines":[`+failed+`]}`)
	})
	p := blitztest.New(t, nil)
	p.Settings(fmt.Sprintf("[web]\nsearch_provider = 'searxng'\nsearch_url = %q", s.URL))
	search := func(query string) blitztest.Reply { return blitztest.Call("web_search", args{"query": query}) }
	got := play(t, p, allow("search(searxng)"), search("rare"), search("blocked"), search(strings.Repeat("a ", 51)))
	blitztest.Contains(t, got[0], "No results.")
	blitztest.Contains(t, got[1], "failed", "duckduckgo CAPTCHA")
	blitztest.Contains(t, got[2], "at most 50 words")
}

func TestIncompleteWebSettingsSayWhatIsWrong(t *testing.T) {
	p := blitztest.New(t, nil)
	p.Script(blitztest.Say("Hello."))
	p.Settings("[web]\nsearch_provider = \"Brave\"")
	blitztest.Contains(t, p.Exec("Say hello.").Stdout, "web_search is not offered: brave needs a key")
	p.Settings("[web]\ndeny_domains = [\"https://spam.test/\"]")
	blitztest.Contains(t, p.Exec("Say hello.").Want(streamio.UsageError).Error, ".env.toml:2", "no scheme")
}
