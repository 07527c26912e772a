//go:build interop

package models_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

const liteLLMVersion = "1.108.22"

// A route is one of Blitz's wire APIs, through LiteLLM, to a fake of a vendor's API.
type route struct {
	wire     fake.API
	upstream *fake.Server
	// model is the vendor's, with the prefix that LiteLLM and Blitz both give it.
	model string
	url   string
}

// alias is the gateway's name for the route. Like a real one, it tells the model.
func (r route) alias() string { return filepath.Base(r.model) + "-by-" + string(r.wire) }

func TestInteropLiteLLM(t *testing.T) {
	var routes []route
	for _, wire := range fake.APIs() {
		for _, vendor := range []fake.API{fake.Anthropic, fake.Responses, fake.Gemini} {
			if wire == fake.Gemini && vendor == fake.Responses { // LiteLLM translates this pair to Chat Completions.
				vendor = fake.Chat
			}
			upstream := fake.New(t, vendor,
				fake.Reply{Reasoning: "Both files matter.", Calls: []fake.Call{read("a.txt"), read("b.txt")}},
				fake.Reply{Reasoning: "One more.", Calls: []fake.Call{read("c.txt")}},
				fake.Say("Three fruits."), fake.Say("Still three."))
			upstream.ExpectRefusals = true // The count of requests shows any.
			routes = append(routes, route{wire: wire, upstream: upstream, model: upstream.Model(), url: respelled(t, upstream)})
		}
	}
	gateway := startLiteLLM(t, routes)
	for _, r := range routes {
		t.Run(r.alias(), func(t *testing.T) { checkRoute(t, gateway, r) })
	}
}

func checkRoute(t *testing.T, gateway string, r route) {
	p := blitztest.New(t, blitztest.Files{"a.txt": "apple\n", "b.txt": "banana\n", "c.txt": "cherry\n"})
	prefix := string(r.wire)
	if r.wire == fake.Chat || r.wire == fake.Responses {
		prefix = "openai"
		p.Setenv("BLITZ_OPENAI_API", string(r.wire))
	}
	p.Settings(fmt.Sprintf("[llm.%s]\nbase_url = %q\napi_key = %q\nretries = 0", prefix, gateway, "sk-"+fake.Key))
	flags := []string{"--model", prefix + "/" + r.alias(), "--price-as", r.model, "--effort", "high"}
	out := p.Exec(append(flags, "Which fruits?")...)
	if r.wire == fake.Gemini && !strings.HasPrefix(r.model, "gemini/") {
		// LiteLLM names each call after its tool here, so two calls of one tool share an id.
		blitztest.Contains(t, out.Want(streamio.Failed).Error, "call_read_file")
		return
	}
	first := out.Want(streamio.Success)
	blitztest.Equal(t, "answer", first.Result, "Three fruits.")
	blitztest.Equal(t, "calls", len(calls(out)), 3)
	second := p.Exec(append(flags, "--continue", "And now?")...).Want(streamio.Success)
	blitztest.Equal(t, "answer after resuming", second.Result, "Still three.")

	received := r.upstream.Requests()
	blitztest.Equal(t, "requests", len(received), 4)
	for _, request := range received {
		blitztest.Equal(t, "refusal", request.Refusal, "")
	}
	blitztest.Contains(t, received[1].Newest(), "apple", "banana")
	blitztest.Equal(t, "the model's texts", modelTexts(received[3]), []string{"Three fruits."})
	blitztest.Equal(t, "effort", received[0].Effort, "high")
	for i := 1; i < len(received); i++ {
		blitztest.Equal(t, "a request extends the one before", received[i].Extends(received[i-1]), true)
	}
	// The fake has checked each signature that it got.
	signed := slices.DeleteFunc(slices.Clone(received[3].Items), func(item fake.Item) bool {
		return item.Signature == "" || strings.HasPrefix(item.Signature, "skip_")
	})
	blitztest.Equal(t, "thoughts that came back", len(signed), 2)
	billed := r.upstream.Ledger()
	if billed.CachedInput < 3*received[0].Tokens() {
		t.Errorf("the vendor billed %+v, so it did not read each earlier request from its cache", billed)
	}
	blitztest.Equal(t, "cached input that Blitz counted", first.Usage.CachedInput+second.Usage.CachedInput, billed.CachedInput)
}

func modelTexts(request *fake.Request) (texts []string) {
	for _, item := range request.Items {
		if item.FromModel && item.Kind == fake.KindText {
			texts = append(texts, item.Text)
		}
	}
	return texts
}

// respelled returns a URL in front of a fake. The fakes take only the spellings
// and fields that Blitz uses, and the vendors take LiteLLM's too.
func respelled(t *testing.T, upstream *fake.Server) string {
	target, err := url.Parse(upstream.URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		if r.In.Method != http.MethodPost {
			return
		}
		var request map[string]any
		json.NewDecoder(r.In.Body).Decode(&request)
		gemini := request["contents"] != nil
		if gemini {
			delete(request, "model")
		}
		respell(request, gemini)
		body, _ := json.Marshal(request)
		r.Out.Body = io.NopCloser(bytes.NewReader(body))
		r.Out.ContentLength = int64(len(body))
	}})
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// respell changes names and drops defaults, throughout a request.
func respell(value any, gemini bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			respell(item, gemini)
		}
	case map[string]any:
		for from, to := range map[string]string{
			"system_instruction": "systemInstruction", "function_declarations": "functionDeclarations", "function_call": "functionCall",
			"function_response": "functionResponse", "parameters": "parametersJsonSchema", "max_output_tokens": "maxOutputTokens",
		} {
			if child, ok := value[from]; ok && gemini {
				value[to] = child
				delete(value, from)
			}
		}
		delete(value, "includeThoughts")
		if value["type"] == "custom" {
			delete(value, "type")
		}
		if value["display"] == "summarized" {
			delete(value, "display")
		}
		if response, ok := value["response"].(map[string]any); ok && response["content"] != nil {
			value["response"] = map[string]any{"output": response["content"]}
		}
		for _, child := range value {
			respell(child, gemini)
		}
	}
}

// startLiteLLM returns the URL of a proxy that reaches nothing but the routes' fakes.
func startLiteLLM(t *testing.T, routes []route) string {
	dir := t.TempDir()
	config := "general_settings: {master_key: sk-" + fake.Key + "}\nrouter_settings: {num_retries: 0}\nmodel_list:\n"
	for _, r := range routes {
		base := r.url + map[string]string{"openai": "/v1", "gemini": "/v1beta"}[filepath.Dir(r.model)]
		config += fmt.Sprintf("- {model_name: %q, litellm_params: {model: %q, api_base: %q, api_key: %q}}\n", r.alias(), r.model, base, fake.Key)
	}
	if err := os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	port := freePort(t)
	cmd := exec.CommandContext(t.Context(), installLiteLLM(t), "--config", "config.yaml", "--host", "127.0.0.1", "--port", port, "--telemetry", "False")
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir, "LITELLM_LOCAL_MODEL_COST_MAP=True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True", "LITELLM_MODE=PRODUCTION"}
	// Whatever else it may want to fetch goes to a proxy that refuses.
	nowhere := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(nowhere.Close)
	cmd.Env = append(cmd.Env, "HTTPS_PROXY="+nowhere.URL, "HTTP_PROXY="+nowhere.URL, "NO_PROXY=127.0.0.1")
	return startServer(t, cmd, "http://127.0.0.1:"+port, "/health/liveliness")
}

// installLiteLLM installs it in the user's cache folder, once.
func installLiteLLM(t *testing.T) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(cache, "blitz-interop", "litellm-"+liteLLMVersion)
	program := filepath.Join(dir, "bin", "litellm")
	if _, err := os.Stat(program); err != nil {
		run(t, blitztest.Need(t, "python3", "install Python 3.11 or later"), "-m", "venv", dir)
		run(t, filepath.Join(dir, "bin", "pip"), "install", "--quiet", "litellm[proxy]=="+liteLLMVersion)
	}
	return program
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

// startServer returns url once the server that cmd starts answers at its path for health.
func startServer(t *testing.T, cmd *exec.Cmd, url, health string) string {
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { cmd.Wait() })
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if response, err := http.Get(url + health); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return url
		}
	}
	t.Fatalf("%s did not come up", cmd)
	return ""
}
