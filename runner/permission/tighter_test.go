package permission_test

import (
	"testing"

	"github.com/blitz-runner/blitz/runner/permission"
)

func TestModesAreOrderedFromTightToLoose(t *testing.T) {
	order := []permission.Mode{permission.Plan, permission.DontAsk, permission.Default, permission.AcceptEdits, permission.Sandboxed, permission.Bypass}
	for i, mode := range order {
		for j, limit := range order {
			if mode.Within(limit) != (i <= j) {
				t.Errorf("%s within %s: %v", mode, limit, i > j)
			}
		}
	}
	if permission.Auto.Within(permission.Sandboxed) || permission.Sandboxed.Within(permission.Auto) {
		t.Error("auto and sandboxed each let through something that the other may stop")
	}
}
