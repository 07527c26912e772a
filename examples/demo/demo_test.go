package demo_test

import (
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestTheDemoFixesItsFailingTest(t *testing.T) {
	out := blitztest.New(t, nil).Demo(blitztest.Binary(t))
	blitztest.Contains(t, out.Stderr, "✗ $ go test ./...  (exit 1", "✓ verified: go test ./...", "1 file changed: bill.go")
	blitztest.Contains(t, out.Stdout, "The model is a script", "+\t\t\tshares[i]++")
}
