package secret_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

const token = "tok-5f3a9c1e7b2d4680"

func TestCredentialsAreToldFromOrdinaryVariables(t *testing.T) {
	for want, entries := range map[bool]string{
		true: `ANTHROPIC_API_KEY GH_TOKEN INPUT_GITHUB-TOKEN NPM_TOKEN AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID AWS_SESSION_TOKEN
			PGPASSWORD MYSQL_PWD DB_PASS STRIPE_KEY API_KEY_PROD SECRET_KEY_BASE npm_config__authToken DOCKER_AUTH_CONFIG SSH_AUTH_SOCK
			GOOGLE_APPLICATION_CREDENTIALS SLACK_WEBHOOK_URL SENTRY_DSN OTEL_EXPORTER_OTLP_HEADERS GITHUB_PAT TOKEN2 TF_TOKEN_app_terraform_io
			DATABASE_URL=postgres://app:s3cret@db/app PROXY=http://u:p%40ss@proxy:3128 REDIS=redis://:pw@cache A=mongodb://u:p@ss@h1,h2/db
			REMOTE=https://0123456789abcdef01234567@forge.test/r.git JDBC=jdbc:mysql://db/app?user=a&password=b ODBC=Server=db;Password=b
			ANYTHING=ghp_0123456789abcdefghijklmn`,
		false: `PATH HOME PWD OLDPWD GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL TOKENIZERS_PARALLELISM MAX_TOKENS MAX_THINKING_TOKENS TOKEN_LIMIT
			GIT_CONFIG_KEY_0 GIT_CONFIG_COUNT KEYBOARD_LAYOUT MONKEY CACHE_KEY SSH_PUBLIC_KEY XAUTHORITY AUTH_MODE OAUTH_REDIRECT BYPASS COMPASS_DIR
			SECRET_NAME GITHUB_SHA GITHUB_REPOSITORY BLITZ_HOME GOFLAGS=-mod=mod LS_COLORS=di=01;34:ln=01;36 _=/usr/bin/env
			GOPROXY=https://proxy.test,direct REMOTE=ssh://git@forge.test:22/r.git DATABASE_URL=postgres://app@db/app NPM=https://r.test:443/@scope/p`,
	} {
		for entry := range strings.FieldsSeq(entries) {
			if name, value, _ := strings.Cut(entry, "="); secret.LooksSecret(name, value) != want {
				t.Errorf("LooksSecret(%s) is not %v", entry, want)
			}
		}
	}
}

func TestNoFlagLetsAKeyOrItsCopyThrough(t *testing.T) {
	env := []string{"PATH=/bin", "OPENAI_API_KEY=" + token, "COPY=Bearer " + token, "NPM_TOKEN=npm", "DB_PASSWORD=pw"}
	got := secret.Scrub(env, []string{"OPENAI_API_KEY", "COPY", "NPM_TOKEN"})
	if want := []string{"PATH=/bin", "NPM_TOKEN=npm"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if secret.Scrub(env[1:2], nil) == nil {
		t.Error("a nil environment makes a command inherit the process's")
	}
}

func TestKnownValuesAreMaskedAndWordsAreNot(t *testing.T) {
	m := secret.NewMasker([]string{
		"GH_TOKEN=" + token + "\n", "POSTGRES_PASSWORD=postgres", "DB=postgres://app:p%40ssw0rd99@db/app", `ODD_SECRET=a"b/c d\e+0123`,
		"GOOGLE_APPLICATION_CREDENTIALS=/home/u/account.json", "API_TOKEN_FILE=/run/secrets/api", "HOME=/home/somebody",
		"SSH_KEY=-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\nAQEFAASCBKcwggSjAgEAAo==\n-----END PRIVATE KEY-----",
		"OTEL_EXPORTER_OTLP_HEADERS=authorization=Bearer 0a1b2c3d4e5f6071",
	}, []string{"extra-value-1", "short"})
	const ordinary = "postgres short /home/u/account.json /run/secrets/api /home/somebody -----END PRIVATE KEY-----"
	for text, want := range map[string]string{
		"a " + token + token + ".":      "a [masked:GH_TOKEN][masked:GH_TOKEN].",
		"p%40ssw0rd99 or p@ssw0rd99":    "[masked:DB] or [masked:DB]",
		`{"v":"a\"b/c d\\e+0123"}`:      `{"v":"[masked:ODD_SECRET]"}`,
		"?v=a%22b%2Fc+d%5Ce%2B0123":     "?v=[masked:ODD_SECRET]",
		"3\tAQEFAASCBKcwggSjAgEAAo==\n": "3\t[masked:SSH_KEY]\n",
		"0a1b2c3d4e5f6071":              "[masked:OTEL_EXPORTER_OTLP_HEADERS]",
		"extra-value-1":                 "[masked:secret]",
		ordinary:                        ordinary,
	} {
		if got := m.Mask(text); got != want {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
	}
	if allocs := testing.AllocsPerRun(10, func() { m.Mask(ordinary) }); allocs > 0 {
		t.Errorf("text with no secret cost %v allocations", allocs)
	}
}

func TestNoPartOfOverlappingSecretsShows(t *testing.T) {
	m := secret.NewMasker(nil, []string{"first-123-shared", "shared-456-second", "first-123-shared-longer"})
	for text, want := range map[string]string{
		"<first-123-shared-456-second>": "<[masked:secret][masked:secret]>",
		"<first-123-shared-longer>":     "<[masked:secret]>",
	} {
		if got := m.Mask(text); got != want {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestWhatIsLeftOfASecretBesideACutIsMasked(t *testing.T) {
	m := secret.NewMasker([]string{"T_TOKEN=" + token}, nil)
	for n := len(token) / 2; n <= len(token); n++ {
		head := token[:n]
		tail := token[len(token)-n:]
		got := m.MaskCut("…" + tail + " a " + head + "… tok-… …" + token[2:min(n+2, 19)] + "…")
		if want := "…[masked:T_TOKEN] a [masked:T_TOKEN]… tok-… …[masked:T_TOKEN]…"; got != want {
			t.Errorf("%d bytes: %s", n, got)
		}
	}
}

func TestOnlyThisMaskersMasksAreRefused(t *testing.T) {
	m := secret.NewMasker([]string{"GH_TOKEN=" + token}, nil)
	if !m.HoldsMask("key = "+m.Mask(token)) || m.HoldsMask("a mask looks like [masked:NAME]") {
		t.Error("HoldsMask must know its own masks and no others")
	}
}

func TestAStreamHoldsBackOnlyWhatCouldStartASecret(t *testing.T) {
	s := secret.NewMasker([]string{"GH_TOKEN=" + token}, nil).Stream()
	for _, step := range [][2]string{{"Hello, ", "Hello, "}, {"a tok-5", "a "}, {"x ", "tok-5x "}, {token[:12], ""}, {token[12:] + "!t", "[masked:GH_TOKEN]!"}} {
		if got := s.Write(step[0]); got != step[1] {
			t.Errorf("Write(%q) = %q, want %q", step[0], got, step[1])
		}
	}
	if rest := s.Flush() + s.Flush(); rest != "t" {
		t.Errorf("flushed %q", rest)
	}
}

func TestMaskingIsTheSameUnderAnySplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// A small alphabet makes secrets overlap and start one another.
		secrets := rapid.SliceOfN(rapid.StringMatching(`x[xy1]{6,11}1`), 1, 4).Draw(t, "secrets")
		text := strings.Join(rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(secrets), rapid.StringMatching(`[xy1 é]{0,9}`))).Draw(t, "parts"), "")
		m := secret.NewMasker(nil, secrets)
		stream := m.Stream()
		got := ""
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, min(len(rest), 20)).Draw(t, "n")
			got += stream.Write(rest[:n])
			rest = rest[n:]
		}
		got += stream.Flush()
		if got != m.Mask(text) {
			t.Fatalf("streamed %q, whole %q", got, m.Mask(text))
		}
		var uncovered []byte
		for i := range len(text) {
			if !slices.ContainsFunc(secrets, func(s string) bool { return strings.Contains(text[max(i-len(s)+1, 0):min(i+len(s), len(text))], s) }) {
				uncovered = append(uncovered, text[i])
			}
		}
		if left := strings.ReplaceAll(got, "[masked:secret]", ""); left != string(uncovered) {
			t.Fatalf("%q is left, want exactly the bytes of no secret, %q", left, uncovered)
		}
	})
}

func TestJSONIsMaskedHoweverItIsEscaped(t *testing.T) {
	m := secret.NewMasker(nil, []string{token, "123456789012", "nnot-a-secret-1"})
	for raw, want := range map[string]string{
		`{"a": "x ` + token + `\n<", "n": 1.50}`: `{"a": "x [masked:secret]\n<", "n": 1.50}`,
		`{"\u0074` + token[1:] + `":true}`:       `{"[masked:secret]":true}`,
		`[123456789012,false]`:                   `["[masked:secret]",false]`,
		`"\nnot-a-secret-1"`:                     `"\nnot-a-secret-1"`,
	} {
		if got := string(m.MaskJSON([]byte(raw))); got != want {
			t.Errorf("MaskJSON(%s) = %s, want %s", raw, got, want)
		}
	}
}

func TestTheValuesOfAnExposedFileAreLearnt(t *testing.T) {
	for _, content := range []string{
		"A=%s", "# keys\rA=%s\rB=1", "\ufeffA=%s\r\nB=1\r\n", "export A = '%s' # note", `A="%s"`, "A=%s # note", "# A=%s", "%s\n", "A=https://u:%s@db.test/x",
		"[default]\naws_secret_access_key = %s", "users:\n- user:\n    token: %s", `{"auths":{"r":[{"auth":"%s"}]}}`,
		"machine forge.test login me password %s", "//registry.test/:_authToken=%s", "https://me:%s@forge.test",
		"-----BEGIN PRIVATE KEY-----\n%s\n-----END PRIVATE KEY-----", `K="-----BEGIN KEY-----\n%s\n-----END KEY-----"`, "K=\"first\n%s\"",
		`[{"token":"%s"}]`, "{\"a\":1}\n{\"token\":\"%s\"}\n", `K='{"token":"%s"}'`, "tokens:\n  - %s", "db.test:5432:app:me:%s",
		"<server>\n  <username>me</username><password>%s</password>\n</server>",
	} {
		m := secret.NewMasker(nil, nil)
		m.Learn(fmt.Appendf(nil, content, token))
		if got := m.Mask("<" + token + ">"); !strings.HasPrefix(got, "<[masked:") || !strings.HasSuffix(got, "]>") {
			t.Errorf("after %q: %s", content, got)
		}
	}
	m := secret.NewMasker(nil, nil)
	const ordinary = "# Settings for development\nNODE_ENV=development\nAPI=http://localhost:3000/api\nAN_EMPTY_SETTING=\n[a-long-section]\n"
	m.Learn([]byte(ordinary))
	if m.Mask(ordinary) != ordinary {
		t.Errorf("masked what is no secret: %s", m.Mask(ordinary))
	}
}

func TestAValueIsFoundUnderEachEncodersEscapes(t *testing.T) {
	m := secret.NewMasker([]string{"A_TOKEN=ab/cd&ef gh+12345"}, nil)
	for _, text := range []string{`ab\/cd&ef gh+12345`, `ab/cd\u0026ef gh+12345`, "ab%2Fcd%26ef%20gh%2B12345"} {
		if got := m.Mask(text); got != "[masked:A_TOKEN]" {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestTheLongestOfManyLikeValuesIsMasked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ending := rapid.StringOfN(rapid.RuneFrom([]rune("abc")), 0, 4, -1)
		m := secret.NewMasker(nil, nil)
		text := token + ending.Draw(t, "text")
		longest := ""
		for _, end := range rapid.SliceOf(ending).Draw(t, "values") {
			m.Add("A", token+end)
			if strings.HasPrefix(text, token+end) {
				longest = max(longest, token+end)
			}
		}
		want := text
		if longest != "" {
			want = "[masked:A]" + text[len(longest):]
		}
		if got := m.Mask(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestValuesCanBeAddedWhileOthersMask(t *testing.T) {
	m := secret.NewMasker(nil, nil)
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			value := fmt.Sprintf("value-%02d-of-many", i)
			m.Add("V", value)
			if m.Mask(value) != "[masked:V]" {
				t.Errorf("%s was lost", value)
			}
		})
	}
	group.Wait()
}

func FuzzMaskJSON(f *testing.F) {
	f.Add(`{"a":["`+token+`",1e5,"\ud83d\\"]}`, "A="+token)
	f.Add(`"\\"`, "x: '\"\\n 0123456789ab")
	f.Fuzz(func(t *testing.T, raw, file string) {
		m := secret.NewMasker([]string{file}, []string{token})
		m.Learn([]byte(file))
		masked := m.MaskJSON([]byte(raw))
		if json.Valid([]byte(raw)) && !json.Valid(masked) {
			t.Errorf("%s became %s", raw, masked)
		}
		stream := m.Stream()
		if got := stream.Write(raw[:len(raw)/2]) + stream.Write(raw[len(raw)/2:]) + stream.Flush(); got != m.Mask(raw) {
			t.Errorf("streamed %q, whole %q", got, m.Mask(raw))
		}
	})
}

func BenchmarkMasker(b *testing.B) {
	env := []string{"GH_TOKEN=" + token, "OPENAI_API_KEY=sk-proj-0123456789abcdefghij"}
	for i := range 60 {
		env = append(env, fmt.Sprintf("GITHUB_ORDINARY_%d=/usr/local/bin", i))
	}
	m := secret.NewMasker(env, nil)
	text := strings.Repeat("func sum(tokens []int) (total int) { return skip }\n", 600)
	b.Run("new", func(b *testing.B) {
		for b.Loop() {
			secret.NewMasker(env, nil)
		}
	})
	b.Run("30KB", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			m.Mask(text)
		}
	})
	b.Run("delta", func(b *testing.B) {
		stream := m.Stream()
		for b.Loop() {
			stream.Write("tests ")
		}
	})
}
