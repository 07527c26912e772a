package mcp

import (
	"testing"
)

func FuzzServersInJSON(f *testing.F) {
	f.Add(`{"mcpServers":{"db":{"command":"db","args":["a",1],"env":{"A":true}},"web":{"type":"http","url":"https://example.com"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		servers, err := ParseJSON("test", []byte(text))
		for _, server := range servers {
			if err == nil && server.Command == "" && server.URL == "" {
				t.Errorf("%+v has neither a command nor an address", server)
			}
		}
	})
}
