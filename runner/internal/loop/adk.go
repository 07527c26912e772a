package loop

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/agent/llmagent"
	adkmodel "google.golang.org/adk/v2/model"
	"google.golang.org/adk/v2/platform"
	adkrunner "google.golang.org/adk/v2/runner"
	"google.golang.org/adk/v2/session"
	adktool "google.golang.org/adk/v2/tool"
	"google.golang.org/adk/v2/tool/toolutils"
	"google.golang.org/genai"

	"github.com/blitz-runner/blitz/runner/model"
)

// maxConcurrentCalls bounds the calls of one reply that run at once.
const maxConcurrentCalls = 8

// A conversation is what ADK's loop alternates between.
//
// ADK sees only the ids of the calls. Given the history, it would copy all of
// it on every step; given the arguments, it would round large numbers. It sees
// one tool, the gate, so that a call of an unknown name passes the gate too.
type conversation struct {
	// next takes a step. No calls means that the loop is over.
	next       func() []*model.Call
	concurrent func(*model.Call) bool
	announce   func(*model.Call) (run func())

	calls []*model.Call
	runs  []func()
}

func runOnADK(ctx context.Context, c conversation) error {
	root, err := llmagent.New(llmagent.Config{Name: "blitz", Model: stepper{&c}, Tools: []adktool.Tool{gateTool{&c}}})
	if err != nil {
		return err
	}
	runner, err := adkrunner.New(adkrunner.Config{AppName: "blitz", Agent: root, SessionService: &promptOnly{}})
	if err != nil {
		return err
	}
	// Cancelled, ADK would drop the calls that are running. They end by the
	// turn's own context, and each gets its result.
	ctx = platform.WithTaskRunner(context.WithoutCancel(ctx), c.schedule)
	for _, err := range runner.Run(ctx, "user", "turn", genai.NewContentFromText("go on", genai.RoleUser), agent.RunConfig{}) {
		if err != nil {
			return err
		}
	}
	return nil
}

// schedule runs neighbouring read-only calls together, and the others in order.
func (c *conversation) schedule(ctx context.Context, tasks []func(context.Context)) {
	var running sync.WaitGroup
	defer running.Wait()
	slots := make(chan struct{}, maxConcurrentCalls)
	for i, task := range tasks {
		if len(tasks) == 1 || !c.concurrent(c.calls[i]) {
			running.Wait()
			c.runs[i] = c.announce(c.calls[i])
			task(ctx)
			continue
		}
		slots <- struct{}{}
		c.runs[i] = c.announce(c.calls[i])
		running.Go(func() {
			task(ctx)
			<-slots
		})
	}
}

// stepper is the metered model, as ADK's model.LLM.
type stepper struct{ *conversation }

func (stepper) Name() string { return "blitz" }

func (s stepper) GenerateContent(context.Context, *adkmodel.LLMRequest, bool) iter.Seq2[*adkmodel.LLMResponse, error] {
	return func(yield func(*adkmodel.LLMResponse, error) bool) {
		s.calls = s.next()
		s.runs = make([]func(), len(s.calls))
		content := genai.NewContentFromText("done", genai.RoleModel)
		for _, call := range s.calls {
			content.Parts = append(content.Parts, &genai.Part{FunctionCall: &genai.FunctionCall{ID: call.ID, Name: gateTool{}.Name()}})
		}
		yield(&adkmodel.LLMResponse{Content: content}, nil)
	}
}

// gateTool is the gate, as ADK's tool.Tool.
type gateTool struct{ *conversation }

func (gateTool) Name() string                            { return "gate" }
func (gateTool) Description() string                     { return "" }
func (gateTool) IsLongRunning() bool                     { return false }
func (gateTool) Declaration() *genai.FunctionDeclaration { return nil }

func (g gateTool) ProcessRequest(_ agent.Context, request *adkmodel.LLMRequest) error {
	return toolutils.PackTool(request, g)
}

func (g gateTool) Run(ctx agent.Context, _ any) (map[string]any, error) {
	g.runs[slices.IndexFunc(g.calls, func(call *model.Call) bool { return call.ID == ctx.FunctionCallID() })]()
	return map[string]any{}, nil
}

// promptOnly is a session service, and its one session, that keeps only the
// first event. The transcript is the record.
type promptOnly struct {
	session.Service // The runner calls only Get and AppendEvent.

	mu     sync.Mutex
	events eventList
}

func (p *promptOnly) Get(context.Context, *session.GetRequest) (*session.GetResponse, error) {
	return &session.GetResponse{Session: p}, nil
}

func (p *promptOnly) AppendEvent(_ context.Context, _ session.Session, event *session.Event) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.events) == 0 {
		p.events = eventList{event}
	}
	return nil
}

func (p *promptOnly) Events() session.Events {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.events
}

func (*promptOnly) ID() string                { return "turn" }
func (*promptOnly) AppName() string           { return "blitz" }
func (*promptOnly) UserID() string            { return "user" }
func (*promptOnly) State() session.State      { return noState{} }
func (*promptOnly) LastUpdateTime() time.Time { return time.Time{} }

type eventList []*session.Event

func (l eventList) All() iter.Seq[*session.Event] { return slices.Values(l) }
func (l eventList) Len() int                      { return len(l) }
func (l eventList) At(i int) *session.Event       { return l[i] }

type noState struct{}

func (noState) Get(string) (any, error)     { return nil, session.ErrStateKeyNotExist }
func (noState) Set(string, any) error       { return nil }
func (noState) All() iter.Seq2[string, any] { return func(func(string, any) bool) {} }
