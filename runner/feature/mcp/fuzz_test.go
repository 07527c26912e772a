package mcp

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
)

func FuzzServersInJSON(f *testing.F) {
	f.Add(`{"mcpServers":{"db":{"command":"db","args":["a",1],"env":{"A":true}},"web":{"type":"http","url":"https://example.com"}}}`)
	f.Add(`{"db":{"type":"sdk","tools":["a",{"name":"b","permission_policy":"always_ask"}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		servers, err := ParseJSON("test", []byte(text))
		for _, server := range servers {
			if err == nil && server.Type != "sdk" && server.Command == "" && server.URL == "" {
				t.Errorf("%+v has neither a command nor an address", server)
			}
		}
	})
}

// Marking long numbers leaves a message JSON, and gives the same however its bytes arrive.
func FuzzMarkNumbers(f *testing.F) {
	f.Add([]byte(`{"id":12345678901234567,"structuredContent":{"a":[-12345678901234567e+1,"\\\"1"]},"inputSchema":1}`), uint(30))
	f.Fuzz(func(t *testing.T, value []byte, cut uint) {
		if !json.Valid(value) {
			return
		}
		message := slices.Concat([]byte(`{"result":`), value, []byte("}"))
		whole := markNumbers(message)
		cut %= uint(len(message))
		var marker numberMarker
		pieces := marker.append(marker.append(nil, message[:cut]), message[cut:])
		if !json.Valid(whole) || !bytes.Equal(whole, pieces) {
			t.Errorf("whole it is %s, and in pieces %s", whole, pieces)
		}
	})
}
