package cloud_test

import (
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	metrics "go.opentelemetry.io/proto/otlp/metrics/v1"
	traces "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	bt "github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

// A collector reads exports with OpenTelemetry's own protobuf types.
type collector struct {
	url string

	mu       sync.Mutex
	raw      string
	paths    map[string]bool
	header   http.Header
	resource string
	spans    []*traces.Span
	metrics  []*metrics.Metric
	records  []*logs.LogRecord
}

func collect(t *testing.T) *collector {
	c := &collector{paths: map[string]bool{}}
	c.url = serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.raw += string(body)
		c.paths[r.URL.Path] = true
		c.header = r.Header
		var spans traces.TracesData
		var measures metrics.MetricsData
		var records logs.LogsData
		var export proto.Message = &spans
		if strings.HasSuffix(r.URL.Path, "metrics") {
			export = &measures
		} else if strings.HasSuffix(r.URL.Path, "logs") {
			export = &records
		}
		err := proto.Unmarshal(body, export)
		if known := (prototext.MarshalOptions{}); err != nil || r.Header.Get("Content-Type") != "application/x-protobuf" ||
			len(must(known.Marshal(export))) != len(must(prototext.MarshalOptions{EmitUnknown: true}.Marshal(export))) {
			t.Errorf("an export is not OTLP, or has unknown fields: %v\n%v", err, export)
		}
		for _, group := range spans.ResourceSpans {
			c.resource = show(group.Resource.Attributes)
			c.spans = append(c.spans, group.ScopeSpans[0].Spans...)
			for _, span := range group.ScopeSpans[0].Spans {
				if proto.Size(span.Status) == 0 { // In OTLP, an empty status is the same as none.
					span.Status = nil
				}
			}
		}
		for _, group := range records.ResourceLogs {
			c.records = append(c.records, group.ScopeLogs[0].LogRecords...)
		}
		for _, group := range measures.ResourceMetrics {
			c.metrics = append(c.metrics, group.ScopeMetrics[0].Metrics...)
		}
	})
	return c
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func show(attributes []*common.KeyValue) (text string) {
	for _, a := range attributes {
		value := a.Value.ProtoReflect()
		text += fmt.Sprintf("%s=%v ", a.Key, value.Get(value.WhichOneof(value.Descriptor().Oneofs().Get(0))))
	}
	return text
}

// ordered puts the agent and the outcome last. A point's attributes have no order of their own.
func ordered(attributes []*common.KeyValue) []*common.KeyValue {
	last := []string{"gen_ai.agent.name", "gen_ai.token.type", "blitz.status", "error.type"}
	return slices.SortedStableFunc(slices.Values(attributes), func(a, b *common.KeyValue) int {
		return slices.Index(last, a.Key) - slices.Index(last, b.Key)
	})
}

// totals sums each series, and names it by its metric and attributes.
func (c *collector) totals() (text string) {
	sums := map[string]float64{}
	for _, m := range c.metrics {
		for _, point := range m.GetSum().GetDataPoints() {
			sums[m.Name+" "+show(ordered(point.Attributes))] += point.GetAsDouble()
		}
		for _, point := range m.GetHistogram().GetDataPoints() {
			sums[m.Name+" "+show(ordered(point.Attributes))] += point.GetSum()
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		text += fmt.Sprintf("%s-> %.6g\n", name, sums[name])
	}
	return text
}

// lineage gives each span's name after those of its ancestors.
func (c *collector) lineage() (lines []string) {
	for _, span := range c.spans {
		line := span.Name
		for _, above := range c.spans { // Spans end, and so arrive, before their parents.
			if string(above.SpanId) == string(span.ParentSpanId) && string(above.TraceId) == string(span.TraceId) {
				line = above.Name + " > " + line
				span = above
			}
		}
		lines = append(lines, line)
	}
	return lines
}

// observed runs a turn with a command and a refused call, in which all text is a canary.
// The command changes a file, since a refusal with no change costs one more model call.
func observed(t *testing.T, variables ...string) *bt.Output {
	used := &streamio.Tokens{Input: 100, CachedInput: 900, Output: 50}
	server := fake.New(t, fake.Anthropic,
		fake.Reply{Calls: append(shell("echo canary-$((6*7)); cat key; touch made").Calls, fake.Call{Name: "delete_file", Args: map[string]string{"path": "canary.txt"}}), Usage: used},
		fake.Reply{Text: "The canary sings.", Usage: used})
	p := project(t, append(server.Env(), variables...)...)
	p.Write("canary.txt", "")
	p.Write("key", fake.Key)
	out := p.Exec("--permission-mode", "dont-ask", "--allow", "shell", "Find the canary.")
	out.Want(streamio.Success)
	return out
}

func TestATurnIsExportedBelowItsParentWithoutItsContent(t *testing.T) {
	t.Parallel()
	const trace, parent = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	c := collect(t)
	began := time.Now()
	out := observed(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.url+"/otlp/", "OTEL_EXPORTER_OTLP_HEADERS=authorization=Basic%20YQ==, x-team = infra,",
		"OTEL_SERVICE_NAME=ci", "OTEL_RESOURCE_ATTRIBUTES=team=a%2Cb,service.name=beaten", "TRACEPARENT=00-"+trace+"-"+parent+"-01", "TRACESTATE=a=1")
	c.mu.Lock()
	defer c.mu.Unlock()
	bt.Lacks(t, c.raw, "canary")
	bt.Contains(t, fmt.Sprint(c.paths, c.header), "/otlp/v1/metrics:true /otlp/v1/traces:true", "Authorization:[Basic YQ==]", "X-Team:[infra]")
	bt.Contains(t, c.resource, "service.name=ci ", "team=a,b ")
	const turn, chat = "invoke_agent blitz", "invoke_agent blitz > chat claude-sonnet-5-6"
	if want := []string{chat, turn + " > execute_tool run_shell_command", turn + " > execute_tool delete_file", chat, turn}; !slices.Equal(c.lineage(), want) {
		t.Fatalf("the spans are %q", c.lineage())
	}
	root := c.spans[4]
	for _, span := range c.spans {
		if hex.EncodeToString(span.TraceId) != trace || span.TraceState != "a=1" || span.StartTimeUnixNano < root.StartTimeUnixNano ||
			span.EndTimeUnixNano > root.EndTimeUnixNano || root.StartTimeUnixNano < uint64(began.UnixNano()) {
			t.Errorf("%v is not within %v", span, root)
		}
	}
	if hex.EncodeToString(root.ParentSpanId) != parent || root.Status != nil || c.spans[2].Status.GetCode() != traces.Status_STATUS_CODE_ERROR || c.spans[0].Kind != traces.Span_SPAN_KIND_CLIENT {
		t.Errorf("a parent, status or kind is wrong in %v", c.spans)
	}
	bt.Contains(t, show(c.spans[0].Attributes), "gen_ai.provider.name=anthropic ", "gen_ai.usage.input_tokens=1000 ", "gen_ai.usage.cache_read.input_tokens=900 ")
	bt.Contains(t, show(c.spans[1].Attributes), "process.exit.code=0 ")
	bt.Contains(t, show(root.Attributes), "blitz.status=success ", "gen_ai.usage.output_tokens=100 ", "gen_ai.conversation.id="+bt.One[*streamio.Session](out).SessionID)
	bt.Contains(t, c.totals(), "gen_ai.token.type=input -> 2000\n", "gen_ai.token.type=output -> 100\n", "blitz.status=success -> 1\n",
		fmt.Sprintf("gen_ai.agent.name=blitz -> %.6g\n", *bt.One[*streamio.Result](out).CostUSD), "blitz.sessions gen_ai.request.model=claude-sonnet-5-6 -> 1\n",
		"blitz.tool.calls gen_ai.tool.name=delete_file gen_ai.agent.name=blitz error.type=denied -> 1\n")
	tokens := c.metrics[slices.IndexFunc(c.metrics, func(m *metrics.Metric) bool { return m.Name == "gen_ai.client.token.usage" })].GetHistogram()
	for _, point := range tokens.DataPoints {
		if bucket := map[bool]int{true: 5, false: 3}[point.GetSum() >= 1000]; point.BucketCounts[bucket] != point.Count || point.ExplicitBounds[5] != 1024 ||
			len(point.BucketCounts) != len(point.ExplicitBounds)+1 || tokens.AggregationTemporality != metrics.AggregationTemporality_AGGREGATION_TEMPORALITY_DELTA {
			t.Errorf("the histogram is %v", tokens)
		}
	}
}

func TestADenialAndAResultAreLoggedInTheirTurn(t *testing.T) {
	for _, content := range []bool{false, true} {
		t.Run(fmt.Sprint(content), func(t *testing.T) {
			t.Parallel()
			c := collect(t)
			observed(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.url, fmt.Sprint("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=", content))
			c.mu.Lock()
			defer c.mu.Unlock()
			turn := c.spans[len(c.spans)-1]
			text := ""
			for _, record := range c.records {
				if slices.Equal(record.TraceId, turn.TraceId) && slices.Equal(record.SpanId, turn.SpanId) && record.TimeUnixNano >= turn.StartTimeUnixNano {
					text += fmt.Sprintln(record.EventName, record.SeverityNumber, show(record.Attributes), record.Body.GetStringValue())
				}
			}
			bt.Contains(t, text, "blitz.denial SEVERITY_NUMBER_WARN gen_ai.tool.name=delete_file ", "blitz.result SEVERITY_NUMBER_INFO ", "blitz.status=success ")
			if strings.Contains(text, "canary.txt") != content {
				t.Errorf("the records are:\n%s", text)
			}
		})
	}
}

func TestContentIsExportedMaskedWhenAskedFor(t *testing.T) {
	t.Parallel()
	c := collect(t)
	observed(t, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+c.url+"/mine", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=True")
	c.mu.Lock()
	defer c.mu.Unlock()
	bt.Contains(t, fmt.Sprint(c.paths, c.raw), "map[/mine:true]", "canary-$((6*7))", "canary-42", "[masked:", `"content":"The canary sings."`)
	bt.Lacks(t, c.raw, fake.Key)
}

func TestTheVariablesChooseTheSignals(t *testing.T) {
	for variable, want := range map[string]string{
		"OTEL_SDK_DISABLED=true":     "map[]",
		"OTEL_METRICS_EXPORTER=none": "map[/v1/logs:true /v1/traces:true]",
		"OTEL_LOGS_EXPORTER=none":    "map[/v1/metrics:true /v1/traces:true]",
		"TRACEPARENT=00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-00": "map[/v1/logs:true /v1/metrics:true]",
		"OTEL_EXPORTER_OTLP_PROTOCOL=grpc":                                    "map[]telemetry is off: Blitz does not export over gRPC",
		"OTEL_EXPORTER_OTLP_HEADERS=Bearer hidden":                            "map[]telemetry is off: OTEL_EXPORTER_OTLP_HEADERS cannot be read",
		"OTEL_EXPORTER_OTLP_ENDPOINT=collector:4318":                          "map[]telemetry is off: OTEL_EXPORTER_OTLP_ENDPOINT is not an http",
	} {
		t.Run(variable, func(t *testing.T) {
			t.Parallel()
			c := collect(t)
			out := observed(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.url, variable)
			c.mu.Lock()
			defer c.mu.Unlock()
			bt.Contains(t, fmt.Sprint(c.paths)+telemetryNotices(out), want)
			bt.Lacks(t, out.Stdout, "hidden")
		})
	}
}

func TestVariablesThatBlitzIgnoresChangeNothingAndAreNotPrinted(t *testing.T) {
	t.Parallel()
	c := collect(t)
	out := observed(t, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+c.url, "OTEL_EXPORTER_OTLP_TRACES_HEADERS=a=b",
		"OTEL_EXPORTER_OTLP_HEADERS=Bearer hidden", "OTEL_TRACES_SAMPLER=hidden", "OTEL_EXPORTER_OTLP_COMPRESSION=gzip")
	c.mu.Lock()
	defer c.mu.Unlock()
	bt.Contains(t, fmt.Sprint(c.paths, c.lineage()), "map[/:true]", "invoke_agent blitz > chat")
	bt.Lacks(t, out.Stdout+out.Stderr, "hidden")
}

func telemetryNotices(out *bt.Output) (text string) {
	for _, notice := range bt.All[*streamio.Notice](out) {
		if notice.Code == "telemetry" {
			text += notice.Text
		}
	}
	return text
}

func TestASubAgentsWorkIsBelowItsCall(t *testing.T) {
	t.Parallel()
	c := collect(t)
	server := fake.New(t, fake.Chat, fake.Use("invoke_agent", map[string]string{"agent": "explorer", "prompt": "Look."}),
		fake.Use("list_files", map[string]string{}), fake.Say("Nothing."), fake.Say("Done."))
	p := project(t, append(server.Env(), "OTEL_EXPORTER_OTLP_ENDPOINT="+c.url, "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=Cumulative")...)
	p.Exec("--model", server.Model(), "Delegate.").Want(streamio.Success)
	c.mu.Lock()
	defer c.mu.Unlock()
	bt.Contains(t, strings.Join(c.lineage(), "\n"), "invoke_agent blitz > execute_tool invoke_agent > execute_tool list_files", "invoke_agent > chat gpt-5.5")
	bt.Contains(t, c.totals(), "gen_ai.tool.name=list_files gen_ai.agent.name=explorer -> 1")
	bt.Contains(t, fmt.Sprint(c.resource, c.metrics[0]), "service.instance.id=", "CUMULATIVE")
}

func TestARunOutlivesACollectorThatHangsOrRefuses(t *testing.T) {
	t.Parallel()
	observed(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+serve(t, func(_ http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))

	// The second export begins only once the first one's failure is known.
	exports := make(chan struct{}, 100)
	server := fake.Serve(t, fake.Anthropic, func(*fake.Request) fake.Reply { return fake.Say("Hi.") })
	p := project(t, append(server.Env(), "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT="+serve(t, func(w http.ResponseWriter, _ *http.Request) {
		exports <- struct{}{}
		w.WriteHeader(http.StatusUnauthorized)
	}))...)
	live := p.Drive()
	live.Until("the first export", func() bool { return len(exports) >= 1 })
	live.Send(&streamio.User{Text: "One."})
	live.Until("the second export", func() bool { return len(exports) >= 2 })
	live.Send(&streamio.User{Text: "Two."}, &streamio.User{Text: "Three."})
	if told := telemetryNotices(live.Finish().WantCode(0)); strings.Count(told, "answered 401") != 1 {
		t.Errorf("the notices are %q", told)
	}
}
