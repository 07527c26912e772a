package transcript

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-json"

	"github.com/blitz-runner/blitz/runner/kit/prose"
	"github.com/blitz-runner/blitz/streamio"
)

// Info summarises a session, as of the start or the end of its latest turn.
type Info struct {
	ID        string    `json:"id"`
	Name      string    `json:"name,omitempty"`
	Workspace string    `json:"workspace"`
	Created   time.Time `json:"created"`
	Updated   time.Time `json:"updated"`
	// Title is the start of the first prompt.
	Title string `json:"title"`
	Model string `json:"model"`
	Turns int    `json:"turns"`
	// Status is the latest turn's, and empty if it runs or was killed.
	Status  streamio.Status `json:"status,omitempty"`
	CostUSD *float64        `json:"cost_usd"`
	// Damage says why the session cannot be read, if so.
	Damage string `json:"damage,omitempty"`
}

// Info summarises the state.
func (s *State) Info() Info {
	info := Info{
		ID: s.Identity.ID, Name: s.Identity.Name, Workspace: s.Identity.Workspace, Created: s.Created, Updated: s.Updated,
		Model: s.Epoch.Model, Turns: len(s.Turns), Status: s.LastTurn().Status, CostUSD: s.Spend.CostUSD(),
	}
	if len(s.Turns) > 0 {
		info.Title = s.Turns[0].Title()
	}
	return info
}

// Title is the start of the turn's prompt, on one line.
func (t Turn) Title() string {
	return prose.OneLine(fmt.Sprintf("%.80s", t.Prompt.Message.Blocks[0].Text))
}

// IDs names all sessions, in no order. It reads none of them.
func (s Store) IDs() ([]string, error) {
	dir, err := os.Open(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	return slices.DeleteFunc(names, func(name string) bool { return !plainID(name) }), err
}

// List returns all sessions, the latest first.
func (s Store) List() ([]Info, error) {
	folders, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	infos := make([]Info, len(folders))
	var readers sync.WaitGroup
	stride := runtime.GOMAXPROCS(0)
	for first := range stride {
		readers.Go(func() {
			for i := first; i < len(folders); i += stride {
				infos[i] = s.info(folders[i].Name())
			}
		})
	}
	readers.Wait()
	infos = slices.DeleteFunc(infos, func(info Info) bool { return info.ID == "" })
	slices.SortFunc(infos, func(a, b Info) int { return b.Updated.Compare(a.Updated) })
	return infos, nil
}

// info returns a zero Info for what is not a session.
func (s Store) info(id string) Info {
	var info Info
	if data, err := os.ReadFile(filepath.Join(s.dir, id, infoFile)); err == nil && json.Unmarshal(data, &info) == nil {
		return info
	}
	stat, err := os.Stat(filepath.Join(s.dir, id, logFile))
	if err != nil || stat.Size() == 0 {
		return Info{}
	}
	history, err := s.Read(id)
	if err != nil {
		return Info{ID: id, Updated: stat.ModTime(), Damage: err.Error()}
	}
	return history.State.Info()
}

// Find returns the id of the session that ref names: its id, its name or the
// start of its id. Of several with one name it takes the latest, the
// workspace's own first.
func (s Store) Find(ref, workspace string) (string, error) {
	if s.has(ref) {
		return ref, nil
	}
	infos, err := s.List()
	if err != nil {
		return "", err
	}
	for _, anywhere := range []bool{false, true} {
		for _, info := range infos {
			if ref != "" && strings.EqualFold(info.Name, ref) && (anywhere || info.Workspace == workspace) {
				return info.ID, nil
			}
		}
	}
	infos = slices.DeleteFunc(infos, func(info Info) bool { return len(ref) < 4 || !strings.HasPrefix(info.ID, strings.ToLower(ref)) })
	if len(infos) > 1 {
		return "", fmt.Errorf("the ids of %d sessions start with %q; give more of it", len(infos), ref)
	}
	if len(infos) == 0 {
		return "", fmt.Errorf("no session in %s has the id or name %q; `blitz sessions list --all` shows them", s.dir, ref)
	}
	return infos[0].ID, nil
}

// Latest returns the id of the workspace's latest session that has a turn.
func (s Store) Latest(workspace string) (string, error) {
	infos, err := s.List()
	if err != nil {
		return "", err
	}
	for _, info := range infos {
		if info.Workspace == workspace && info.Turns > 0 {
			return info.ID, nil
		}
	}
	return "", fmt.Errorf("%s has no session yet; start one there, or name one from `blitz sessions list --all`", workspace)
}
