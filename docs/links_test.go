// Package docs_test checks the manual.
package docs_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A page is what a Markdown file links to, and the anchors that GitHub gives its headings.
type page struct{ links, anchors []string }

func read(t *testing.T, root fs.FS, name string) (p page) {
	text, err := fs.ReadFile(root, name)
	if err != nil {
		t.Fatal(err)
	}
	prose := regexp.MustCompile("(?ms)^ *```.*?^ *```").ReplaceAllString(string(text), "")
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*?)\r?$`).FindAllStringSubmatch(prose, -1) {
		slug := regexp.MustCompile(`[^\pL\pN _-]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		slug = strings.ReplaceAll(slug, " ", "-")
		anchor := slug
		for n := 1; slices.Contains(p.anchors, anchor); n++ {
			anchor = fmt.Sprint(slug, "-", n)
		}
		p.anchors = append(p.anchors, anchor)
	}
	prose = regexp.MustCompile("``.*?``|`[^`\n]*`").ReplaceAllString(prose, "")
	for _, link := range regexp.MustCompile(`\]\(([^):]+)\)`).FindAllStringSubmatch(prose, -1) {
		p.links = append(p.links, link[1])
	}
	return p
}

func manual(t *testing.T) (root fs.FS, pages []string) {
	root = os.DirFS("..")
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/guide/*.md", "examples/README.md", "examples/*/README.md"} {
		names, _ := fs.Glob(root, pattern)
		pages = append(pages, names...)
	}
	if !slices.Contains(pages, "docs/cli.md") {
		t.Fatalf("the manual is not among %v", pages)
	}
	return root, pages
}

func TestEveryRelativeLinkLeadsSomewhere(t *testing.T) {
	root, pages := manual(t)
	for _, name := range pages {
		for _, link := range read(t, root, name).links {
			file, anchor, _ := strings.Cut(link, "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := fs.Stat(root, target); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, link)
			} else if anchor != "" && !slices.Contains(read(t, root, target).anchors, anchor) {
				t.Errorf("%s links to %s, but %s has no such heading", name, link, target)
			}
		}
	}
}

func TestTheContentsListEveryPage(t *testing.T) {
	const contents = "docs/README.md"
	root, pages := manual(t)
	listed := read(t, root, contents).links
	for _, name := range pages {
		if link, ok := strings.CutPrefix(name, "docs/"); ok && name != contents && !slices.Contains(listed, link) {
			t.Errorf("%s does not link to %s", contents, link)
		}
	}
}
