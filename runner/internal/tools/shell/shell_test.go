package shell

import (
	"testing"

	"github.com/blitz-runner/blitz/runner/tool"
	"github.com/blitz-runner/blitz/runner/workspace/sandbox"
)

func TestTheToolsCostFewTokens(t *testing.T) {
	size := 0
	for _, offered := range New(Config{}).Tools() {
		size += len(offered.Name) + len(offered.Description) + len(offered.Schema)
	}
	if size > 1000 {
		t.Errorf("the tools take %d bytes of every request", size)
	}
}

func TestOutputIsNeverCutASecondTime(t *testing.T) {
	if room := tool.MaxOutput - sandbox.MaxOutput; room < 2000 {
		t.Errorf("%d bytes are left for hints and the status", room)
	}
}
