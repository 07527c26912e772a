//go:build interop

package models_test

import (
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	"github.com/blitz-runner/blitz/runner/model"
	"github.com/blitz-runner/blitz/runner/model/provider"
	"github.com/blitz-runner/blitz/streamio"
)

const weightsURL = "https://huggingface.co/HuggingFaceTB/SmolLM2-360M-Instruct/resolve/main/"

// The model is far too small to fix code. With the two examples in
// testdata/tools.jinja it can make one call, and use the result.
func TestInteropLlamaCpp(t *testing.T) {
	url := startLlamaServer(t)
	for _, api := range []struct{ name, model, env string }{
		{"chat", "openai/smollm2", "OPENAI_BASE_URL=" + url + "/v1"},
		{"ollama", "ollama/smollm2", "OLLAMA_HOST=" + url},
		{"responses", "openai/smollm2", "OPENAI_BASE_URL=" + url + "/v1 BLITZ_OPENAI_API=responses"},
		{"messages", "anthropic/smollm2", "ANTHROPIC_BASE_URL=" + url},
	} {
		t.Run(api.name, func(t *testing.T) {
			p := blitztest.New(t, blitztest.Files{"notes.txt": "walrus\n"})
			p.Env = append(p.Env, strings.Fields(api.env)...)
			out := p.Exec("--model", api.model, "--max-turns", "3", "Read notes.txt and tell me its word.")
			result := out.Want(streamio.Success)
			t.Logf("calls %s, answer %q, usage %+v", calls(out), result.Result, result.Usage)
			blitztest.Equal(t, "calls", calls(out), []string{`read_file{"path":"notes.txt"}`})
			blitztest.Contains(t, result.Result, "walrus")
			steps := blitztest.All[*streamio.Usage](out)
			blitztest.Equal(t, "the server counted, and its cache was hit", !steps[1].Estimated && steps[1].CachedInput > steps[1].Input, true)

			checkLimits(t, api.model, p.Env)
		})
	}
}

// checkLimits asks the adapter itself: the binary would go on from either limit,
// and keep the server busy for minutes.
func checkLimits(t *testing.T, name string, env []string) {
	m, err := provider.Resolve(name, provider.Options{Env: env})
	if err != nil {
		t.Fatal(err)
	}
	ask := func(prompt string) (*model.Reply, error) {
		return m.Provider.Generate(t.Context(), &model.Request{Messages: []*model.Message{model.UserText(prompt)}, MaxTokens: 16})
	}
	if reply, err := ask("Tell me a long story."); err != nil || reply.Stop != model.Truncated || reply.Tokens.Output != 16 {
		t.Errorf("a reply past the limit was %+v, %v", reply, err)
	}
	_, err = ask(strings.Repeat("Count these words. ", 2000))
	if failure, ok := errors.AsType[*model.Error](err); !ok || failure.Fault != model.TooLong {
		t.Errorf("a prompt past the window gave %v", err)
	}
}

// startLlamaServer installs what is missing in the user's cache folder.
func startLlamaServer(t *testing.T) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(cache, "blitz-interop", "llama.cpp")
	server := filepath.Join(dir, "env", "bin", "llama-server")
	weights := filepath.Join(dir, "smollm2-360m.gguf")
	if _, err := os.Stat(server); err != nil {
		run(t, blitztest.Need(t, "micromamba", "it would install llama.cpp"), "create", "-y", "-p", filepath.Join(dir, "env"), "-c", "conda-forge", "llama.cpp=*=cpu*")
	}
	if _, err := os.Stat(weights); err != nil {
		convertModel(t, weights)
	}

	port := freePort(t)
	cmd := exec.CommandContext(t.Context(), server, "--model", weights, "--host", "127.0.0.1", "--port", port, "--parallel", "1",
		"--ctx-size", "4096", "--predict", "80", "--temp", "0", "--threads", "1", "--chat-template-file", "testdata/tools.jinja")
	return startServer(t, cmd, "http://127.0.0.1:"+port, "/health")
}

func convertModel(t *testing.T, weights string) {
	scratch := t.TempDir()
	for _, name := range []string{"config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"} {
		response, err := http.Get(weightsURL + name)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("cannot download %s%s; put the converted model at %s", weightsURL, name, weights)
		}
		file, _ := os.Create(filepath.Join(scratch, name))
		if _, err := io.Copy(file, response.Body); err != nil {
			t.Fatal(err)
		}
		file.Close()
		response.Body.Close()
	}
	python := filepath.Join(scratch, "venv", "bin", "python")
	run(t, "python3", "-m", "venv", filepath.Join(scratch, "venv"))
	run(t, python, "-m", "pip", "install", "gguf==0.19.0")
	run(t, python, "testdata/to_gguf.py", scratch, weights+".part")
	if err := os.Rename(weights+".part", weights); err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, name string, args ...string) {
	t.Helper()
	if output, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %s: %v\n%s", name, args, err, output)
	}
}
