package provider

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/blitz-runner/blitz/runner/model/transport"
)

// ollamaWindow returns a function that gives the window with which Ollama has loaded a
// model. That is the server's choice, often far below the model's own, and is known only
// once a request has loaded the model. Until then the function asks again, and returns 0.
func ollamaWindow(client *transport.Client, id string) func(context.Context) int64 {
	var known atomic.Pointer[int64]
	return func(ctx context.Context) int64 {
		if window := known.Load(); window != nil {
			return *window
		}
		ctx, cancel := context.WithTimeout(ctx, lookupTime)
		defer cancel()
		var loaded struct {
			Models []struct {
				Name          string `json:"name"`
				ContextLength int64  `json:"context_length"`
			} `json:"models"`
		}
		// Ollama's own API lies beside /v1. A server that lacks it gives no window.
		if client.Get(ctx, "../api/ps", nil, nil, &loaded) != nil {
			return 0
		}
		for _, m := range loaded.Models {
			if strings.EqualFold(m.Name, id) || strings.EqualFold(m.Name, id+":latest") {
				known.Store(&m.ContextLength)
				return m.ContextLength
			}
		}
		return 0
	}
}
