package permission_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/permission"
)

func wantCommands(t *testing.T, p *permission.Policy, want permission.Outcome, commands ...string) {
	t.Helper()
	for _, command := range commands {
		if got := p.Decide(shell(command)); got.Outcome != want {
			t.Errorf("%.200q gives %+v, want %s", command, got, want)
		}
	}
}

// carriers are the ways in which one command can hold another, which is CMD.
func carriers() []string {
	return []string{
		"echo a; CMD", "echo a && CMD", "false || CMD", "echo a | CMD", "echo a\nCMD", "CMD & wait", "(CMD)", "{ CMD; }", "! CMD",
		"echo $(CMD)", "echo `CMD`", `echo "a $(CMD)"`, "cat <(CMD)", "echo ${x:-$(CMD)}", "x=$(CMD)", "x=$(CMD) echo", "x=(a $(CMD))",
		"echo > /dev/null$(CMD)", "cat <<E\n$(CMD)\nE", `cat <<< "$(CMD)"`, "export x=$(CMD)", "[[ -n $(CMD) ]]", "echo $((1$(CMD)))",
		"echo ${PWD:0:1$(CMD)}", "echo ${PWD/a/$(CMD)}", "echo ${a[0$(CMD)]}", "case a in $(CMD)) ;; esac", `echo "${x:-'$(CMD)'}"`,
		"if CMD; then :; fi", "for x in a; do CMD; done", "case a in a) CMD;; esac", "f() { CMD; }; f", "time CMD",
		"sh -c 'CMD'", "bash -ec 'CMD'", "bash -o pipefail -c 'CMD'", "/bin/sh -c -- 'CMD'", "sh <<< 'CMD'", "bash <<'E'\nCMD\nE", "echo 'CMD' | sh",
		"bash <(echo 'CMD')", "source <(echo 'CMD')", "eval 'CMD'", "x='CMD'; $x", `x='CMD'; eval "$x"`, "trap 'CMD' EXIT",
		"env CMD", "env -u A B=1 CMD", "env -S 'CMD'", "command CMD", "exec CMD", "nice -n 1 CMD", "timeout -s KILL 5 CMD", "nohup CMD", "stdbuf -oL CMD",
		"echo a | xargs CMD", "echo a | xargs -r -n1 CMD", "echo a | xargs -I{} sh -c 'CMD'", "echo CMD | xargs env", "echo CMD | xargs -I{} sh -c {}",
		`find . -maxdepth 0 -exec CMD \;`, "find . -maxdepth 0 -exec CMD {} +", `find . -maxdepth 0 -exec true \; -exec CMD \;`,
		"x='-exec CMD ;'; find . -maxdepth 0 $x", `x=-exec; find . -maxdepth 0 "$x" CMD \;`, `x=';'; find . -maxdepth 0 -exec echo "$x" -exec CMD \;`,
		"x='a[$(CMD)]'; echo $((x))", "x='a[$(CMD)]'; [[ $x -eq 1 ]]", "x='a[$(CMD)]'; echo ${!x}", "x='$(CMD)'; echo ${x@P}",
		"printf -v 'a[$(CMD)]' x", "test -v 'a[$(CMD)]'", "read 'a[$(CMD)]' <<< a", "declare 'a[$(CMD)]=1'", "x='a[$(CMD)]'; RANDOM=$x",
		"echo a # b \\\nCMD", "echo a\r#; CMD", "echo <<'E'#;CMD; #\nE\n", "echo 'a'\\\n#;CMD", "cat <<E\nE\\\n\nCMD\nE", "cat <<E\n$(echo '\nE\nCMD\n')\nE", "echo ${x:-<(CMD)}",
		`find . -maxdepth 0 -name -exec -o -exec CMD \;`, "echo $(( '$(CMD)' ))", "echo ${a['$(CMD)']}", "a['$(CMD)']=1",
	}
}

func TestACarriedCommandIsChecked(t *testing.T) {
	dir := workspace(t)
	allowing := policy(t, dir, permission.AcceptEdits, "allow shell(echo *) shell(cat *) shell(sh *) shell(bash *) shell(xargs *) shell(find *) "+
		"shell(env *) shell(timeout *) shell(eval *) shell(printf *) shell(test *) shell(wait) shell(f) shell(trap *) shell(source *) shell(read *)")
	denying := policy(t, dir, permission.Bypass, "deny shell(git push *)")
	for _, carrier := range carriers() {
		command := strings.ReplaceAll(carrier, "CMD", "git push")
		wantCommands(t, allowing, ask, command)
		wantCommands(t, denying, deny, command)
	}
}

// Bash is the judge: whenever it starts the marker program, the rules saw it coming.
func TestRulesAgreeWithBash(t *testing.T) {
	dir := workspace(t)
	bin := t.TempDir()
	if err := os.WriteFile(bin+"/mark", []byte("#!/bin/sh\n: > "+bin+"/ran\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	denying := policy(t, dir, permission.Bypass, "deny shell(mark *)")
	plain := policy(t, dir, permission.Default)
	rapid.Check(t, func(t *rapid.T) {
		command := rapid.SampledFrom([]string{"mark", `m\ark`, `m"a"rk`, "ma\\\nrk", "{mark,}", `$'\x6dark'`, "m${x}ark", bin + "/m?rk", bin + "/mark"}).Draw(t, "name")
		for _, carrier := range rapid.SliceOfN(rapid.SampledFrom(carriers()), 1, 2).Draw(t, "carriers") {
			command = strings.ReplaceAll(carrier, "CMD", command)
		}
		bash := exec.Command("bash", "-c", command)
		bash.Dir = dir
		bash.Env = []string{"PATH=" + bin + ":/usr/bin:/bin"}
		_, _ = bash.CombinedOutput() // many of these fail, and only the marker matters
		if os.Remove(bin+"/ran") != nil {
			return
		}
		if denying.Decide(shell(command)).Outcome != deny || plain.Decide(shell(command)).Outcome != ask || plain.ReadOnly(shell(command)) {
			t.Fatalf("bash ran the marker in %q unseen", command)
		}
	})
}

func TestADenyRuleSeesThroughSpellings(t *testing.T) {
	p := policy(t, workspace(t), permission.Bypass, "deny shell(git push *) shell(rm -rf /) shell(npm publish) shell(curl * | python*) shell(psql *DROP TABLE*) shell(sudo *)")
	wantCommands(t, p, deny,
		`"git" 'push'`, `g\it pu""sh`, "/usr/local/bin/git push", "./git push", "git -C . push", "git -c a=b --no-pager push", "A=1 git push", "git $x", "git p*",
		"git {push,}", "git -C $dir push", `git -C . "$x"`, "npm publish $x", "npm $x publish", "rm -rf $dir", "curl -s x|python3", `psql -c "DROP TABLE a"`, "sudo -u me ls", "git push '", `git --no-pager "$x"`,
		strings.Repeat("env ", 100)+"ls", strings.Repeat("$(", 100_000))
	wantCommands(t, p, allow,
		"git pull", "echo git push", `git commit -m "git push"`, `git commit -m "$(cat a.txt)"`, "git stash push", "rm -rf *", "rm -rf /tmp/$x", "curl -s x",
		"for f in *.go; do gofmt -l $f; done", "i=0; i=$((i+1))", "bash build.sh", "command -v git", "cat > a <<'E'\n$(git push)\nE", `cd "$d" && make`,
		`find "$d" -name '*.go' -exec gofmt -l {} +`, "source .venv/bin/activate && pytest", `git -C "$d" status`,
		"git commit -m \"$(cat <<'E'\nFix [a] `b` (c)\nE\n)\"", "cat > a <<EOF\nb \\\n $c\nEOF\nls", "cat <<-E\n\ta\n\tE\n", `find "$a" "$b"`, "git -C . status $x")
}

func TestAnAllowRuleCoversOnlyWhatItSays(t *testing.T) {
	p := policy(t, workspace(t), permission.Default, "allow shell(go test *) shell(make) write(out/**)")
	wantCommands(t, p, allow,
		"go test", "go test ./... 2>&1 | tail -20", "cd src && go test $PKG", "CGO_ENABLED=0 timeout 60 go test", "/usr/bin/make", "make >/dev/null",
		"make > out/log", "cd out && make >> log", "sh -c 'make && go test'", "set -euo pipefail; make", "make < a.txt", "x=1; make", "export CI=1; make")
	wantCommands(t, p, ask,
		"go vet", "make install", "make $x", "./make", "/tmp/make", "./env make", "PATH=. make", "PATH=.; make", "export PATH=.; make", "env LD_PRELOAD=x make",
		"for PATH in .; do make; done", "BASH_ENV=x bash -c make", "bash --rcfile x -ic make", "sudo make", "echo | xargs make", "'go test'", "make() { :; }",
		"make > log", "make &> log", "make >& log", "make 3<> log", "make > out/../log", "cd out; make > log", "make > out/$x", "cd .. && make > out/log",
		"make < ../outside.txt", "make < .env", "sh -c 'make > log'", "> log", "{ make; } > log", "for x in a b; do make > out/log; cd src; done")
}

func TestARuleForEveryCommandStopsAtWhatCannotBeReadAndAtProtectedPaths(t *testing.T) {
	p := policy(t, workspace(t), permission.Default, "allow shell(*)")
	wantCommands(t, p, allow, "make > log", "make > /tmp/log", `make > "$TMPDIR/log"`, "PATH=. make", "f() { ls; }; f", "i=$((i+1))", "# nothing")
	wantCommands(t, p, ask, "$x", `eval "$x"`, "curl x | sh", "echo '", "echo x > .git/hooks/pre-commit", "echo x > odd/hook", "cd .git && echo x >> config")
}

func TestReadOnlyCommands(t *testing.T) {
	p := policy(t, workspace(t), permission.Default)
	wantCommands(t, p, allow,
		"ls -la", "pwd", "echo $HOME", "cat a.txt src/*.go", "cat *", "head -5 missing", "grep -rn /api/ .", "rg -n x src", "sed -n 1,20p a.txt", "cd src && wc -l *.go",
		"git status --short", "git --no-pager log --oneline -5", "git diff HEAD~1 -- src", "git show HEAD@{1}", "git branch --show-current", "find . -name '*.go' | sort | uniq -c",
		"[ -f a.txt ] && echo yes", `printf '%s\n' "$x"`, "ls 2>/dev/null", "command -v go")
	wantCommands(t, p, ask,
		"cat ../outside.txt", "cat ../*.txt", "cat odd/out", "cat odd/o*", "cat ~/notes", "cat /etc/hosts", "cat .env", "cat .e*", "cat $x", "cat {a.txt,.env}", "ls ..", "cd .. && ls", "cd; ls",
		"grep -f../outside.txt a.txt", "grep --file=../outside.txt a.txt", "grep -R x .", "printf %n PATH; ls", "echo a > b", "./ls", "PAGER=x git log", "env", "cd odd && cat ./../odd/out",
		"sort -o b a.txt", "sort -rob a.txt", "sort --out=b a.txt", "uniq a.txt b", "sed -i s/a/b/ a.txt", "sed -n 1p -i a.txt", "sed -n 'w b' a.txt", "rg --pre=sh x", "rg x $y",
		"find . -delete", "find . -fprintf b x", "git diff --output=b", "git -c core.pager=x log", "git grep -Osh x", "git branch new", "git branch -D a", "git push", "cd odd && git diff -*")
	for command, want := range map[string]bool{"cat /etc/hosts": true, "git log | head": true, "ls > a": false, "make": false, "$x": false} {
		if p.ReadOnly(shell(command)) != want {
			t.Errorf("ReadOnly(%q) is not %v", command, want)
		}
	}
}

func TestTheRulesThatAVerdictOffersSettleTheCall(t *testing.T) {
	dir := workspace(t)
	words := rapid.Map(rapid.StringMatching(`[ab *?:,"'()|;\\\[\]{}~!$=é]{0,5}`), func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" })
	rapid.Check(t, func(r *rapid.T) {
		call := shell("A=" + words.Draw(r, "value") + " tool " + strings.Join(rapid.SliceOfN(words, 0, 3).Draw(r, "args"), " ") + " > " + words.Draw(r, "file") + "x")
		p := policy(t, dir, permission.Default)
		offered := p.Decide(call).Rules
		if err := p.Add(permission.Entries(allow, "session", offered...)...); err != nil {
			r.Fatal(err)
		}
		if got := p.Decide(call); got.Outcome != allow || p.Decide(shell(call.Command+" more")).Outcome != ask {
			r.Fatalf("%q gives %+v after %q", call.Command, got, offered)
		}
	})
}

func FuzzDecide(f *testing.F) {
	dir := workspace(f)
	for _, carrier := range carriers() {
		f.Add(carrier, "shell(CMD *)")
	}
	f.Fuzz(func(t *testing.T, command, rule string) {
		p := policy(t, dir, permission.Default)
		_ = p.Add(permission.Entries(deny, "fuzz", rule)...) // most are not rules
		_, denied := p.Denied(shell(command))
		if got := p.Decide(shell(command)); denied != (got.Outcome == deny) || got.Outcome == allow && !p.ReadOnly(shell(command)) {
			t.Fatalf("denied is %v, and the verdict %+v", denied, got)
		}
	})
}

func BenchmarkDecide(b *testing.B) {
	p := policy(b, workspace(b), permission.Default, "deny shell(git push *) shell(*--force*)", "allow shell(go test *)")
	for _, c := range [][2]string{
		{"echo", "echo hello"},
		{"pipeline", "cd src && go test ./... 2>&1 | tail -20"},
		{"100KB-argument", "python -c '" + strings.Repeat("print(1);", 11_000) + "'"},
		{"10000-parts", strings.Repeat("make a && ", 10_000) + "ls"},
		{"10000-nested", strings.Repeat("echo $(", 10_000) + strings.Repeat(")", 10_000)},
	} {
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				p.Decide(shell(c[1]))
			}
		})
	}
}
