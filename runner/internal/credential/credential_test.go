package credential

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestManyRequestsShareOneFetchUntilTheGrantIsDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ring Ring
		fetches := 0
		source := func(context.Context) (Grant, error) {
			time.Sleep(time.Second)
			fetches++
			return Grant{Key: "key", Renew: renewal(time.Now().Add(time.Hour))}, nil
		}
		for _, step := range []struct {
			after time.Duration
			want  int
		}{{0, 1}, {57 * time.Minute, 1}, {90 * time.Second, 2}} {
			time.Sleep(step.after)
			var requests sync.WaitGroup
			for range 100 {
				requests.Go(func() { ring.Slot("one", source).Get(t.Context()) })
			}
			requests.Wait()
			if fetches != step.want {
				t.Errorf("%d fetches, want %d", fetches, step.want)
			}
		}
	})
}

func TestAFetchThatHangsIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := new(Ring).Slot("one", func(ctx context.Context) (Grant, error) {
			<-ctx.Done()
			return Grant{}, errors.New("killed")
		}).Get(t.Context())
		if err == nil || time.Since(began) != time.Minute {
			t.Errorf("got %v after %s", err, time.Since(began))
		}
	})
}

func TestAContainersTokenIsNotSentInTheClear(t *testing.T) {
	for address, want := range map[string]bool{
		"https://agent.example/keys": true, "http://127.0.0.1:8000/keys": true, "http://localhost/keys": true,
		"http://agent.example/keys": false, "http://localhost.example/keys": false, "agent": false,
	} {
		if isContainerAgent(address) != want {
			t.Errorf("%s: want %t", address, want)
		}
	}
}
