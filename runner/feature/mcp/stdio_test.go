package mcp

import (
	"bufio"
	"strings"
	"testing"
)

func TestAMessageThatIsTooDeepIsAnErrorAndNotChatter(t *testing.T) {
	deep := `{"jsonrpc":"2.0","id":1,"result":` + strings.Repeat("[", 2000) + strings.Repeat("]", 2000) + "}"
	p := &program{lines: bufio.NewScanner(strings.NewReader("{ starting\n" + deep + "\n" + `{"jsonrpc":"2.0","method":"ping"}`))}
	if message, err := p.Read(t.Context()); err == nil || !strings.Contains(err.Error(), "depth") {
		t.Errorf("got %v, %v", message, err)
	}
}
