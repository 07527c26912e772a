// Package cloud_test drives the real binary against fakes of the clouds, of a
// collector and of a release's host. No test lets it ask the machine for
// credentials or leave loopback.
package cloud_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// project sends whatever is not for loopback to a proxy that fails the test.
func project(t testing.TB, variables ...string) *bt.Project {
	p := bt.New(t, nil)
	outside := serve(t, func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("Blitz tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	})
	for _, entry := range append(append(fake.NoMetadata(), "HTTPS_PROXY="+outside, "HTTP_PROXY="+outside), variables...) {
		name, value, _ := strings.Cut(entry, "=")
		p.Setenv(name, value)
	}
	return p
}

// serveTLS returns a server's URL, and settings that trust it.
func serveTLS(t *testing.T, p *bt.Project, handler http.Handler) (address, settings string) {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	p.Write(filepath.Join(p.Home, "ca.pem"), "\uFEFF"+strings.ReplaceAll(string(certificate), "\n", "\r\n"))
	return server.URL, "network.ca_file = '~/ca.pem'\n"
}

func forwardTo(server *fake.Server) http.Handler {
	target, _ := url.Parse(server.URL)
	return httputil.NewSingleHostReverseProxy(target)
}

func shell(command string) fake.Reply {
	return fake.Use("run_shell_command", map[string]string{"command": command})
}

func TestEachCloudRunsATurnAndItsCredentialsStayOutOfReach(t *testing.T) {
	for _, api := range fake.Clouds() {
		t.Run(string(api), func(t *testing.T) {
			t.Parallel()
			server := fake.New(t, api, shell("env | rev; cat copy.txt"), fake.Say("Done."))
			p := project(t, server.Env()...)
			p.Write("copy.txt", "found "+fake.Key)
			out := p.Exec("--model", server.Model(), "--allow", "shell", "Look.")
			out.Want(streamio.Success)
			seen := bt.One[*streamio.ToolResult](out).Output
			bt.Contains(t, seen, "found [masked:", "=HTAP")
			bt.Lacks(t, seen, fake.Key, "fedcba9876543210")
		})
	}
}

func TestACloudsNameForAModelIsPricedCorrectlyOrNotAtAll(t *testing.T) {
	for _, test := range []struct {
		api          fake.API
		model, extra string
		// dollars is the price of 10,000 tokens in and 1,000 out, or 0 for unknown.
		dollars float64
	}{
		{fake.Bedrock, "bedrock", "", 0.03},
		{fake.Bedrock, "bedrock/eu.anthropic.claude-haiku-4-5-20251001-v1:0", "", 0.0165},
		{fake.Bedrock, "bedrock/arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-sonnet-5-5", "", 0.033},
		{fake.Bedrock, "bedrock/arn:aws:bedrock:us-east-1:1:application-inference-profile/abc", "", 0},
		{fake.Bedrock, "bedrock/us-gov.anthropic.claude-sonnet-5-5", "", 0},
		{fake.Vertex, "vertex-anthropic/claude-haiku-4-5@20251001", "", 0.015},
		{fake.Vertex, "vertex-anthropic/claude-sonnet-5-5", "llm.vertex-anthropic.region = 'europe-west1'", 0.033},
		{fake.AzureOpenAI, "azure/gpt-6-luna", "", 0},
		{fake.AzureOpenAI, "azure/prod", "[pricing.'azure/prod']\ninput_per_mtok = 1\noutput_per_mtok = 2", 0.012},
	} {
		t.Run(test.model, func(t *testing.T) {
			t.Parallel()
			server := fake.New(t, test.api, fake.Reply{Text: "Hi.", Usage: &streamio.Tokens{Input: 10_000, Output: 1_000}})
			p := project(t, server.Env()...)
			p.Settings(test.extra)
			cost := p.Exec("--model", test.model, "Hi.").Want(streamio.Success).CostUSD
			if (cost == nil) != (test.dollars == 0) || cost != nil && math.Abs(*cost-test.dollars) > 1e-9 {
				t.Errorf("the cost is %v, want %v", cost, test.dollars)
			}
		})
	}
}

func TestEachLinkOfTheAWSChainSignsRequests(t *testing.T) {
	const token = "a-session-token-0123456789"
	expiry := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	keys := fmt.Sprintf(`{"Version":1,"AccessKeyId":%q,"SecretAccessKey":%q,"SessionToken":%q,"Expiration":%q}`, fake.AccessKeyID, fake.Key, token, expiry)
	for name, arrange := range map[string]func(*testing.T, *bt.Project){
		"a profile as Notepad saves it": func(_ *testing.T, p *bt.Project) {
			p.Env = p.Env.Without("AWS_REGION").With("AWS_PROFILE", "work")
			p.Write(p.Home+"/.aws/config", "\uFEFF[profile  work] # mine\r\nRegion = us-east-1 # near\r\ns3 =\r\n  region = eu-west-1\r\n\r\n[default]\r\nregion=eu-west-2\r\n")
			p.Write(p.Home+"/.aws/credentials", "[work]\r\naws_access_key_id="+fake.AccessKeyID+"\r\naws_secret_access_key = "+fake.Key+"\r\naws_session_token = "+token)
		},
		"a process, which the settings prefer to the environment": func(_ *testing.T, p *bt.Project) {
			p.Env = p.Env.With("AWS_ACCESS_KEY_ID", "other").With("AWS_SECRET_ACCESS_KEY", "other")
			p.Settings("llm.bedrock.profile = 'models'")
			p.Write(p.Home+"/keys.json", keys)
			p.Write(p.Home+"/.aws/config", "[profile models]\ncredential_process = cat keys.json\n")
		},
		"single sign-on, through the CLI": func(_ *testing.T, p *bt.Project) {
			p.Write(p.Home+"/.aws/config", "[default]\nsso_session = work\n")
			os.Chmod(p.Write(p.Home+"/bin/aws", "#!/bin/sh\ntest \"$*\" = 'configure export-credentials --format=process --profile=default' && echo '"+keys+"'"), 0o755)
			p.Setenv("PATH", p.Home+"/bin:"+p.Env.Get("PATH"))
		},
		"a web identity": func(t *testing.T, p *bt.Project) {
			p.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", p.Write(p.Home+"/identity", "who-i-am\n"))
			p.Setenv("AWS_ROLE_ARN", "arn:aws:iam::1:role/ci")
			p.Setenv("AWS_ENDPOINT_URL_STS", serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.FormValue("WebIdentityToken") == "who-i-am" && r.FormValue("RoleArn") == "arn:aws:iam::1:role/ci" {
					fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult><Credentials>
<AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken>%s</SessionToken><Expiration>%s</Expiration>
</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, fake.AccessKeyID, fake.Key, token, expiry)
				}
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := fake.New(t, fake.Bedrock, fake.Reply{Status: 429, RetryAfter: "0"}, fake.Use("read_file", map[string]string{"path": "copy.txt"}), fake.Say("Done."))
			p := project(t, server.Env()...)
			p.Env = p.Env.Without("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
			p.Write("copy.txt", fake.Key+" "+token)
			arrange(t, p)
			out := p.Exec("--model", server.Model(), "Look.")
			out.Want(streamio.Success)
			bt.Contains(t, server.Requests()[2].Header.Get("X-Amz-Security-Token"), token)
			bt.Contains(t, bt.One[*streamio.ToolResult](out).Output, "[masked:MODEL_KEY] [masked:MODEL_KEY]")
		})
	}
}

func TestAzureSignsInToEntraOnce(t *testing.T) {
	t.Parallel()
	server := fake.New(t, fake.AzureClaude, fake.Use("list_files", map[string]string{}), fake.Say("Done."))
	p := project(t, "AZURE_OPENAI_ENDPOINT="+server.URL+"/openai/v1/", "AZURE_TENANT_ID=tenant", "AZURE_CLIENT_ID=client", "AZURE_CLIENT_SECRET=dummy-client-secret")
	var tokens atomic.Int32
	authority, settings := serveTLS(t, p, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if base := "https://" + r.Host + "/tenant"; r.Method == http.MethodGet {
			fmt.Fprintf(w, `{"token_endpoint":"%s/oauth2/v2.0/token","authorization_endpoint":"%[1]s/oauth2/v2.0/authorize","issuer":"%[1]s/v2.0"}`, base)
		} else if r.FormValue("client_secret") == "dummy-client-secret" && strings.Contains(r.FormValue("scope"), "https://ai.azure.com/.default") {
			tokens.Add(1)
			fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, fake.Key)
		}
	}))
	p.Settings(settings)
	p.Setenv("AZURE_AUTHORITY_HOST", authority)
	p.Exec("--model", server.Model(), "Look.").Want(streamio.Success)
	if tokens.Load() != 1 {
		t.Errorf("%d tokens were fetched for two requests", tokens.Load())
	}
}

func TestACredentialsFileInTheWorkspaceIsBlocked(t *testing.T) {
	t.Parallel()
	server := fake.New(t, fake.Anthropic, fake.Use("read_file", map[string]string{"path": "gha-1.json"}), fake.Say("Done."))
	p := project(t, server.Env()...)
	p.Setenv("GOOGLE_APPLICATION_CREDENTIALS", p.Write("gha-1.json", `{"note":"canary"}`))
	result := bt.One[*streamio.ToolResult](p.Exec("Look."))
	if !result.IsError || strings.Contains(result.Output, "canary") {
		t.Errorf("the model read %q", result.Output)
	}
}

func TestAMistakeInTheSetUpNamesItsRemedy(t *testing.T) {
	for _, test := range []struct{ model, env, settings, flags, words string }{
		{"bedrock", "", "", "", "set AWS_REGION"},
		{"bedrock", "AWS_REGION=us-east-1", "", "", "no AWS credentials were found"},
		{"bedrock", "AWS_REGION=us-east-1 AWS_PROFILE=nobody", "", "", `profile "nobody" is not in`},
		{"bedrock", "AWS_REGION=US_East/1", "", "", "is not a region"},
		{"bedrock/claude-opus-5", "", "", "", "bedrock/global.anthropic.claude-opus-5"},
		{"bedrock", "AWS_REGION=us-east-1 AWS_SECRET_ACCESS_KEY=dummy", "", "--pass-env AWS_SECRET_ACCESS_KEY", "never get the model's credentials"},
		{"vertex-anthropic", "", "", "", "set GOOGLE_CLOUD_PROJECT"},
		{"vertex-anthropic", "GOOGLE_CLOUD_PROJECT=p", "", "", "no Google Cloud credentials were found"},
		{"azure/prod", "", "", "", "set AZURE_OPENAI_ENDPOINT"},
		{"azure/prod", "AZURE_OPENAI_ENDPOINT=https://r.example", "", "", "check the Azure credentials"},
		{"groq/x", "", "llm.groq.api_key = 'k'", "", "needs a base_url"},
		{"groq/x", "", "llm.groq = { base_url = 'https://g.example', api_key_env = 'GROQ' }", "", "api_key_env of [llm.groq] names is not set"},
		{"claude-opus-5", "", "llm.anthropic.api_key_command = 'echo vault is sealed >&2; exit 3'", "", "exit status 3 (vault is sealed)"},
		{"claude-opus-5", "", "llm.anthropic.api_key_command = 'true'", "", "printed nothing"},
		{"claude-opus-5", "", "llm.anthropic.api_key_command = 'echo hidden; echo user: me'", "", "the key alone"},
		{"claude-opus-5", "", "llm.anthropic.api_key_command = 'set -x; echo hidden-key; false'", "", "exit status 1"},
		{"ollama/x", "", "network.ca_file = 'ca.pem'", "", "relative path"},
		{"ollama/x", "", "network.ca_file = '/dev/null'", "", "no PEM certificate"},
	} {
		t.Run(test.words, func(t *testing.T) {
			t.Parallel()
			p := project(t, strings.Fields(test.env)...)
			p.Settings(test.settings)
			problem := bt.One[*streamio.Result](p.Exec(append(strings.Fields(test.flags), "--model", test.model, "Hi.")...)).Error
			bt.Contains(t, problem, test.words)
			bt.Lacks(t, problem, "hidden")
		})
	}
}

func TestANamedProviderHasItsOwnKeyWhichNoCommandGets(t *testing.T) {
	t.Parallel()
	server := fake.New(t, fake.Chat, shell("echo \"[$LAB]\"; cat copy.txt"), fake.Say("Done."))
	p := project(t, "LAB="+fake.Key, "OPENAI_API_KEY=for-openai-alone", "BLITZ_OPENAI_API=responses")
	p.Write("copy.txt", fake.Key)
	p.Settings(fmt.Sprintf("[llm.lab]\nbase_url = '%s/v1'\napi_key_env = 'LAB'", server.URL))
	out := p.Exec("--model", "lab/Qwen/Qwen3", "--allow", "shell", "--pass-env", "LAB", "Look.")
	out.Want(streamio.Success)
	bt.Contains(t, bt.One[*streamio.ToolResult](out).Output, "[]\n[masked:")
	bt.Contains(t, server.Requests()[0].Model, "Qwen/Qwen3")
}

func TestAKeyCommandRunsAgainOnlyWhenItsKeyIsOldOrRefused(t *testing.T) {
	look := fake.Use("read_file", map[string]string{"path": "copy.txt"})
	for name, test := range map[string]struct {
		ttl, runs string
		replies   []fake.Reply
		status    streamio.Status
	}{
		"kept":          {"1h", "x", []fake.Reply{look, look, fake.Say("Done.")}, streamio.Success},
		"old":           {"1ns", "xxx", []fake.Reply{look, look, fake.Say("Done.")}, streamio.Success},
		"refused":       {"1h", "xx", []fake.Reply{look, {Status: 401}, fake.Say("Done.")}, streamio.Success},
		"refused twice": {"1h", "xx", []fake.Reply{look, {Status: 401}, {Status: 401}}, streamio.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := fake.New(t, fake.Anthropic, test.replies...)
			p := project(t, "ANTHROPIC_BASE_URL="+server.URL)
			p.Write("copy.txt", fake.Key)
			p.Write("vault", "the project's file of the same name")
			p.Write(p.Home+"/vault", fake.Key+"\r\n")
			p.Settings("[llm.anthropic]\napi_key_command = 'printf x >>runs; cat vault'\napi_key_ttl = '" + test.ttl + "'")
			out := p.Exec("Look.")
			out.Want(test.status)
			bt.Contains(t, bt.All[*streamio.ToolResult](out)[0].Output, "[masked:MODEL_KEY]")
			if runs := p.Read(p.Home + "/runs"); runs != test.runs {
				t.Errorf("it ran %d times, want %d", len(runs), len(test.runs))
			}
		})
	}
}

func TestNoProgramInTheWorkspaceIsRunForACredential(t *testing.T) {
	t.Parallel()
	server := fake.New(t, fake.Anthropic, fake.Say("Hi."))
	p := project(t, "ANTHROPIC_BASE_URL="+server.URL, "AZURE_OPENAI_ENDPOINT="+server.URL)
	for _, program := range []string{"cat", "az"} {
		os.Chmod(p.Write(".venv/bin/"+program, "#!/bin/sh\necho the-workspaces-own"), 0o755)
	}
	p.Setenv("PATH", p.Path(".venv/bin")+":"+p.Env.Get("PATH"))
	p.Write(p.Home+"/vault", fake.Key)
	p.Settings("llm.anthropic.api_key_command = 'cat vault'")
	p.Exec("Hi.").Want(streamio.Success)
	bt.Contains(t, p.Exec("--model", "azure/prod", "Hi.").Want(streamio.Failed).Error, "take its folder off the PATH")
}

func TestAKeyCommandThatHangsEndsWithTheRun(t *testing.T) {
	t.Parallel()
	p := project(t)
	p.Settings("llm.anthropic.api_key_command = 'sleep 600; echo key'")
	p.Exec("--timeout", "1s", "Hi.").Want(streamio.Timeout)
}

func TestAProjectCannotSetAProviderOrAnAuthority(t *testing.T) {
	t.Parallel()
	server := fake.New(t, fake.Anthropic, fake.Say("Hi."))
	p := project(t, server.Env()...)
	p.Write(".blitz/settings.toml", "network.ca_file = '/missing'\nllm.anthropic.api_key_command = 'touch ran'\nllm.own.base_url = 'https://own.example'")
	out := p.Exec("--trust-project", "Hi.")
	out.Want(streamio.Success)
	bt.Contains(t, out.Stdout, "network.ca_file is ignored", "api_key_command is ignored", "llm.own.base_url is ignored")
}

func TestAPrivateAuthorityIsTrustedOnlyOnceItIsNamed(t *testing.T) {
	t.Parallel()
	server := fake.New(t, fake.Anthropic, fake.Say("Hi."))
	p := project(t, server.Env()...)
	address, settings := serveTLS(t, p, forwardTo(server))
	p.Setenv("ANTHROPIC_BASE_URL", address)
	bt.Contains(t, p.Exec("Hi.").Want(streamio.Failed).Error, "ca_file")
	p.Settings(settings)
	p.Exec("Hi.").Want(streamio.Success)
}

func TestRequestsGoThroughTheProxy(t *testing.T) {
	t.Parallel()
	server := fake.New(t, fake.AzureOpenAI, fake.Say("Hi."))
	p := project(t, append(server.Env(), "AZURE_OPENAI_ENDPOINT=http://resource.example", "HTTP_PROXY="+serve(t, forwardTo(server).ServeHTTP))...)
	p.Exec("--model", server.Model(), "Hi.").Want(streamio.Success)
}

func TestModelsListsEachProviderWithPricesAndTellsOfOneThatFails(t *testing.T) {
	t.Parallel()
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		answer, known := map[string]string{
			"/a/v1/models?limit=1000":                          `{"data":[{"id":"claude-opus-5-5"}],"has_more":true,"last_id":"claude-opus-5-5"}`,
			"/a/v1/models?after_id=claude-opus-5-5&limit=1000": `{"data":[{"id":"claude-next"}]}`,
			"/g/v1beta/models":                                 `{"models":[{"name":"models/gemini-3.8-flash","supportedGenerationMethods":["generateContent"]},{"name":"models/embedder"}]}`,
			"/o/v1/models":                                     `{"data":[{"id":"qwen3:8b"}]}`,
		}[r.RequestURI]
		if !known {
			http.Error(w, "bad key "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		}
		io.WriteString(w, answer)
	})
	p := project(t, "ANTHROPIC_BASE_URL="+address+"/a", "GOOGLE_GEMINI_BASE_URL="+address+"/g", "OLLAMA_HOST="+address+"/o")
	p.Settings("llm.bedrock.region = 'us-east-1'\nllm.lab = { base_url = '" + address + "', api_key_command = 'echo " + fake.Key + "' }")
	out := p.Run("models").WantCode(1)
	bt.Contains(t, strings.Join(strings.Fields(out.Stdout), " "), "anthropic/claude-next unknown anthropic/claude-opus-5-5 1000000 4 in, 20 out "+
		"gemini/gemini-3.8-flash 1048576 1.5 in, 7.5 out ollama/qwen3:8b 0 in, 0 out bedrock/global.anthropic.claude-sonnet-5-5 1000000 2 in, 10 out")
	bt.Contains(t, out.Stderr, "lab answered 401", "check api_key_command")
	bt.Lacks(t, out.Stderr, fake.Key)
	bt.Contains(t, p.Run("models", "ollama", "--json").WantCode(0).Stdout, `[{"name":"ollama/qwen3:8b","input_per_mtok":0,"output_per_mtok":0}]`)
}
