//go:build unix

package models_test

import (
	"strings"
	"testing"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
	fake "github.com/blitz-runner/blitz/runner/model/modeltest"
	"github.com/blitz-runner/blitz/streamio"
)

func pdfOf(pages int, words string) string {
	return "%PDF-1.4\n" + strings.Repeat("1 0 obj <</Type/Page>> endobj\n", pages) + "2 0 obj <<>>\nstream\nBT (" + words + ") Tj ET\nendstream\nendobj\n"
}

func readsPDF() fake.Reply { return fake.Reply{Calls: []fake.Call{read("terms.pdf"), read("a.txt")}} }

func TestAPDFReachesTheModelAlsoAfterAResume(t *testing.T) {
	fake.Each(t, func(t *testing.T, api fake.API) {
		server := fake.New(t, api, readsPDF(), fake.Say("Read."), fake.Say("Still."))
		p := project(t, server)
		p.Write("terms.pdf", pdfOf(2, "Net 30"))
		first := p.Exec("Read the terms.").Want(streamio.Success)
		p.Exec("--resume", first.SessionID, "And now?").Want(streamio.Success)
		requests := server.Requests()
		blitztest.Contains(t, requests[1].Newest(), "a PDF of 2 pages")
		blitztest.Equal(t, "the PDFs", requests[2].Texts(fake.KindPDF), []string{pdfOf(2, "Net 30")})
		blitztest.Equal(t, "the resumed request extends the last", requests[2].Extends(requests[1]), true)
	})
}

func TestAModelThatTakesNoPDFsIsToldSo(t *testing.T) {
	server := fake.New(t, fake.Chat, readsPDF(), fake.Say("Read."), readsPDF(), fake.Say("No."))
	p := project(t, server)
	p.Write("terms.pdf", pdfOf(1, "Net 30"))
	first := p.Exec("Read the terms.").Want(streamio.Success)
	p.Exec("--resume", first.SessionID, "--model", "openai/qwen3-coder", "Again.").Want(streamio.Success)
	last := server.Requests()[3]
	blitztest.Equal(t, "PDFs sent", len(last.Texts(fake.KindPDF)), 0)
	blitztest.Contains(t, string(last.Body), "The PDF is left out")
	blitztest.Contains(t, last.Newest(), "not known to take PDFs", "pdftotext")
}

func TestAPDFThatTheProviderRefusesIsDropped(t *testing.T) {
	server := fake.New(t, fake.Anthropic, readsPDF(), fake.Reply{Status: 400, Error: "A maximum of 100 PDF pages may be provided."}, fake.Say("No."))
	p := project(t, server)
	p.Write("terms.pdf", pdfOf(1, "Net 30"))
	p.Exec("Read the terms.").Want(streamio.Success)
	last := server.Requests()[2]
	blitztest.Equal(t, "PDFs sent", len(last.Texts(fake.KindPDF)), 0)
	blitztest.Contains(t, last.Newest(), "was dropped")
}

func TestAPDFThatIsTooLargeOrHoldsASecretIsNotSent(t *testing.T) {
	for want, content := range map[string]string{
		"has 51 pages":       pdfOf(51, "Net 30"),
		"larger than 10 MiB": pdfOf(1, strings.Repeat("x", 10<<20)),
		"hold a secret":      pdfOf(1, "API_KEY=q8Zr4Lx0"+"Vb7Nc2Hs9Ty5Wd1Kf6Jm3Gp"),
	} {
		server := fake.New(t, fake.Anthropic, readsPDF(), fake.Say("No."))
		p := project(t, server)
		p.Write("terms.pdf", content)
		p.Exec("Read the terms.").Want(streamio.Success)
		blitztest.Contains(t, server.Requests()[1].Newest(), want)
		blitztest.Equal(t, "PDFs sent", len(server.Requests()[1].Texts(fake.KindPDF)), 0)
	}
}

func TestAPDFIsSentOnlyIfTheCapCoversEveryPage(t *testing.T) {
	for pages, sent := range map[int]int{1: 1, 50: 0} {
		server := fake.New(t, fake.Anthropic, readsPDF(), fake.Say("Read."))
		p := project(t, server)
		p.Write("terms.pdf", pdfOf(pages, "Net 30"))
		p.Exec("--max-cost-usd", "0.5", "Read the terms.").Want(streamio.Success)
		blitztest.Equal(t, "PDFs sent", len(server.Requests()[1].Texts(fake.KindPDF)), sent)
	}
}

func TestALargePDFIsStoredAndCompactedAway(t *testing.T) {
	server := fake.New(t, fake.Anthropic, readsPDF(), fake.Say("Read."), fake.Say("Still."), fake.Say("The terms were read."), fake.Say("Gone."))
	p := project(t, server)
	p.Write("terms.pdf", pdfOf(1, "Net 30")+"3 0 obj <</Subtype/Image>>\nstream\n"+strings.Repeat("x", 9<<20)+"\nendstream\n")
	id := p.Exec("Read the terms.").Want(streamio.Success).SessionID
	p.Exec("--resume", id, "And now?").Want(streamio.Success)
	p.Pipe(blitztest.Encode(t, &streamio.Command{Name: "compact"}), "exec", "--input-format", "stream-json", "--resume", id).WantCode(0)
	p.Exec("--resume", id, "And now?").Want(streamio.Success)
	requests := server.Requests()
	blitztest.Equal(t, "PDFs before", len(requests[2].Texts(fake.KindPDF)), 1)
	blitztest.Equal(t, "PDFs after", len(requests[len(requests)-1].Texts(fake.KindPDF)), 0)
}
