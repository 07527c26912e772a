package git

import (
	"net/url"
	"strings"
)

// ParseAddress reads a remote's URL, or SSH's short form, host:path.
func ParseAddress(remote string) (*url.URL, error) {
	if host, path, ok := strings.Cut(remote, ":"); ok && !strings.HasPrefix(path, "//") {
		remote = "ssh://" + host + "/" + strings.TrimPrefix(path, "/")
	}
	return url.Parse(remote)
}
