package transport

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A limitedAPI serves a number of requests in each second, and refuses the rest.
type limitedAPI struct {
	mu               sync.Mutex
	perSecond, asked int
	served           map[int64]int
}

func (a *limitedAPI) RoundTrip(*http.Request) (*http.Response, error) {
	time.Sleep(50 * time.Millisecond)
	a.mu.Lock()
	defer a.mu.Unlock()
	status := http.StatusTooManyRequests
	second := time.Now().Unix()
	a.asked++
	if a.served[second] < a.perSecond {
		status = http.StatusOK
		a.served[second]++
	}
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader("data: {}\n\n"))}, nil
}

// crowd makes requests from many clients of one pool, and returns how many failed.
func crowd(t *testing.T, api *limitedAPI, clients, each int) int {
	api.served = map[int64]int{}
	pool := &Pool{http: &http.Client{Transport: api}, paces: map[string]*pace{}}
	failures := make(chan error, clients*each)
	var all sync.WaitGroup
	for range clients {
		client := New(Config{Base: &url.URL{Scheme: "http", Host: "api.test"}, Idle: time.Minute, Retries: 2, Pool: pool})
		all.Go(func() {
			for range each {
				if err := client.Stream(t.Context(), &Request{OnEvent: func([]byte) error { return io.EOF }}); err != nil {
					failures <- err
				}
			}
		})
	}
	all.Wait()
	return len(failures)
}

func TestAPoolSettlesNearTheRateThatAnAPIAllows(t *testing.T) {
	for _, rate := range []int{2, 20, 200} {
		synctest.Test(t, func(t *testing.T) {
			api := &limitedAPI{perSecond: rate}
			began := time.Now()
			failed := crowd(t, api, 100, 10)
			if took, least := time.Since(began).Seconds(), 1000/float64(rate); failed > 0 || api.asked > 1600 || took > 2*least {
				t.Errorf("at %d a second: %d failed, %d were sent, in %.0f s", rate, failed, api.asked, took)
			}
		})
	}
}

func TestAPoolGivesUpOnAnAPIThatServesNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &limitedAPI{}
		if failed := crowd(t, api, 10, 1); failed != 10 || api.asked != 30 {
			t.Errorf("%d failed, %d were sent", failed, api.asked)
		}
	})
}
