package readable

import (
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func convert(page string) string {
	return Markdown(page, &url.URL{Scheme: "https", Host: "docs.test", Path: "/guide/intro"})
}

func TestMarkdown(t *testing.T) {
	for page, want := range map[string]string{
		`<title>A &amp; B</title><H1>One</H1><p>Some <b> bold </b>and<i></i> <code>x&lt;y</code>.<p>Next<br>line`:                            "Title: A & B\n\n# One\n\nSome **bold** and `x<y`.\n\nNext\nline",
		`<a href="../api?a=1&copy=2">API</a> <a href="#top">top</a> <a href="javascript:x()">js</a><a href=/e></a>`:                          "[API](https://docs.test/api?a=1&copy=2) top js",
		`<base href="/v2/"><img src=a.png alt="A chart"><img src="data:image/png;base64,AAAA" alt=Inline>`:                                   "![A chart](https://docs.test/v2/a.png)![Inline]()",
		`<ul><li><p>a<ol start=3><li>b<li>c</ol><li>d</ul>after`:                                                                             "- a\n\n  3. b\n  4. c\n- d\n\nafter",
		"<pre><code class='x language-go'>\nif a {\r\n\t<span>b</span> ```\n\n}</code></pre>":                                                "````go\nif a {\n\tb ```\n\n}\n````",
		`<table><tr><th>Key<th>Use<tr><td>a|b<td><p>one<p>two<tr><td><td>x</table>`:                                                          "| Key | Use |\n|---|---|\n| a\\|b | one two |\n| | x |",
		`<blockquote>said<br>twice</blockquote>`:                                                                                             "> said\n> twice",
		`<nav>menu</nav><script>if (a<b) "<p>"</script><style>p{}</style><p hidden>no<p>yes<!-- no --><svg><title>no</title></svg><svg/>too`: "yestoo",
		`<header>site</header><main>kept <div role=main>inner</div></main><footer>legal</footer>`:                                            "kept\ninner",
		`<main></main><div style="display: none">no</div><div role=tabpanel hidden>tab</div>`:                                                "tab",
		`<math><mi>x</mi><annotation encoding="application/x-tex">x^2</annotation></math>`:                                                   "x ($x^2$)",
		`<noscript><p>No <b>script</b></p></noscript><SVG><title/><style/><text>it's</text></SVG><p>open`:                                    "No **script**\n\nopen",
	} {
		if got := convert(page); got != want {
			t.Errorf("%s\ngives %q\n want %q", page, got, want)
		}
	}
}

func TestDecode(t *testing.T) {
	for _, c := range []struct{ body, charset, want string }{
		{"caf\xe9", "ISO-8859-1", "café"},
		{"<META charset='Shift_JIS'>\x93\xfa", "", "<META charset='Shift_JIS'>日"},
		{`<meta content="text/html; charset=koi8-r">` + "\xc4", "", `<meta content="text/html; charset=koi8-r">д`},
		{"\xef\xbb\xbfé", "latin1", "é"},
		{"\xff\xfea\x00", "", "a"},
		{"a\xff", "unknown", "a\ufffd"},
	} {
		if got := Decode([]byte(c.body), c.charset, true); got != c.want {
			t.Errorf("%q as %q gives %q, want %q", c.body, c.charset, got, c.want)
		}
	}
}

func TestNoWordIsLostHoweverTagsNest(t *testing.T) {
	names := strings.Fields("p div a b code pre ul ol li table tr td th h2 blockquote dd br sup")
	rapid.Check(t, func(t *rapid.T) {
		var page strings.Builder
		words := rapid.IntRange(1, 400).Draw(t, "words")
		for range words {
			page.WriteString(rapid.SampledFrom([]string{"<", "<", "</"}).Draw(t, "kind") + rapid.SampledFrom(names).Draw(t, "name") + " href=/x>")
			page.WriteString(rapid.SampledFrom([]string{"WORD", " WORD ", "<b></b>WORD"}).Draw(t, "text"))
		}
		if got := strings.Count(convert(page.String()), "WORD"); got != words {
			t.Fatalf("%d words of %d are left", got, words)
		}
	})
}

func TestDeepNestingDoesNotMultiplyTheText(t *testing.T) {
	page := strings.Repeat("<blockquote><ul><li>x", 20_000)
	if got := convert(page); len(got) > 2*len(page) || strings.Count(got, "x") != 20_000 {
		t.Errorf("%d bytes gave %d", len(page), len(got))
	}
}

func BenchmarkMarkdown(b *testing.B) {
	page := strings.Repeat(`<section><h2>Title</h2><p class="a b">Some words, <a href="/x">a link</a> and <code>code</code>.</p><ul><li>one<li>two</ul></section>`, 7500)
	b.SetBytes(int64(len(page)))
	for b.Loop() {
		convert(page)
	}
}
