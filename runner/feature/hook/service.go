package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/runner/model/transport"
)

// A service is a hook's web address, to which events are posted.
type service struct {
	hook   *Hook
	env    env.List
	client *http.Client
}

func newService(h *Hook, environ env.List) *service {
	return &service{h, environ, &http.Client{
		Transport: &http.Transport{Proxy: transport.Proxy(environ), TLSClientConfig: transport.TLS(environ), ForceAttemptHTTP2: true, IdleConnTimeout: defaultTimeout},
		// A redirect would take the event and the headers where the user did not send them.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (s *service) Handle(ctx context.Context, event Event) (Reply, error) {
	request, err := s.request(ctx, event)
	if err != nil {
		return Reply{}, err
	}
	response, err := s.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // The address may hold a credential.
	}
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	body := prose.Head{Limit: maxReplyBytes}
	if _, err := io.Copy(&body, io.LimitReader(response.Body, maxReplyBytes+1)); err != nil {
		return Reply{}, err
	}
	if response.StatusCode/100 != 2 {
		return Reply{}, fmt.Errorf("the server answered %d: %s", response.StatusCode, bytes.TrimSpace(body.Kept))
	}
	return replyIn(&body, event.Name)
}

func (s *service) request(ctx context.Context, event Event) (*http.Request, error) {
	body, err := event.encode()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.hook.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	// The settings refuse a variable that allowed_env_vars does not name.
	for header, text := range s.hook.Headers {
		request.Header.Set(header, os.Expand(text, func(name string) string {
			if name == "$" {
				return "$"
			}
			value := s.env.Get(name)
			if value == "" {
				err = fmt.Errorf("the header %s needs the variable %s, which is not set", header, name)
			}
			return value
		}))
	}
	return request, err
}
