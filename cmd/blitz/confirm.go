package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"
)

var errDeclined = errors.New("nothing was changed")

// confirm returns an error unless the answer is yes.
func confirm(p *process, question string) error {
	fmt.Fprint(p.stderr, question, " [y/N] ")
	line, err := awaitInput(p.ctx, "stdin", func() (string, error) {
		line, _ := bufio.NewReader(p.stdin).ReadString('\n') // No line is a no.
		return line, nil
	})
	if answer := strings.ToLower(strings.TrimSpace(line)); err == nil && answer != "y" && answer != "yes" {
		return errDeclined
	}
	return err
}
