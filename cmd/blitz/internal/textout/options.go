package textout

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// Options say who reads the two streams. The zero value suits files.
type Options struct {
	// Colour paints the progress.
	Colour bool
	// Live shows the running call, on a line that is erased when it ends.
	Live bool
	// Terminal says that stdout is one, which would obey escape sequences.
	Terminal bool
	// CILog says that stdout may reach a CI runner that obeys commands in it.
	CILog bool
}

// Detect finds the options for a process's environment and streams.
func Detect(environment env.List, stdout, stderr io.Writer) Options {
	live := isTerminal(stderr) && environment.Get("TERM") != "dumb"
	obeysLog := environment.Get("GITHUB_ACTIONS")+environment.Get("TF_BUILD")+environment.Get("TEAMCITY_VERSION") != ""
	return Options{
		Colour:   live && environment.Get("NO_COLOR") == "",
		Live:     live && !obeysLog && environment.Get("CI") == "",
		Terminal: isTerminal(stdout),
		CILog:    obeysLog && !isRegularFile(stdout),
	}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func isRegularFile(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

// Style is a way to paint text on a terminal.
type Style string

// The styles, as SGR parameters.
const (
	Plain  Style = ""
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Paint wraps text in the style's escape sequences.
func (s Style) Paint(text string) string {
	if s == Plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}
