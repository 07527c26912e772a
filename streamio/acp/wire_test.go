package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/blitz-runner/blitz/streamio"
)

// A stuckHost opens no session, and says so once it is released.
type stuckHost struct{ released chan struct{} }

func (h stuckHost) Open(context.Context, Request) (Session, error) {
	<-h.released
	return nil, errors.New("no session")
}

func (stuckHost) CheckKey() error { return nil }

func (stuckHost) Past(string) ([]Said, error) { return nil, nil }

func (h stuckHost) Stored(string) ([]Stored, error) {
	<-h.released
	return nil, nil
}

type collector struct{ lines chan string }

func (c collector) Write(line []byte) (int, error) {
	c.lines <- string(line)
	return len(line), nil
}

// exchange returns what was written before the host was released, and after.
func exchange(t *testing.T, lines string) (before, after []envelope) {
	synctest.Test(t, func(t *testing.T) {
		host := stuckHost{make(chan struct{})}
		out := collector{make(chan string, strings.Count(lines, "\n")+2)}
		written := func() (replies []envelope) {
			for synctest.Wait(); len(out.lines) > 0; {
				replies = append(replies, envelope{})
				if line := <-out.lines; json.Unmarshal([]byte(line), &replies[len(replies)-1]) != nil {
					t.Errorf("%q is not a message", line)
				}
			}
			return replies
		}
		in, client := io.Pipe()
		go io.WriteString(client, lines+"\n")
		go func() {
			defer client.Close()
			before = written()
			close(host.released)
			after = written()
		}()
		if Serve(t.Context(), host, "1", in, out) {
			t.Error("a request is still owed its response")
		}
	})
	return before, after
}

func TestRequestsPastALimitAreRefusedAtOnce(t *testing.T) {
	cwd, _ := json.Marshal(t.TempDir())
	for _, c := range []struct {
		request, reason string
		most            int
	}{
		{`{"id":1,"method":"session/list","params":{}}`, "at most 10000 requests", streamio.MaxWaiting},
		{fmt.Sprintf(`{"id":"<","method":"session/new","params":{"cwd":%s,"mcpServers":[]}}`, cwd), "close one first", maxSessions},
	} {
		refused, served := exchange(t, strings.Repeat(c.request+"\n", c.most+1))
		if len(refused) != 1 || len(served) != c.most || !strings.Contains(refused[0].Error.Message, c.reason) {
			t.Errorf("%s: %d were refused and %d served", c.request, len(refused), len(served))
		}
	}
}

// Whatever comes before it, the connection lasts, and a request gets one response.
func FuzzLines(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":"<","method":"initialize","params":{"protocolVersion":1}}`)
	f.Add(`{"id":1.0,"method":"session/prompt","params":{"sessionId":"s","prompt":[{"type":"text","text":"/cost"}]}}`)
	f.Add(`{"id":2,"method":"session/load","params":{"sessionId":"s","cwd":"/","mcpServers":[{"name":"m","command":"c","args":[],"env":[]}]}}`)
	f.Add(`{"method":"session/cancel","params":{"sessionId":"s"}}` + "\n" + `{"method":"session/list","params":{}}`)
	f.Add(`{"jsonrpc":2,"id":3,"method":"initialize"}` + "\n" + `{"id":4,"method":"initialize","error":5}`)
	f.Fuzz(func(t *testing.T, lines string) {
		lines += "\n" + `{"id":"last","method":"session/list","params":{}}`
		owed := map[string]int{}
		for reader := streamio.NewReader(strings.NewReader(lines)); ; {
			line, err := reader.Line()
			if err != nil {
				break
			}
			var request envelope
			if err := json.Unmarshal(line, &request); request.Method != "" || err != nil {
				owed[request.id()]++
			}
		}
		before, after := exchange(t, lines)
		for _, reply := range append(before, after...) {
			owed[reply.id()]--
		}
		for id, count := range owed {
			if count != 0 && id != "null" {
				t.Errorf("the request %s lacks %d responses", id, count)
			}
		}
	})
}
