package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// writeFormula adds blitz.rb, a Homebrew formula for the archives of a folder,
// which will be served from the folder at url.
func writeFormula(version, url, dir string) error {
	list, err := os.ReadFile(filepath.Join(dir, "checksums.txt"))
	if err != nil {
		return err
	}
	home, _, _ := strings.Cut(url, "/releases/download/")
	formula := fmt.Appendf(nil, "class Blitz < Formula\n  desc \"Headless coding agent, driven by JSON lines\"\n  homepage %s\n  version %s\n", ruby(home), ruby(version))
	for _, system := range [][2]string{{"darwin", "macos"}, {"linux", "linux"}} {
		var blocks []byte
		for _, arch := range [][2]string{{"arm64", "arm"}, {"amd64", "intel"}} {
			for line := range strings.Lines(string(list)) {
				if sum, archive, _ := strings.Cut(strings.TrimSpace(line), "  "); strings.HasSuffix(archive, "_"+system[0]+"_"+arch[0]+".tar.gz") {
					blocks = fmt.Appendf(blocks, "    on_%s do\n      url %s\n      sha256 %q\n    end\n", arch[1], ruby(url+"/"+archive), sum)
				}
			}
		}
		if blocks != nil {
			formula = fmt.Appendf(formula, "\n  on_%s do\n%s  end\n", system[1], blocks)
		}
	}
	return os.WriteFile(filepath.Join(dir, "blitz.rb"), append(formula, formulaEnd...), 0o644)
}

const formulaEnd = `
  def install
    bin.install "blitz"
    bin.install_symlink "blitz" => "blitz-claude"
    generate_completions_from_executable(bin/"blitz", "completion")
  end

  test do
    assert_match version.to_s, shell_output("#{bin}/blitz --version")
  end
end
`

// ruby quotes text, in which Ruby would otherwise expand #{…}.
func ruby(text string) string { return strings.ReplaceAll(fmt.Sprintf("%q", text), "#", `\#`) }
