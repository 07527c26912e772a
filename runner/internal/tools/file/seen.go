package file

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/blitz-runner/blitz/runner/workspace/safefs"
	"github.com/blitz-runner/blitz/runner/workspace/transcript"
)

// maxHashed is the largest file that is known by its content. A larger one is known
// by its size and time, so that reading a few of its lines stays quick.
const maxHashed = 1 << 20

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

func stampOf(info fs.FileInfo) string {
	return fmt.Sprintf("%d bytes at %d", info.Size(), info.ModTime().UnixNano())
}

// digest identifies a version that was loaded from the disk.
func (v version) digest() string {
	if v.info != nil && v.info.Size() > maxHashed {
		return stampOf(v.info)
	}
	return digestOf(v.data)
}

// digestOpen is [version.digest] for an open file. It is taken before the file is
// shown, so that a save between the two counts as unseen.
func digestOpen(f *os.File, info fs.FileInfo) string {
	if info.Size() > maxHashed {
		return stampOf(info)
	}
	h := sha256.New()
	if _, err := io.CopyBuffer(h, io.NewSectionReader(f, 0, info.Size()), make([]byte, min(info.Size()+1, readBuffer))); err != nil {
		return ""
	}
	return hex.EncodeToString(h.Sum(nil)[:12])
}

// saw records that the agent knows a file's content. A log that cannot be written
// stops the turn at the call's result.
func (o Options) saw(p safefs.Path, digest string) {
	if o.Log.Seen(p.Abs) != digest {
		_ = o.Log.Append(transcript.Entry{Seen: map[string]string{p.Abs: digest}})
	}
}

// checkSeen refuses to replace content that the agent has not seen, and to delete
// a file that has changed since the agent saw it. An edit needs no such check: it
// keeps all that it does not quote.
func (o Options) checkSeen(d *draft) error {
	for _, c := range d.changes {
		blank := len(c.before.data) == 0 && !c.before.opaque
		if !c.discards || blank || c.before.isLink() || c.after.sameAs(c.before) {
			continue
		}
		switch seen := o.Log.Seen(c.path.Abs); {
		case seen == c.before.digest():
		case seen != "":
			return fmt.Errorf("%s has changed since you last read it, so nothing was written; read it again, and keep what is new in it", c.path.Name)
		case !c.after.exists:
		case isBinary(c.before.readable()):
			return fmt.Errorf("%s is a binary file, so nothing was written; to replace it, delete it first", c.path.Name)
		default:
			return fmt.Errorf("%s exists and you have not read it, so nothing was written; read it with read_file first, or change a part with edit_file", c.path.Name)
		}
	}
	return nil
}

// sawWritten records the files whose content the agent knows after an applied draft:
// those that it wrote whole, and those that it knew before its edit.
func (o Options) sawWritten(d *draft) {
	for _, c := range d.changes {
		wroteWhole := (c.discards || !c.before.exists) && (c.after.info == nil || c.after.info == c.before.info)
		switch {
		case !c.after.exists:
			o.saw(c.path, "")
		case !wroteWhole && o.Log.Seen(c.path.Abs) != c.before.digest():
		case len(c.after.data) <= maxHashed:
			o.saw(c.path, digestOf(c.after.data))
		default:
			if info, err := c.path.Stat(); err == nil {
				o.saw(c.path, stampOf(info))
			}
		}
	}
}
