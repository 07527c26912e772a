package checkpoint

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"path"
	"path/filepath"
	"runtime"
	"sort"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/blitz-runner/blitz/runner/kit/plainfile"
	"github.com/blitz-runner/blitz/runner/workspace/git"
)

// minShare is the fewest objects that are worth a git process of their own.
const minShare = 10_000

// A lender is the repository around a root, as a source of content that need
// not be copied. Its repo is nil if there is none.
type lender struct {
	store *Store
	repo  *git.Repo
	// A name is prefix+rest where the index has folder+rest.
	prefix, folder string
	index          func() []git.IndexEntry
	// next is where to look first, as most callers ask in order.
	next atomic.Int64
}

func (s *Store) lenderAt(root string) *lender {
	l := &lender{store: s, prefix: s.prefixOf(root), index: func() []git.IndexEntry { return nil }}
	if repo, err := git.Find(root); err == nil {
		l.repo = repo
		l.index = sync.OnceValue(repo.Index)
		if rel, _ := filepath.Rel(repo.WorkTree, root); rel != "." {
			l.folder = filepath.ToSlash(rel) + "/"
		}
	}
	return l
}

func (l *lender) idSize() int {
	if l.repo == nil {
		return 20
	}
	return l.repo.ObjectIDSize()
}

// tracked returns the index's entry for a file, or the first one in a folder.
func (l *lender) tracked(name string) *git.IndexEntry {
	index := l.index()
	path := l.folder + name[len(l.prefix):]
	i := int(l.next.Load())
	if i >= len(index) || index[i].Path != path {
		i = sort.Search(len(index), func(i int) bool { return index[i].Path >= path })
	}
	l.next.Store(int64(i + 1))
	if i < len(index) && (index[i].Path == path || (strings.HasSuffix(path, "/") && strings.HasPrefix(index[i].Path, path))) {
		return &index[i]
	}
	return nil
}

// offers returns, for each file, the index's entry if git has an object of the
// file's size for it. A changed size is the mark of Git LFS and of converted
// line endings, and a partial clone may lack the object altogether.
func (l *lender) offers(ctx context.Context, files []*entry) []*git.IndexEntry {
	offers := make([]*git.IndexEntry, len(files))
	for i, e := range files {
		offers[i] = l.tracked(e.name)
	}
	var asking sync.WaitGroup
	share := max(minShare, len(files)/runtime.GOMAXPROCS(0)+1)
	for from := 0; from < len(files); from += share {
		to := min(from+share, len(files))
		asking.Go(func() { l.confirm(ctx, files[from:to], offers[from:to]) })
	}
	asking.Wait()
	return offers
}

// confirm takes back the offers whose object is missing, or not of its file's size.
func (l *lender) confirm(ctx context.Context, files []*entry, offers []*git.IndexEntry) {
	ids := make([]byte, 0, len(files)*(2*l.idSize()+1))
	for _, offer := range offers {
		if offer != nil {
			ids = append(hex.AppendEncode(ids, []byte(offer.Object)), '\n')
		}
	}
	var sizes bytes.Buffer
	if len(ids) > 0 && l.catFile(ctx, "--batch-check=%(objectsize)", ids, &sizes) != nil {
		sizes.Reset() // without git, everything is copied
	}
	rest := sizes.String()
	for i, offer := range offers {
		if offer == nil {
			continue
		}
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		if size, err := strconv.ParseInt(line, 10, 64); err != nil || size != files[i].size {
			offers[i] = nil
		}
	}
}

// mayRecode reports whether an attribute could make git's content differ from a
// file's without changing its size. The index's stamps then prove nothing.
func (l *lender) mayRecode() bool {
	files := []string{filepath.Join(l.repo.CommonDir, "info", "attributes")}
	for _, e := range l.index() {
		if path.Base(e.Path) == ".gitattributes" {
			files = append(files, filepath.Join(l.repo.WorkTree, e.Path))
		}
	}
	for _, file := range files {
		data, _ := plainfile.Read(file, plainfile.AnySize)
		text := strings.ReplaceAll(string(data), "filter=lfs", "")
		if strings.Contains(text, "filter=") || strings.Contains(text, "working-tree-encoding") {
			return true
		}
	}
	return false
}

func (l *lender) catFile(ctx context.Context, mode string, ids []byte, out io.Writer) error {
	if l.repo == nil {
		return git.ErrNoRepository
	}
	g, err := git.Open(l.repo, l.store.config.Env)
	if err != nil {
		return err
	}
	defer g.Close()
	_, err = g.Run(ctx, git.Command{Args: []string{"cat-file", "--buffer", mode}, Stdin: bytes.NewReader(ids), Stdout: out})
	return err
}

// fetch copies borrowed content into a pack, and moves its entries there. Those
// that git no longer has are left as they are.
func (s *Store) fetch(ctx context.Context, borrowed []*entry, p *pack) error {
	byRoot := map[string][]*entry{}
	for _, e := range borrowed {
		root := rootOf(s.config.Roots, s.pathOf(e.name))
		byRoot[root] = append(byRoot[root], e)
	}
	var errs []error
	for root, entries := range byRoot {
		var ids []byte
		for _, e := range entries {
			ids = append(hex.AppendEncode(ids, []byte(e.object)), '\n')
		}
		r, w := io.Pipe()
		var running sync.WaitGroup
		running.Go(func() { w.CloseWithError(s.lenderAt(root).catFile(ctx, "--batch=%(objectsize)", ids, w)) })
		errs = append(errs, receive(bufio.NewReaderSize(r, 64<<10), entries, p))
		_ = r.Close()
		running.Wait()
	}
	return errors.Join(errs...)
}

// receive reads, for each entry, a size and that much content, or a line that
// says that the object is missing.
func receive(r *bufio.Reader, entries []*entry, p *pack) error {
	for _, e := range entries {
		line, err := r.ReadString('\n')
		if err != nil {
			return err
		}
		size, err := strconv.ParseInt(strings.TrimSpace(line), 10, 64)
		if err != nil {
			continue
		}
		at, w, err := p.claim(e.object, size)
		if err != nil {
			return err
		} else if w == nil {
			w = io.Discard
		}
		if _, err := io.CopyN(w, r, size); err != nil {
			return err
		}
		if _, err := r.Discard(1); err != nil {
			return err
		}
		e.place = at
	}
	return nil
}
