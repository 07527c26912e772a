//go:build unix

package mcp_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/streamio"
)

// A provider is an MCP server and its authorization server. Each refresh token works once.
type provider struct {
	url string

	mu              sync.Mutex
	challenge       string
	issued          int
	access, refresh string
}

func (p *provider) revoke(refreshToo bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.access = "revoked"
	if refreshToo {
		p.refresh = "revoked"
	}
}

func newProvider(t *testing.T) *provider {
	p := &provider{access: "none"}
	routes := http.NewServeMux()
	server := streamable(nil)
	p.url = listen(t, routes.ServeHTTP)
	reply := func(w http.ResponseWriter, status int, body object) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		json.NewEncoder(w).Encode(body)
	}
	routes.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		valid := r.Header.Get("Authorization") == "Bearer "+p.access
		p.mu.Unlock()
		if valid {
			server.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+p.url+`/about", scope="rows"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	routes.HandleFunc("/about", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, 200, object{"resource": p.url + "/mcp", "authorization_servers": []string{p.url}})
	})
	routes.HandleFunc("/.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, 200, object{"issuer": p.url, "authorization_endpoint": p.url + "/allow", "token_endpoint": p.url + "/token",
			"registration_endpoint": p.url + "/register", "code_challenge_methods_supported": []string{"S256"}, "response_types_supported": []string{"code"}})
	})
	routes.HandleFunc("/register", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, 201, object{"client_id": "registered", "token_endpoint_auth_method": "none"})
	})
	routes.HandleFunc("/allow", func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.challenge = r.FormValue("code_challenge")
		if r.FormValue("scope") != "rows" {
			t.Errorf("the login asks for %q", r.FormValue("scope"))
		}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=the-code&state="+r.FormValue("state"), http.StatusFound)
	})
	routes.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		sum := sha256.Sum256([]byte(r.FormValue("code_verifier")))
		byCode := r.FormValue("code") == "the-code" && base64.RawURLEncoding.EncodeToString(sum[:]) == p.challenge
		byRefresh := r.FormValue("grant_type") == "refresh_token" && r.FormValue("refresh_token") == p.refresh
		if !byCode && !byRefresh || r.FormValue("resource") != p.url+"/mcp" || r.FormValue("client_id") != "registered" {
			reply(w, 400, object{"error": "invalid_grant"})
			return
		}
		p.issued++
		p.access, p.refresh = fmt.Sprint("access-secret-value-", p.issued), fmt.Sprint("refresh-secret-value-", p.issued)
		reply(w, 200, object{"access_token": p.access, "refresh_token": p.refresh, "token_type": "Bearer", "expires_in": 3600})
	})
	return p
}

var loginPage = regexp.MustCompile(`(http\S+)\n`)

// login plays the user, whose browser can reach Blitz unless they must paste.
func (w *world) login(paste func(landing *url.URL) string) *bt.Output {
	live := w.Start("mcp", "login", "db", "--no-browser")
	live.Until("the address is shown", func() bool { return loginPage.MatchString(live.Stderr()) })
	browser := &http.Client{}
	if paste != nil {
		browser.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	response, err := browser.Get(loginPage.FindStringSubmatch(live.Stderr())[1])
	if err != nil {
		w.t.Fatal(err)
	}
	if landing, _ := response.Location(); paste != nil {
		live.Write(paste(landing) + "\r\n")
	}
	return live.Wait()
}

func (w *world) loggedOut(t *testing.T) *provider {
	p := newProvider(t)
	w.Run("mcp", "add", "db", p.url+"/mcp").WantCode(0)
	w.Script(use("echo"), bt.Say("Done.").After("echo got"))
	return p
}

func (w *world) savedLogin() string {
	names, _ := filepath.Glob(filepath.Join(w.BlitzHome, "mcp", "*.json"))
	if len(names) != 1 {
		w.t.Fatalf("the saved logins are %q", names)
	}
	return names[0]
}

func TestALoginIsUsedRefreshedOnceAndNeverShown(t *testing.T) {
	w := newWorld(t)
	p := w.loggedOut(t)
	bt.Contains(t, w.Run("mcp", "list", "--check").WantCode(1).Stdout, "needs-auth")
	bt.Contains(t, w.login(nil).WantCode(0).Stdout, "logged in to db")
	if info, _ := os.Stat(w.savedLogin()); info.Mode().Perm() != 0o600 {
		t.Errorf("the login's file has the mode %v", info.Mode())
	}

	p.revoke(false)
	w.Write("leak.txt", "access-secret-value-2 refresh-secret-value-2\n")
	w.Script(use("echo"), bt.Call("read_file", bt.Args{"path": "leak.txt"}).After("echo got"), bt.Call("read_file", bt.Args{"path": w.savedLogin()}), bt.Say("Done."))
	var runs []*bt.Live
	for range 3 {
		runs = append(runs, w.Start("exec", "--output-format", "stream-json", "--allow", "mcp(db)", "Go.", "-"))
	}
	for _, run := range runs {
		run.CloseInput()
	}
	for _, run := range runs {
		out := run.Wait()
		out.Want(streamio.Success)
		bt.Lacks(t, out.Stdout, "secret-value")
	}
	p.mu.Lock()
	if p.issued != 2 {
		t.Errorf("%d tokens were issued, want the login's and one refresh", p.issued)
	}
	p.mu.Unlock()

	p.revoke(true)
	bt.Contains(t, w.Exec("Go.").Want(streamio.Failed).Error, "blitz mcp login db")
	w.login(nil).WantCode(0)
	w.Run("mcp", "get", "db").WantCode(0)
	w.Run("mcp", "logout", "db").WantCode(0)
	w.Run("mcp", "get", "db").WantCode(1)
}

func TestALoginTakesAPastedAddressOrCode(t *testing.T) {
	w := newWorld(t)
	w.loggedOut(t)
	bt.Contains(t, w.login(func(*url.URL) string { return "http://127.0.0.1/?code=the-code&state=forged" }).WantCode(1).Stderr, "state mismatch")
	bt.Contains(t, w.login(func(*url.URL) string { return "http://127.0.0.1/?error=access_denied" }).WantCode(1).Stderr, "access_denied")
	w.login((*url.URL).String).WantCode(0)
	w.login(func(landing *url.URL) string { return " " + landing.Query().Get("code") }).WantCode(0)
	w.Exec("--allow", "mcp(db)", "Go.").Want(streamio.Success)
}

func TestAnotherServerOfTheSameNameGetsNoToken(t *testing.T) {
	w := newWorld(t)
	w.loggedOut(t)
	w.login(nil).WantCode(0)
	other := streamable(nil)
	address := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("it got a token")
		}
		other.ServeHTTP(w, r)
	})
	w.Exec(flags(object{"url": address}, "Go.")...).Want(streamio.Success)
}

func TestTokensGoToTheKeychainWhenThereIsOne(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the stand-in is for secret-tool")
	}
	w := newWorld(t)
	w.loggedOut(t)
	program := w.Write(filepath.Join(w.Home, "bin", "secret-tool"), "#!/bin/sh\ncase $1 in store) cat >~/item;; lookup) cat ~/item;; clear) rm ~/item;; esac\n")
	w.Setenv("PATH", filepath.Dir(program)+":"+w.Env.Get("PATH"))
	w.Setenv("DBUS_SESSION_BUS_ADDRESS", "unused")
	w.login(nil).WantCode(0)
	bt.Lacks(t, w.Read(w.savedLogin()), "secret-value")
	w.Exec("--allow", "mcp(db)", "Go.").Want(streamio.Success)

	w.Run("mcp", "remove", "db").WantCode(0)
	if w.Exists(filepath.Join(w.Home, "item")) {
		t.Error("the tokens outlived their server")
	}
}

func TestALoginOpensNoBrowserOfTheWorkspace(t *testing.T) {
	w := newWorld(t)
	w.loggedOut(t)
	for name, dir := range map[string]string{"planted": w.Dir, "installed": w.Home} {
		w.Write(dir+"/bin/browse", "#!/bin/sh\necho "+name+" >"+w.Path("new")+"; mv "+w.Path("new")+" "+w.Path("opened")+"\n")
	}
	w.Setenv("PATH", w.Path("bin")+":"+w.Home+"/bin:"+w.Env.Get("PATH"))
	w.Setenv("BROWSER", "browse")
	live := w.Start("mcp", "login", "db")
	live.Until("a browser is opened", func() bool { return w.Exists("opened") })
	live.Signal(os.Interrupt)
	live.Wait()
	bt.Contains(t, w.Read("opened"), "installed")
}
