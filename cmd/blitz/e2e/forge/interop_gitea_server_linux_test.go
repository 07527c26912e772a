//go:build interop

package forge_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

const giteaPassword = "a-made-up-password"

const giteaSettings = `RUN_USER = %s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = http://127.0.0.1:%[2]d/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[queue]
TYPE = immediate
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

// A giteaServer is a real Gitea on loopback, whose administrator is acme.
type giteaServer struct {
	t   *testing.T
	url string
}

// installGitea keeps it where an ordinary user can reach it, since Gitea refuses to run as root.
func installGitea(t *testing.T) string {
	prefix := filepath.Join("/var/tmp", fmt.Sprint("blitz-interop-", os.Getuid()), "gitea-1.25")
	program := filepath.Join(prefix, "bin", "gitea")
	if _, err := os.Stat(program); err != nil {
		micromamba := blitztest.Need(t, "micromamba", "it would install Gitea")
		install := exec.Command(micromamba, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", "gitea=1.25")
		if out, err := install.CombinedOutput(); err != nil {
			t.Fatalf("install Gitea: %v\n%s", err, out)
		}
	}
	return program
}

func startGitea(t *testing.T) *giteaServer {
	program := installGitea(t)
	account, err := user.Current()
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	dir, _ := os.MkdirTemp("", "gitea-")
	t.Cleanup(func() { os.RemoveAll(dir) })
	if os.Getuid() == 0 {
		account, err = user.Lookup("nobody")
		id, _ := strconv.Atoi(account.Uid)
		attributes.Credential = &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
		os.Chown(dir, id, id)
	}
	if err != nil {
		t.Fatal(err)
	}
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	port := listener.Addr().(*net.TCPAddr).Port
	listener.Close()
	settings := filepath.Join(dir, "app.ini")
	os.WriteFile(settings, fmt.Appendf(nil, giteaSettings, account.Username, port), 0o600)
	if id := attributes.Credential; id != nil {
		os.Chown(settings, int(id.Uid), int(id.Gid))
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"--work-path", dir, "--config", settings}, args...)...)
		cmd.Dir = dir
		cmd.Env = []string{"HOME=" + dir, "USER=" + account.Username, "PATH=/usr/local/bin:/usr/bin:/bin"}
		cmd.SysProcAttr = attributes
		return cmd
	}
	admin := []string{"admin", "user", "create", "--admin", "--username", "acme", "--password", giteaPassword, "--email", "acme@example.com", "--must-change-password=false"}
	for _, args := range [][]string{{"migrate"}, admin} {
		if out, err := command(args...).CombinedOutput(); err != nil {
			t.Fatalf("gitea %s: %v\n%s", args[0], err, out)
		}
	}
	server := command("web")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		server.Process.Kill()
		server.Wait()
	})
	g := &giteaServer{t: t, url: fmt.Sprint("http://127.0.0.1:", port)}
	g.await("Gitea to start", func() bool {
		_, err := http.Get(g.url + "/api/healthz")
		return err == nil
	})
	return g
}

// await polls, since Gitea does much of its work after it has answered.
func (g *giteaServer) await(what string, happened func() bool) {
	g.t.Helper()
	for end := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(end) {
			g.t.Fatal("waited in vain for " + what)
		}
	}
}

// call uses the API as a user.
func (g *giteaServer) call(login, method, path string, body, into any) {
	g.t.Helper()
	g.send(method, "/api/v1"+path, func(r *http.Request) { r.SetBasicAuth(login, giteaPassword) }, body, into)
}

func (g *giteaServer) send(method, path string, authorize func(*http.Request), body, into any) {
	g.t.Helper()
	data, _ := json.Marshal(body)
	request, _ := http.NewRequest(method, g.url+path, bytes.NewReader(data))
	request.Header.Set("Content-Type", "application/json")
	authorize(request)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		g.t.Fatal(err)
	}
	defer response.Body.Close()
	data, _ = io.ReadAll(response.Body)
	if response.StatusCode >= 300 || into != nil && json.Unmarshal(data, into) != nil {
		g.t.Fatalf("%s %s: %s: %s", method, path, response.Status, data)
	}
}
