package gitguard

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

func changeOf(before []line) configChange {
	return configChange{before: before, canWrite: func(path string) bool { return strings.HasPrefix(path, "/work/") }}
}

// Git itself is the judge of what a file means.
func TestWhatPassesAsHarmlessGivesGitNothingToRun(t *testing.T) {
	file := filepath.Join(t.TempDir(), "config")
	pieces := rapid.SampledFrom([]string{
		"[user]\n", "[core]\n", "[core]", "[CORE]\r\n", `[branch "a"]`, `[branch "a"][core]`, `[branch "a\"]`, "[user]\r[core]\n",
		"\n", "\n", "\r", "\\\n", "\\\r\n", "\\\\\n", "# note", "; note", `"`, " ", "\ufeff", "\x00",
		"name = x", "name = x\n", "fsmonitor = run\n", "pager=run", "merge = x\n",
	})
	rapid.Check(t, func(t *rapid.T) {
		// What is left once the harmful lines are dropped must pass, as it does for a new repository.
		var kept []line
		for _, l := range parse(strings.Join(rapid.SliceOfN(pieces, 3, 25).Draw(t, "pieces"), "")) {
			if changeOf(nil).harmless(l) {
				kept = append(kept, l)
			}
		}
		text := join(kept)
		if len(changeOf(nil).harmful(parse(text))) > 0 {
			return
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		names, _ := exec.Command("git", "config", "--file", file, "--list", "--name-only").Output()
		if strings.Contains(string(names), "fsmonitor") || strings.Contains(string(names), "pager") {
			t.Fatalf("git reads %q as %q", text, names)
		}
	})
}

func TestHarmfulChanges(t *testing.T) {
	const before = "[core]\n\tpager = less\n[remote \"origin\"]\n\turl = https://forge.test/a\n"
	for added, want := range map[string]bool{
		"[user]\n\tname = Tester\n":                                       false,
		"[branch \"a/b\"]\n\tremote = origin\n\tmerge = refs/heads/a\n":   false,
		"[remote \"fork\"]\n\turl = https://forge.test/b\n":               false,
		"[branch \"a\"]\n\tvscode-merge-base = origin/main\n":             false,
		"[branch \"a\"]\n\tpushRemote = fork\n":                           false,
		"[branch \"a\"]\n\tpushRemote = ./planted\n":                      true,
		"[lfs \"https://forge.test/a.git/info/lfs\"]\n\taccess = basic\n": false,
		"[core]\n\tpager = less\n":                                        false,
		"[pager]\n\tpager = less\n":                                       true,
		"[core]\n\tpager = run\n":                                         true,
		"[user] name = x\n":                                               true,
		"[alias]\n\tst = !run\n":                                          true,
		"[remote \"fork\"]\n\turl = ext::run\n":                           true,
		"[remote \"origin\"]\n\turl = https://other.test/a\n":             true,
		"[branch \"main\"]\n\tremote = ./planted\n":                       true,
		"[remote \"disk\"]\n\turl = /srv/app.git\n":                       false,
		"[remote \"disk\"]\n\turl = /work/app.git\n":                      true,
		"[submodule \"a\"]\n\tupdate = !run\n":                            true,
		"[core]\n\tworktree = ..\n":                                       true,
		"[user]\n\tname = x # \\\n[core]\n\tname = y\n\tfsmonitor = z\n":  true,
	} {
		if got := len(changeOf(parse(before)).harmful(parse(before+added))) > 0; got != want {
			t.Errorf("%q: harmful is %v", added, got)
		}
	}
}

const withCredentials = "[remote \"origin\"]\n\turl = https://me:s3cret@forge.test/a\n" +
	"[url \"https://me:s3cret@forge.test/\"]\n\tinsteadOf = forge:\n" +
	"[http \"https://forge.test/\"]\n\textraheader = AUTHORIZATION: basic s3cret\n"

func TestCredentialsAreFoundHoweverTheFileIsSaved(t *testing.T) {
	for _, text := range []string{
		withCredentials, "\ufeff" + withCredentials, strings.ReplaceAll(withCredentials, "\n", "\r\n"), strings.ToUpper(withCredentials),
		strings.TrimSpace(withCredentials), strings.ReplaceAll(withCredentials, "\n", " \n\n"),
	} {
		cleaned, _ := clean(text)
		if strings.Contains(strings.ToLower(cleaned), "s3cret") || restore(text, cleaned) != text {
			t.Errorf("%q became %q", text, cleaned)
		}
	}
}

func TestCredentialsReturnOnlyToTheirOwnPlace(t *testing.T) {
	cleaned, _ := clean(withCredentials)
	const added = "[user]\n\tname = Tester\n"
	if got := restore(withCredentials, added+cleaned); got != added+withCredentials {
		t.Errorf("got %q", got)
	}
	if got := restore(withCredentials, strings.ReplaceAll(cleaned, "forge.test", "other.test")); strings.Contains(got, "s3cret") {
		t.Errorf("got %q", got)
	}
}

func TestTheLastGuardPutsCredentialsBack(t *testing.T) {
	work := t.TempDir()
	state := t.TempDir()
	config := filepath.Join(work, ".git", "config")
	_ = os.Mkdir(filepath.Dir(config), 0o700)
	if err := os.WriteFile(config, []byte(withCredentials), 0o600); err != nil {
		t.Fatal(err)
	}
	var guards []*Guard
	for range 3 {
		g := New(Config{WorkTrees: []string{work}, Writable: []string{work}, State: state})
		if err := g.RemoveCredentials(); err != nil {
			t.Fatal(err)
		}
		guards = append(guards, g)
	}
	_ = guards[0].held[config].Unlock() // as when its program is killed
	guards[1].Close()
	if strings.Contains(readText(config), "s3cret") {
		t.Error("the credentials came back while commands could run")
	}
	guards[2].Close()
	if readText(config) != withCredentials {
		t.Errorf("got %q", readText(config))
	}
}

// The tasks of a batch share one repository, and start and end at any time.
func TestGuardsSideBySideNeverSeeACredentialOrLoseTheFile(t *testing.T) {
	work := t.TempDir()
	state := t.TempDir()
	config := filepath.Join(work, ".git", "config")
	_ = os.Mkdir(filepath.Dir(config), 0o700)
	if err := os.WriteFile(config, []byte(withCredentials), 0o600); err != nil {
		t.Fatal(err)
	}
	want, _ := clean(withCredentials)
	for round := 0; round < 10 && !t.Failed(); round++ {
		var runs sync.WaitGroup
		for range 8 {
			runs.Go(func() {
				g := New(Config{WorkTrees: []string{work}, Writable: []string{work}, State: state})
				if err := g.RemoveCredentials(); err != nil {
					t.Error(err)
				}
				ended := g.Watch(0)
				if text := readText(config); text != want {
					t.Errorf("a command finds %q", text)
				}
				if reports := append(ended(true), g.Close()...); len(reports) > 0 {
					t.Errorf("reports: %q", reports)
				}
			})
		}
		runs.Wait()
		if readText(config) != withCredentials {
			t.Errorf("the file is left as %q", readText(config))
		}
	}
}
