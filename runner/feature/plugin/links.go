package plugin

import (
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxLinks = 1000
	// maxLinkDepth bounds links that lead to, or through, other links.
	maxLinkDepth = 16
)

func (l *listing) addLink(name string, open func() (io.ReadCloser, error)) error {
	const maxTargetBytes = 4096
	if len(l.links) == maxLinks {
		return fmt.Errorf("it holds more than %d links", maxLinks)
	}
	content, err := open()
	if err != nil {
		return err
	}
	defer content.Close()
	written, err := io.ReadAll(io.LimitReader(content, maxTargetBytes))
	if err != nil {
		return err
	}
	relative := filepath.ToSlash(string(written))
	target := path.Join(path.Dir(name), relative)
	if path.IsAbs(relative) || !filepath.IsLocal(target) {
		return fmt.Errorf("%.200s is a link that is absolute or leads out of the plugin; put the file itself there", name)
	}
	if l.links == nil {
		l.links = map[string]string{}
	}
	l.links[name] = target
	return nil
}

// followLinks lists, in each link's place, the files that it leads to. It reads only
// the listing, so no link can reach anything else.
func (l *listing) followLinks() error {
	for depth := 0; len(l.links) > 0; depth++ {
		names := slices.Sorted(maps.Keys(l.links))
		if depth == maxLinkDepth {
			return fmt.Errorf("%.200s is a link that goes round in a circle, or through too many others", names[0])
		}
		for _, name := range names {
			if l.waitsForAnother(name) {
				continue
			}
			if err := l.follow(name); err != nil {
				return err
			}
			delete(l.links, name)
		}
	}
	return nil
}

// waitsForAnother reports whether a link leads to or through another, or to a folder that holds one.
func (l *listing) waitsForAnother(name string) bool {
	target := l.links[name]
	for other := range l.links {
		_, holds := below(target, other)
		_, through := below(other, target)
		if other != name && (holds || through) {
			return true
		}
	}
	return false
}

func (l *listing) follow(name string) error {
	found := false
	for _, file := range l.files {
		rest, within := below(l.links[name], file.name)
		if !within {
			continue
		}
		found = true
		// Under another name, the blocked paths would no longer know a file of secrets.
		if rest == "" && strings.HasPrefix(path.Base(file.name), ".env") {
			return fmt.Errorf("%.200s is a link to %.200s, which may hold secrets; remove it", name, file.name)
		}
		if err := l.add(path.Join(name, rest), file.info, file.open); err != nil {
			return err
		}
	}
	if !found {
		return fmt.Errorf("%.200s is a link to no file of the plugin; remove it", name)
	}
	return nil
}

// below returns a path from a folder that holds it, or "" for the folder itself.
func below(folder, name string) (rest string, within bool) {
	if folder == "." {
		return name, true
	}
	rest, within = strings.CutPrefix(name, folder)
	if rest == "" {
		return "", within
	}
	return rest[1:], within && rest[0] == '/'
}
