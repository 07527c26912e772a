package main

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

func TestTheFormulaNamesEachPlatformsArchiveAndChecksum(t *testing.T) {
	const url = "https://forge.example/o/blitz/releases/download/v1.2.3"
	dist := packed(t, "1.2.3")
	must(t, writeFormula("1.2.3", url, dist))
	formula := read(t, dist, "blitz.rb")
	macOS, linux, _ := strings.Cut(formula, "on_linux")
	for _, want := range []struct{ part, block, platform string }{
		{macOS, "arm", "darwin_arm64"}, {macOS, "intel", "darwin_amd64"}, {linux, "arm", "linux_arm64"}, {linux, "intel", "linux_amd64"},
	} {
		archive := "blitz_1.2.3_" + want.platform + ".tar.gz"
		blitztest.Contains(t, want.part, fmt.Sprintf("on_%s do\n      url \"%s/%s\"\n      sha256 \"%x\"", want.block, url, archive, sha256.Sum256([]byte(read(t, dist, archive)))))
	}
	blitztest.Contains(t, formula, `homepage "https://forge.example/o/blitz"`, `version "1.2.3"`)
}
