package mcp

import (
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// offerRoot tells a server that asks where the workspace is, which one that starts
// elsewhere could not know. A file server takes its roots in place of the folders
// that it was given, so by default a server that was given one is offered none.
//
//nolint:staticcheck // The newest protocol deprecates roots, and servers still rely on them.
func (c *client) offerRoot(can *sdk.ClientCapabilities) {
	if c.Roots == "none" || c.Roots == "" && c.namesFolder() {
		return
	}
	dir := c.hub.config.Dir
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}
	can.RootsV2 = &sdk.RootCapabilities{}
	c.sdk.AddRoots(&sdk.Root{URI: address.String(), Name: filepath.Base(dir)})
}

// namesFolder reports whether an argument or a variable of the program is a folder, or lists one.
func (c *client) namesFolder() bool {
	config := &c.hub.config
	base := c.expanded.Cwd
	if !filepath.IsAbs(base) {
		base = filepath.Join(config.dirOf(&c.Server), base)
	}
	variables := maps.Clone(c.expanded.Env)
	for _, ofTheSystem := range []string{"PATH", "HOME", "TMPDIR", "PYTHONPATH", "NODE_PATH"} {
		delete(variables, ofTheSystem)
	}
	isSeparator := func(r rune) bool { return r == '=' || r == ',' || r == os.PathListSeparator }
	for _, word := range slices.AppendSeq(slices.Clone(c.expanded.Args), maps.Values(variables)) {
		for _, path := range append(strings.FieldsFunc(word, isSeparator), word) {
			if path == "" {
				continue
			}
			path = config.Env.ExpandHome(path)
			if !filepath.IsAbs(path) {
				path = filepath.Join(base, path)
			}
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				return true
			}
		}
	}
	return false
}
