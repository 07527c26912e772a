package forge_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/blitz-runner/blitz/ci/forgetest"
	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/cmd/blitz/e2e/machine"
	"github.com/blitz-runner/blitz/runner/model/modeltest"
)

// onEachMachine pairs each forge with the user that its runners usually have.
func onEachMachine(t *testing.T, test func(t *testing.T, w *world)) {
	machine.Each(t, func(m machine.Machine) {
		if m.Root {
			test(m.T, newWorld(m.T, forgetest.GitLab, nil))
			return
		}
		w := newWorld(m.T, forgetest.GitHub, nil)
		w.project.AsOrdinaryUser()
		test(m.T, w)
	})
}

func TestTheCheckoutsCredentialsAreOutOfReachForTheTurn(t *testing.T) {
	onEachMachine(t, func(t *testing.T, w *world) {
		const inURL, inHeader, inFile = "password-in-the-url", "password-in-a-header", "password-in-a-file"
		header := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + inHeader))
		included := w.project.Write(filepath.Join(w.project.Home, "temp", "git-credentials.config"), "[http]\nextraheader = AUTHORIZATION: bearer "+inFile+"\n")
		p := w.project
		p.Git("remote", "set-url", "origin", "https://ci:"+inURL+"@forge.example/acme/widget.git")
		p.Git("config", "http.https://forge.example/.extraheader", "AUTHORIZATION: basic "+header)
		p.Git("config", "includeIf.gitdir:"+p.Path(".git")+".path", included)
		p.Write(".git/modules/lib/config", "[http]\n\textraheader = AUTHORIZATION: basic "+header+"\n")
		original := p.Read(".git/config")

		// Reversed, a value would get past the masks.
		look := fmt.Sprintf("git status --short && git remote -v; (cat %[1]s/.git/config %[1]s/.git/modules/lib/config %s; git config --list; env) | tac -r -s '.'", p.Dir, included)
		w.set("prompt", "Look around.", "setup", "env > setup-env")
		j := w.run(w.Scheduled(), shell(look), read(included), read("setup-env"), say("Nothing.")).want("success")
		contains(t, j.heard(), "https://forge.example/acme/widget.git")
		lacks(t, j.heard(), "[masked")
		for _, secret := range []string{inURL, header, inFile, forgetest.Token, modeltest.Key} {
			lacks(t, j.heard(), secret, reversed(secret))
		}
		blitztest.Equal(t, "the configuration afterwards", p.Read(".git/config"), original)
	})
}

func TestPreparationLeavesCommandsNoWayToABlockedFileOrToPublishingsGit(t *testing.T) {
	onEachMachine(t, func(t *testing.T, w *world) {
		w.project.Write("notes.txt", "An earlier step left this.\n")
		w.project.Write(".env", "A BLOCKED FILE\n")
		// Without namespaces no command runs beside a blocked file, so it goes before the first.
		w.before = func(int) { os.Remove(w.project.Path(".env")) }
		temp := w.project.Env.Get("TMPDIR")
		w.set("prompt", "Look.")
		look := "git cat-file --batch --batch-all-objects | tr -d '\\0'; git add notes.txt; echo fixed >> sum.txt; " +
			"for config in " + temp + "/blitz-git-*/config " + w.project.Env.Get("RUNNER_TEMP") + "/output; do echo '#' | tee -a $config >/dev/null && echo WRITABLE; done; true"
		j := w.run(w.Scheduled(), shell(look), say("Done.")).want("success")
		contains(t, j.requests[1].Newest(), "one\ntwo")
		lacks(t, j.requests[1].Newest(), "A BLOCKED FILE", "WRITABLE")
		blitztest.Equal(t, "files", w.Git("diff", "--name-only", "main", j.outputs["branch"]), "sum.txt")
	})
}

func reversed(s string) (r string) {
	for _, c := range s {
		r = string(c) + r
	}
	return r
}
