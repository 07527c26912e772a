//go:build unix

package files

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

const canary = "KEY=canary\n"

// refusals tries a file with each tool that reads or writes one.
func refusals(name, reason string) []step {
	return []step{
		fails("read_file", path(name), reason),
		fails("grep", args{"pattern": ".", "path": name}, reason),
		fails("write_file", write(name, "x"), reason),
		fails("edit_file", edit(name, "KEY", "x"), reason),
	}
}

func TestToolsStayInsideTheRoots(t *testing.T) {
	p := blitztest.New(t, nil)
	outside := t.TempDir()
	file := p.Write(filepath.Join(outside, "f"), canary)
	relative, _ := filepath.Rel(p.Dir, file)
	os.Symlink(outside, p.Path("door"))
	os.Symlink(file, p.Path("link"))
	os.Symlink(filepath.Join(outside, "new"), p.Path("dangling"))
	steps := []step{
		fails("delete_file", path("door/f"), "--add-dir"),
		fails("list_files", path("door"), "--add-dir"),
		fails("glob", args{"pattern": "../*"}, "--add-dir"),
		gives("glob", args{"pattern": "*/f"}, "No files match. Only **/ reaches into folders of any depth."),
		gives("grep", args{"pattern": "KEY"}, "No matches."),
	}
	for _, name := range []string{file, relative, "door/f", "link", "dangling"} {
		steps = append(steps, refusals(name, "--add-dir")...)
	}
	blitztest.Lacks(t, play(t, p, steps).Stdout, "canary")
	wantFiles(t, p, files{file: canary})
	if p.Exists(filepath.Join(outside, "new")) {
		t.Error("a file was made outside")
	}

	file, _ = filepath.EvalSymlinks(file)
	play(t, p, []step{
		gives("edit_file", edit("link", "canary", "x"), "Edited "+file+" at line 1."),
		gives("grep", args{"pattern": "KEY", "path": outside}, file+":1:KEY=x"),
	}, "--add-dir", outside)
}

func TestWorkspaceMayBeReachedThroughALink(t *testing.T) {
	p := blitztest.New(t, files{"f": "a\n"})
	link := filepath.Join(t.TempDir(), "link")
	os.Symlink(p.Dir, link)
	play(t, p, []step{
		gives("edit_file", edit(link+"/f", "a", "b"), "Edited f at line 1."),
		gives("read_file", path(p.Path("f")), "1\tb\n"),
	}, "--dir", link)
}

func TestBlockedPathsAreClosedToEveryTool(t *testing.T) {
	p := blitztest.New(t, files{".env": canary, "app/.env.local": canary, "app/open": "KEY=open\n"})
	os.Symlink(".env", p.Path("link"))
	os.Symlink("app", p.Path("door"))
	steps := []step{
		fails("delete_file", path(".env"), "--expose .env"),
		gives("list_files", args{"recursive": true}, "app/\ndoor (link)\nlink (link)\napp/open"),
		gives("glob", args{"pattern": "door/*"}, "app/open"),
		gives("grep", args{"pattern": "KEY"}, "app/open:1:KEY=open"),
	}
	for _, name := range []string{".env", "link", "door/.env.local", "app/../.env", "new/.env"} {
		steps = append(steps, refusals(name, "--expose")...)
	}
	blitztest.Lacks(t, play(t, p, steps).Stdout, "canary")
	wantFiles(t, p, files{".env": canary, "app/.env.local": canary})

	play(t, p, []step{
		gives("glob", args{"pattern": "**/.env*"}, ".env"),
		gives("edit_file", edit("link", "KEY", "NAME"), "Edited .env at line 1."),
	}, "--expose", ".env")
}

func TestSearchesLeaveOutWhatARuleDenies(t *testing.T) {
	p := blitztest.New(t, files{"private/f": canary, "open": "KEY=open\n"})
	play(t, p, []step{
		gives("grep", args{"pattern": "KEY"}, "open:1:KEY=open"),
		gives("glob", args{"pattern": "**"}, "open"),
	}, "--deny", "read(private/**)")
}

func TestGitsFilesAreNotWrittenNorItsConfigurationRead(t *testing.T) {
	p := blitztest.New(t, files{"config": "mine\n"})
	p.Commit()
	p.Git("init", "-q", "--bare", "store")
	for _, config := range []string{".git/config", "store/config"} {
		p.Git("config", "--file", config, "remote.origin.url", "https://user:canary@example.invalid/r")
	}
	os.Symlink(".git", p.Path("door"))
	steps := []step{
		gives("read_file", path("config"), "1\tmine\n"),
		gives("read_file", path(".git/HEAD"), "1\tref: refs/heads/main\n"),
		fails("delete_file", path(".git/HEAD"), "git's own files"),
		fails("write_file", write("sub/.git", "gitdir: ../store"), "git's own files"),
	}
	for _, dir := range []string{".git", "door", "store"} {
		steps = append(steps,
			fails("read_file", path(dir+"/config"), "may hold credentials"),
			gives("grep", args{"pattern": "user:", "path": dir}, "No matches."),
			fails("write_file", write(dir+"/hooks/pre-commit", "x"), "git's own files"))
	}
	blitztest.Lacks(t, play(t, p, steps).Stdout, "canary")
}

func TestNoToolWaitsOnAPipe(t *testing.T) {
	p := blitztest.New(t, files{"f": "a\n"})
	steps := []step{gives("grep", args{"pattern": "a"}, "f:1:a"), fails("list_files", path("pipe"), "not a directory")}
	for _, name := range []string{"pipe", ".gitignore", "key.pem"} {
		syscall.Mkfifo(p.Path(name), 0o644)
		steps = append(steps, refusals(name, "not a regular file")...)
	}
	play(t, p, steps)
}
