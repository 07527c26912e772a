// Package readable turns a web page into Markdown for a model to read.
//
// It keeps the title and the main content, and drops scripts, navigation and
// what is marked as hidden. It takes one pass, in time that is linear in the
// page's size however broken the page is. The result is not meant to be
// rendered again, so nothing in it is escaped.
package readable

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/prose"
)

const (
	// maxDepth is how deep elements count. The text of deeper ones is still kept.
	maxDepth = 256
	// maxText stops a page whose relative links would each repeat a long address.
	maxText = 32 << 20
)

// An element is open, and has something to do at its end.
type element struct {
	name string
	end  func()
}

type table struct{ rows, cells int }

type converter struct {
	writer
	base *url.URL
	open []element
	// verbatim, if set, takes text in place of the writer.
	verbatim *strings.Builder
	language string
	hidden   bool
	// item is the number of a list's next item, if it numbers them.
	item  *int
	table table
	title string
	// main is what the main elements hold.
	main   strings.Builder
	inMain bool
}

// Markdown converts a page, with its links resolved against its address.
func Markdown(page string, address *url.URL) string {
	c := &converter{base: address}
	for t := range tokens(page) {
		if c.Len() > maxText {
			break
		}
		switch {
		case t.start != "":
			c.start(t)
		case t.end != "":
			c.closeNearest([]string{t.end}, nil)
		case c.hidden:
		case c.verbatim != nil:
			c.verbatim.WriteString(t.text)
		case c.flat > 0 && c.table.cells > 0:
			c.words(strings.ReplaceAll(t.text, "|", `\|`))
		default:
			c.words(t.text)
		}
	}
	c.closeFrom(0)
	text := cmp.Or(strings.TrimSpace(c.main.String()), strings.TrimSpace(c.String()))
	if c.title != "" && !strings.HasPrefix(text, "# "+c.title+"\n") {
		return strings.TrimSpace("Title: " + c.title + "\n\n" + text)
	}
	return text
}

func (c *converter) closeFrom(depth int) {
	for ; len(c.open) > depth; c.open = c.open[:len(c.open)-1] {
		if end := c.open[len(c.open)-1].end; end != nil {
			end()
		}
	}
}

// closeNearest ends the innermost element with one of the names, unless a fence comes first.
func (c *converter) closeNearest(names, fences []string) {
	for i, e := range slices.Backward(c.open) {
		if slices.Contains(names, e.name) {
			c.closeFrom(i)
			return
		} else if slices.Contains(fences, e.name) {
			return
		}
	}
}

func (c *converter) start(t token) {
	// These end tags may be left out.
	switch t.start {
	case "li":
		c.closeNearest([]string{"li"}, []string{"ul", "ol", "menu"})
	case "dt", "dd":
		c.closeNearest([]string{"dt", "dd"}, []string{"dl"})
	case "td", "th":
		c.closeNearest([]string{"td", "th"}, []string{"table"})
	case "tr", "a":
		c.closeNearest([]string{t.start}, []string{"table"})
	case "p", "div", "ul", "ol", "dl", "pre", "table", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6":
		c.closeNearest([]string{"p"}, []string{"table"})
	}
	switch t.start {
	case "br", "hr", "img", "base", "meta", "link", "input", "source", "track", "area", "col", "embed", "wbr":
		if !c.hidden && !isHidden(t) {
			c.void(t)
		}
	default:
		// Raw text, such as a script, holds no element, so it can go one deeper.
		if len(c.open) < maxDepth || len(c.open) == maxDepth && (t.start == "script" || t.start == "style") {
			c.open = append(c.open, element{t.start, c.begin(t)})
		}
	}
}

func isHidden(t token) bool {
	switch t.start {
	case "script", "style", "template", "iframe", "nav", "select", "canvas", "svg", "xml":
		return true
	case "html", "body": // A script would show them.
		return false
	}
	state, marked := t.attributes["hidden"]
	style := strings.ReplaceAll(t.attributes["style"], " ", "")
	// A closed tab is content that the reader is meant to open.
	return t.attributes["role"] != "tabpanel" && (marked && state != "until-found" || t.attributes["aria-hidden"] == "true" ||
		t.attributes["role"] == "navigation" || strings.Contains(style, "display:none"))
}

func (c *converter) void(t token) {
	switch alt := prose.OneLine(t.attributes["alt"]); {
	case c.verbatim != nil:
		if t.start == "br" {
			c.verbatim.WriteByte('\n')
		}
	case t.start == "br":
		c.lineBreaks(1)
	case t.start == "hr":
		c.lineBreaks(2)
	case t.start == "img" && alt != "":
		c.put("![" + alt + "](" + c.resolve(t.attributes["src"]) + ")")
	case t.start == "base":
		if base, err := c.base.Parse(t.attributes["href"]); err == nil && len(t.attributes["href"]) < 2000 {
			c.base = base
		}
	}
}

// resolve returns "" for what leads to no other page.
func (c *converter) resolve(reference string) string {
	if reference = strings.TrimSpace(reference); reference == "" || reference[0] == '#' {
		return ""
	}
	address, err := c.base.Parse(reference)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" && address.Scheme != "mailto" {
		return ""
	}
	return address.String()
}

// begin starts an element, and returns what ends it.
func (c *converter) begin(t token) (end func()) {
	switch {
	case c.hidden:
		return nil
	case isHidden(t):
		c.hidden = true
		return func() { c.hidden = false }
	case c.verbatim != nil:
		c.language = cmp.Or(c.language, languageOf(t))
		if t.start == "div" {
			return c.endVerbatimLine
		}
		return nil
	case !c.inMain && (t.start == "main" || t.attributes["role"] == "main"):
		c.lineBreaks(2)
		start := c.Len()
		c.inMain = true
		return func() {
			c.inMain = false
			c.main.WriteString(c.String()[start:])
			c.lineBreaks(2)
		}
	}
	switch t.start {
	case "title":
		return c.capture(func(text string) { c.title = cmp.Or(c.title, prose.OneLine(text)) })
	case "pre":
		c.language = languageOf(t)
		return c.capture(func(text string) { c.code(c.language, text) })
	case "a":
		if target := c.resolve(t.attributes["href"]); target != "" {
			return c.wrap("[", "]("+target+")")
		}
	case "strong", "b":
		return c.wrap("**", "**")
	case "em", "i":
		return c.wrap("*", "*")
	case "del", "s":
		return c.wrap("~~", "~~")
	case "code", "kbd", "tt":
		return c.wrap("`", "`")
	case "annotation": // A formula's TeX.
		return c.wrap(" ($", "$)")
	case "sup":
		return c.wrap("^", "")
	}
	return c.beginBlock(t)
}

func (c *converter) endVerbatimLine() {
	if !strings.HasSuffix(c.verbatim.String(), "\n") {
		c.verbatim.WriteByte('\n')
	}
}

func (c *converter) capture(use func(text string)) func() {
	c.verbatim = new(strings.Builder)
	return func() {
		text := c.verbatim.String()
		c.verbatim = nil
		use(text)
	}
}

func languageOf(t token) string {
	for class := range strings.FieldsSeq(t.attributes["class"]) {
		if language, ok := strings.CutPrefix(class, "language-"); ok {
			return language
		}
	}
	return ""
}

func (c *converter) beginBlock(t token) (end func()) {
	switch t.start {
	case "h1", "h2", "h3", "h4", "h5", "h6":
		c.lineBreaks(2)
		unwrap := c.wrap(strings.Repeat("#", int(t.start[1]-'0'))+" ", "")
		return func() {
			unwrap()
			c.lineBreaks(2)
		}
	case "p", "section", "article", "header", "footer", "aside", "figure", "details", "dl", "form":
		return c.block(2, "")
	case "div", "dt", "summary", "figcaption", "caption", "address":
		return c.block(1, "")
	case "dd":
		return c.block(1, "  ")
	case "blockquote":
		return c.block(2, "> ")
	case "button", "label":
		c.space = true
		return func() { c.space = true }
	case "ul", "ol", "menu":
		return c.list(t)
	case "li":
		return c.listItem()
	case "table", "tr", "td", "th":
		return c.tablePart(t.start)
	}
	return nil
}

func (c *converter) block(breaks int, indent string) func() {
	c.lineBreaks(breaks)
	outer := c.indent
	c.indent += indent
	return func() {
		c.indent = outer
		c.lineBreaks(breaks)
	}
}

func (c *converter) list(t token) func() {
	outer := c.item
	c.item = nil
	if t.start == "ol" {
		first, err := strconv.Atoi(t.attributes["start"])
		if err != nil {
			first = 1
		}
		c.item = &first
	}
	breaks := 2
	if c.indent != "" {
		breaks = 1
	}
	end := c.block(breaks, "")
	return func() {
		end()
		c.item = outer
	}
}

func (c *converter) listItem() func() {
	bullet := "- "
	if c.item != nil {
		bullet = strconv.Itoa(*c.item) + ". "
		*c.item++
	}
	end := c.block(1, strings.Repeat(" ", len(bullet)))
	if c.flat == 0 {
		c.bullet = bullet
	}
	return func() {
		c.bullet = ""
		end()
	}
}

// tablePart writes a row a line. A table within a cell is only text.
func (c *converter) tablePart(name string) func() {
	switch {
	case c.flat > 0:
		return c.block(1, "")
	case name == "table":
		c.table = table{}
		return c.block(2, "")
	case name == "tr":
		c.lineBreaks(1)
		return func() {
			if c.table.cells > 0 {
				c.table.rows++
				if c.table.rows == 1 {
					c.lineBreaks(1)
					c.put(strings.Repeat("|---", c.table.cells) + "|")
				}
			}
			c.table.cells = 0
			c.lineBreaks(1)
		}
	}
	c.table.cells++
	if c.table.cells == 1 {
		c.put("|")
	}
	c.flat++
	c.space = true
	return func() {
		c.flat--
		c.space = true
		c.put("|")
	}
}
