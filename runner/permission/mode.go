package permission

import (
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/spelling"
)

// A Mode settles the calls that no rule does.
type Mode string

// The modes. Whoever sets Sandboxed or Bypass must first see that commands are sandboxed.
const (
	Default     Mode = "default"
	AcceptEdits Mode = "accept-edits"
	Plan        Mode = "plan"
	DontAsk     Mode = "dont-ask"
	Auto        Mode = "auto"
	Sandboxed   Mode = "sandboxed"
	Bypass      Mode = "bypass"
)

// ParseMode reads a mode's name, or Claude Code's for it. "" is [Default].
func ParseMode(name string) (Mode, error) {
	letters := strings.NewReplacer("-", "", "_", "", " ", "")
	switch letters.Replace(strings.ToLower(name)) {
	case "":
		return Default, nil
	case "bypasspermissions":
		return Bypass, nil
	}
	var names []string
	for _, mode := range []Mode{Default, AcceptEdits, Plan, DontAsk, Auto, Sandboxed, Bypass} {
		if strings.EqualFold(letters.Replace(name), letters.Replace(string(mode))) {
			return mode, nil
		}
		names = append(names, string(mode))
	}
	return "", spelling.Unknown("permission mode", name, names)
}
