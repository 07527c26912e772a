package telemetry

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/streamio"
)

func TestASessionIsExportedAsItsOwnEnvironmentSays(t *testing.T) {
	var mu sync.Mutex
	received := map[string]string{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		received[r.URL.String()] += fmt.Sprint(r.Header, string(body))
	}))
	defer server.Close()
	for name, value := range map[string]string{
		"OTEL_EXPORTER_OTLP_ENDPOINT":       server.URL + "/process",
		"OTEL_EXPORTER_OTLP_HEADERS":        "x-key=process-key",
		"OTEL_EXPORTER_OTLP_COMPRESSION":    "gzip",
		"OTEL_SERVICE_NAME":                 "process-name",
		"OTEL_RESOURCE_ATTRIBUTES":          "team=process-team",
		"OTEL_TRACES_SAMPLER":               "always_off",
		"OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT": "2",
	} {
		t.Setenv(name, value)
	}

	address := strings.Replace(server.URL, "//", "//me:word@", 1) + "?tenant=a"
	e, err := Open(env.List{"OTEL_EXPORTER_OTLP_ENDPOINT=" + address}, "1")
	if err != nil {
		t.Fatal(err)
	}
	e.Send(&streamio.ToolResult{ID: "1", Name: "not\xffUTF-8", Denied: true})
	e.Close()

	if err := e.Problem(); err != nil || len(received) != 3 {
		t.Fatalf("the problem is %v, and the exports are %q", err, received)
	}
	for _, signal := range []string{"traces", "metrics", "logs"} {
		got := received["/v1/"+signal+"?tenant=a"]
		if !strings.Contains(got, "not\uFFFDUTF-8") || !strings.Contains(got, "Basic bWU6d29yZA==") {
			t.Errorf("the %s lack the tool or the password: %q", signal, got)
		}
		if signal == "logs" { // The SDK cannot be kept from adding this.
			got = strings.ReplaceAll(got, "process-team", "")
		}
		if strings.Contains(got, "process-") {
			t.Errorf("the %s hold something of the process: %q", signal, got)
		}
	}
}
