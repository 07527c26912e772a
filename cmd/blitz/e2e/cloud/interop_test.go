//go:build interop

package cloud_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestInteropFishCompletes(t *testing.T) {
	p := withBlitz(t)
	p.Write("shot.png", "")
	out := runAt(p, bt.Need(t, "fish", "install fish"), "-c",
		`blitz completion fish | source; for line in 'sessions ex' 'exec --effort ' '--effort=h' 'exec --image sh'; complete -C "blitz $line"; end`)
	bt.Contains(t, out.Stdout, "export\n", "medium\n", "--effort=high\n", "shot.png")
}

func TestInteropZshCompletes(t *testing.T) {
	p := withBlitz(t)
	zsh := bt.Need(t, "zsh", "install zsh")
	p.Write("shot.png", "")
	p.Write(p.Home+"/functions/_blitz", p.Run("completion", "zsh").Stdout)
	for _, setUp := range []string{"fpath+=~/functions; compinit -uD", "compinit -uD; source <(blitz completion zsh)"} {
		// Each line is typed with tabs into a terminal, where Enter saves it instead of running it.
		p.Write(p.Home+"/.zshrc", "autoload compinit; "+setUp+"\nsave() { print -r -- $BUFFER >>~/lines; BUFFER= }; zle -N save; bindkey '^G' save; PS1=ready")
		p.Write(p.Home+"/lines", "")
		runAt(p, zsh, "-fc", `zmodload zsh/zpty; zpty z zsh -di; zpty -r z x '*ready*'
			zpty -w z $'blitz sess\tex\t\ablitz exec --effort h\t--image sh\t\aexit'; while zpty -r z x; do :; done`)
		bt.Contains(t, p.Read(p.Home+"/lines"), "blitz sessions export", "blitz exec --effort high --image shot.png")
	}
}

func TestInteropAReleaseUpdatesToOneThatCosignSigned(t *testing.T) {
	bt.Need(t, "cosign", "get it from github.com/sigstore/cosign")
	site := t.TempDir()
	keys := t.TempDir()
	clone := t.TempDir()
	address := serve(t, http.FileServer(http.Dir(site)).ServeHTTP)
	release := exec.CommandContext(t.Context(), "bash", "-euc", `
		git clone --quiet "$ROOT" .
		# As cosign's proxy, the server refuses whatever would leave the machine.
		offline() { HTTPS_PROXY=$URL NO_PROXY= no_proxy= HOME=$KEYS COSIGN_PASSWORD=dummy "$@"; }
		(cd "$KEYS" && offline cosign generate-key-pair)
		for version in 1.0.0 1.1.0; do
			make dist VERSION=$version PLATFORMS="$PLATFORM" RELEASE_URL="$URL" RELEASE_KEY="$KEYS/cosign.pub"
			COSIGN_PRIVATE_KEY=$(cat "$KEYS/cosign.key") offline ci/release/sign.sh dist "$URL"
			mkdir -p "$SITE/download" "$SITE/latest/download"
			cp -R dist "$SITE/download/v$version"
			cp dist/* "$SITE/latest/download"
		done
		tar -xzf "$SITE"/download/v1.0.0/*.tar.gz -C "$KEYS"
		if command -v ruby; then ruby -wc dist/blitz.rb; fi`)
	release.Dir = clone
	release.Env = append(os.Environ(), "ROOT="+bt.Root(t), "SITE="+site, "KEYS="+keys, "URL="+address, "PLATFORM="+runtime.GOOS+"/"+runtime.GOARCH)
	if output, err := release.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	p := project(t)
	blitz := filepath.Join(keys, "blitz")
	bt.Contains(t, p.Read(filepath.Join(clone, "dist", "blitz.rb")), address+"/download/v1.1.0/"+archiveName("1.1.0"))
	bt.Contains(t, runAt(p, blitz, "update").WantCode(0).Stdout, "from 1.0.0 to 1.1.0")
	bt.Contains(t, runAt(p, blitz, "update").WantCode(0).Stdout, "1.1.0 is up to date")
}
