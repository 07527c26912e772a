package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/model/transport"
	"github.com/blitz-runner/blitz/runner/workspace/config"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

const (
	// notifyTimeout allows for a machine that a hundred runs keep busy.
	notifyTimeout = 30 * time.Second
	// lastWords is all the time that is left after a signal.
	lastWords = 1500 * time.Millisecond
)

// notify sends the user's command and webhook one digest of runs that failed.
func notify(ctx context.Context, environ env.List, settings *config.Loaded, runs []*Run) error {
	// A bad ca_file may be what the news is about, and must not hold it back.
	if trusting, err := settings.Environ(); err == nil {
		environ = trusting
	}
	news, err := json.Marshal(newDigest(runs))
	if err != nil {
		return err
	}
	limit := notifyTimeout
	if ctx.Err() != nil {
		limit = lastWords
	}
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), limit, fmt.Errorf("it took more than %v", limit))
	defer cancel()
	writable := slices.Clone(settings.Sandbox.ShellWritablePaths)
	for _, run := range runs {
		writable = append(writable, run.Dir)
	}
	posted := make(chan error, 1)
	go func() { posted <- post(ctx, environ, settings.Workers.NotifyURL, news) }()
	return errors.Join(tell(ctx, environ.Guarded(writable...), settings.Workers.NotifyCommand, news), <-posted)
}

// tell runs the user's own command: outside the sandbox, but without the keys.
func tell(ctx context.Context, environ env.List, command string, news []byte) error {
	if command == "" {
		return nil
	}
	environ = secret.WithoutKeys(environ)
	box := sandbox.New(sandbox.Policy{Shell: sandbox.Off, Roots: []string{environ.BlitzHome()}, Env: environ})
	defer box.Close()
	shell, err := box.Shell()
	code := 0
	if err == nil {
		code, err = box.Exchange(ctx, sandbox.Command{Args: []string{shell, "-c", "--", command}, Env: environ, Unconfined: true}, append(news, '\n'), io.Discard, io.Discard)
	}
	switch {
	case err != nil:
		return fmt.Errorf("workers.notify_command: %w", err)
	case code != 0:
		return fmt.Errorf("workers.notify_command exited with %d", code)
	}
	return nil
}

func post(ctx context.Context, environ env.List, address string, news []byte) error {
	if address == "" {
		return nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(news))
	if err != nil {
		return errors.New("workers.notify_url is not a URL")
	}
	request.Header.Set("Content-Type", "application/json")
	// A transport alone follows no redirect, and its errors leave out the address, which is a credential.
	response, err := (&http.Transport{Proxy: transport.Proxy(environ), TLSClientConfig: transport.TLS(environ), DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("workers.notify_url: %w", err)
	}
	_ = response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("workers.notify_url answered %d", response.StatusCode)
	}
	return nil
}
