package secret

import (
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

func generate(source *rand.ChaCha8, bytes int, encode func([]byte) string) string {
	raw := make([]byte, bytes)
	_, _ = source.Read(raw)
	return encode(raw)
}

func TestNearlyEveryGeneratedValueIsFoundAfterItsName(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	const draws = 10_000
	for name, c := range map[string]struct {
		bytes  int
		encode func([]byte) string
		misses int
	}{
		"16 of base64": {12, base64.StdEncoding.EncodeToString, 200},
		"32 of base64": {24, base64.RawURLEncoding.EncodeToString, 20},
		"40 of base64": {30, base64.StdEncoding.EncodeToString, 10},
		"32 of hex":    {16, hex.EncodeToString, 100},
		"64 of hex":    {32, hex.EncodeToString, 10},
	} {
		misses := 0
		for range draws {
			value := generate(source, c.bytes, c.encode)
			if found := Find("API_KEY=" + value + "\n"); len(found) != 1 || found[0].End-found[0].Start != len(value) {
				misses++
			}
		}
		t.Logf("%s: %d of %d missed", name, misses, draws)
		if misses > c.misses {
			t.Errorf("%s: too many", name)
		}
	}
}

func TestEachIssuersTokenIsFoundWhereverItStands(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	for _, list := range issuers {
		for _, by := range list {
			token := by.prefix + generate(source, 64, hex.EncodeToString)[:by.least]
			for _, around := range [][2]string{{"", ""}, {"12\t", "\n"}, {"-", "\r\n"}, {`{"a":"x\n`, `"}`}, {"https://", "@host/"}, {"Use `", "`."}} {
				text := around[0] + token + around[1]
				if found := Find(text); len(found) != 1 || text[found[0].Start:found[0].End] != token {
					t.Errorf("%q gives %+v", text, found)
				}
			}
		}
	}
}

func TestWhatOnlyResemblesACredentialIsNotFound(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	digest := generate(source, 20, hex.EncodeToString)
	line := generate(source, 48, base64.StdEncoding.EncodeToString)
	for _, text := range []string{
		"commit " + digest, "cache_key: " + digest, `"key": "` + digest + `"`, "nextPageToken=" + line, `"integrity": "sha512-` + line + `"`,
		"public_key = " + line, "token_id: " + digest, "-----BEGIN CERTIFICATE-----\n" + line + "\n-----END CERTIFICATE-----",
		"password = decodeB64ToUtf8X2(input)", "Creds: transportCredsForS2A,", "secret: ${{ secrets.S3_KEY_V2 }}", "token = cfg.oauth2.s3Token2",
		"postgres://postgres:postgres@db/x", "https://user:${PASSWORD}@host", "https://user:mypassword@host", "http://localhost:8080/a@b",
		"AKIA" + "IOSFODNN7EXAMPLE", "ghp_" + strings.Repeat("x", 36), "hf_downloadTheModelWeightsFromTheHubIntoTheCache",
	} {
		if found := Find(text + "\n"); len(found) > 0 {
			t.Errorf("%q gives %+v", text, found)
		}
	}
}

func TestAnAmbiguousMaskIsNotRestored(t *testing.T) {
	source := "a://me:hunter22@one\na://me:hunter33@two\n"
	masker := NewMasker(nil, nil)
	shown, _, _ := strings.Cut(masker.Redact(source), "\n")
	if restored, err := masker.Restore(quote(shown), source); err == nil {
		t.Errorf("%s became %s", shown, restored)
	}
}

func FuzzFind(f *testing.F) {
	f.Add("token: 9f8e7d6c5b4a39281706f5e4 a://b:hunter22@c Bearer ")
	f.Add("-----BEGIN PRIVATE " + "KEY-----\\n" + strings.Repeat("a1B", 20) + "\\nAB==\\n-----END PRIVATE KEY-----\\")
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, found := range Find(text) {
			if found.Start < end || found.End <= found.Start || found.End > len(text) {
				t.Fatalf("%+v after %d", found, end)
			}
			end = found.End
		}
	})
}

func BenchmarkFind(b *testing.B) {
	source, err := os.ReadFile("file.go")
	if err != nil {
		b.Fatal(err)
	}
	for name, piece := range map[string]string{"source": string(source), "names": "secret=", "prefixes": "sk-ant-", "words": "-sk-"} {
		text := strings.Repeat(piece, 1<<20/len(piece))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Find(text)
			}
		})
	}
}

func TestAMaskIsNotMaskedAgain(t *testing.T) {
	text := `{"password": "` + TaggedMask("DB_PASSWORD", "correct horse battery") + `", "token": "[masked:S3_Key_V2_A1]"}`
	if got := NewMasker(nil, nil).Redact(text); got != text {
		t.Errorf("%s became %s", text, got)
	}
}
