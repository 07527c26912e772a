package transcript

import (
	"errors"
	"fmt"

	"github.com/blitz-runner/blitz/streamio"
)

// A Choice says which session a run works in.
type Choice struct {
	// Resume is the id or name of a stored session; Continue takes the
	// workspace's latest. With Fork, the run goes on in a copy of it.
	Resume   string
	Continue bool
	Fork     bool
	// ResumeAt, if set, is the last entry of the conversation that is kept.
	ResumeAt int
	Name     string
	// ID, if set, is the one that a new session or a fork gets.
	ID string
	// Ephemeral keeps the session off the disk.
	Ephemeral bool
}

// Resumes reports whether the run goes on from a stored session.
func (c Choice) Resumes() bool { return c.Resume != "" || c.Continue }

// Choose starts a session in a workspace, or resumes or forks a stored one.
func (s Store) Choose(c Choice, workspace string) (_ *Log, err error) {
	var stored string
	switch {
	case c.Resume != "":
		stored, err = s.Find(c.Resume, workspace)
	case c.Continue:
		stored, err = s.Latest(workspace)
	case c.Fork:
		err = errors.New("--fork copies a stored session; add --resume or --continue")
	case c.ResumeAt != 0:
		err = errors.New("--resume-at names an entry of a stored session; add --resume or --continue")
	}
	if err != nil {
		return nil, err
	}
	if err := s.checkID(c, stored, workspace); err != nil {
		return nil, err
	}
	cut := 0
	if c.ResumeAt != 0 {
		if cut, err = s.cutAfter(stored, c.ResumeAt); err != nil {
			return nil, err
		}
	}
	log, err := s.openChoice(c, stored, workspace)
	if err != nil {
		return nil, err
	}
	log.From = stored
	if cut != 0 {
		if err := log.Rewind(cut); err != nil {
			return nil, errors.Join(err, log.Close())
		}
	}
	return log, nil
}

// cutAfter returns the first entry after a given one that changed the conversation, or
// 0. What comes between, such as the end of a turn, belongs to the part that is kept.
func (s Store) cutAfter(id string, entry int) (int, error) {
	history, err := s.Read(id)
	if err != nil {
		return 0, err
	}
	if entry < 1 || entry > history.lines {
		return 0, fmt.Errorf("--resume-at %d is no entry of the session, which has %d", entry, history.lines)
	}
	for _, e := range history.all[entry:] {
		if e.Turn != nil || e.Message != nil || e.Compact != nil || e.Rung != nil || e.Rewind != 0 {
			return e.ID, nil
		}
	}
	return 0, nil
}

func (s Store) openChoice(c Choice, stored, workspace string) (_ *Log, err error) {
	if stored != "" && !c.Fork && !c.Ephemeral {
		return s.Open(stored)
	}
	history := &History{}
	if stored != "" {
		if history, err = s.Read(stored); err != nil {
			return nil, err
		}
	}
	identity := Identity{ID: c.ID, Name: c.Name, Workspace: workspace}
	if c.Ephemeral {
		return InMemory(history, identity), nil
	}
	log, err := s.Create(history, identity)
	if err != nil {
		return nil, streamio.Fail(streamio.Failed, "%w; set BLITZ_HOME to a folder that can be written", err)
	}
	return log, nil
}

// checkID refuses a given id that the session cannot have. resumed is the stored
// session that the run goes on from, if any.
func (s Store) checkID(c Choice, resumed, workspace string) error {
	if c.ID == "" || c.ID == resumed && !c.Fork {
		return nil
	}
	if resumed != "" && !c.Fork {
		return errors.New("a resumed session keeps its id; to give a copy a new one, fork it")
	}
	if found, _ := s.Find(c.ID, workspace); found == c.ID {
		return fmt.Errorf("the session %s exists already; resume it, or give another id", c.ID)
	}
	return nil
}
