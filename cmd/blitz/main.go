// Command blitz is a headless coding agent, driven by JSON lines.
package main

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
)

// version is set by the linker.
var version = "dev"

// ownVersion is the module's after `go install`, which gives the linker none.
func ownVersion() string {
	if version != "dev" {
		return version
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Sum != "" {
		return strings.TrimPrefix(build.Main.Version, "v")
	}
	return version
}

func main() {
	silenceOpenTelemetry()
	args := os.Args[1:]
	if strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == "blitz-claude" {
		args = append([]string{"claude"}, args...)
	}
	os.Exit(run(newProcess(), args))
}

// silenceOpenTelemetry keeps the SDK from printing to stderr an OTEL_ variable that
// it cannot parse, which may hold a key. A session tells of such a one in a notice.
func silenceOpenTelemetry() {
	otel.SetLogger(logr.Discard())
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(error) {}))
}
