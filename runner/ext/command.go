package ext

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A Command is a built-in that every front end reaches through a command line of the pipe.
type Command struct {
	Name  string `json:"name"`
	Usage string `json:"usage,omitempty"`
	Help  string `json:"help"`
	// Light commands can run while a turn does.
	Light bool `json:"light"`
	// Run returns text for people, and data for programs.
	Run func(ctx context.Context, args string) (text string, data any, err error) `json:"-"`
}

// Describe gives a command its two lines of help.
func (c Command) Describe() string {
	return fmt.Sprintf("%s\n    %s\n", strings.TrimSpace(c.Name+" "+c.Usage), c.Help)
}

// ShowValue is the answer of a command that shows or sets one value.
func ShowValue(name, value string) (string, any, error) {
	return fmt.Sprintf("The %s is %s.", name, value), map[string]string{name: value}, nil
}

// CutFlag takes a flag out of a command's arguments.
func CutFlag(args, flag string) (rest string, found bool) {
	if !slices.Contains(strings.Fields(args), flag) {
		return args, false
	}
	return strings.TrimSpace(strings.Replace(args, flag, "", 1)), true
}

// Dollars writes a cost, which is nil if a price is unknown.
func Dollars(usd *float64) string {
	if usd == nil {
		return "an unknown amount"
	}
	return fmt.Sprintf("$%.4f", *usd)
}
