package runner

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/blitz-runner/blitz/runner/workspace/transcript"
	"github.com/blitz-runner/blitz/streamio"
)

// openLog starts the transcript, or resumes or forks a stored one.
func (s *Session) openLog() (err error) {
	store, config := transcript.NewStore(s.home), s.config
	identity := transcript.Identity{ID: config.SessionID, Name: config.Name, Workspace: s.place.dir}
	var id string
	switch {
	case config.Resume != "":
		id, err = store.Find(config.Resume, s.place.dir)
	case config.Continue:
		id, err = store.Latest(s.place.dir)
	case config.Fork:
		err = errors.New("--fork copies a stored session; add --resume or --continue")
	}
	if err = cmp.Or(err, s.checkSessionID(store, id)); err != nil {
		return err
	}
	if id != "" && !config.Fork && !config.Ephemeral {
		if s.log, err = store.Open(id); err != nil {
			return err
		}
		return s.identify(config.Name)
	}
	history := &transcript.History{}
	if id != "" {
		if history, err = store.Read(id); err != nil {
			return err
		}
	}
	if config.Ephemeral {
		s.log = transcript.InMemory(history, identity)
		return nil
	}
	if s.log, err = store.Create(history, identity); err != nil {
		return streamio.Fail(streamio.Failed, "%w; set BLITZ_HOME to a folder that can be written", err)
	}
	return nil
}

// checkSessionID refuses a given id that the session cannot have. resumed is the
// stored session that the run goes on from, if any.
func (s *Session) checkSessionID(store transcript.Store, resumed string) error {
	id := s.config.SessionID
	if id == "" || id == resumed && !s.config.Fork {
		return nil
	}
	if resumed != "" && !s.config.Fork {
		return errors.New("a resumed session keeps its id; to give a copy a new one, fork it")
	}
	if found, _ := store.Find(id, s.place.dir); found == id {
		return fmt.Errorf("the session %s exists already; resume it, or give another id", id)
	}
	return nil
}

// identify records the session's present workspace and, if given, a new name.
func (s *Session) identify(name string) error {
	was := s.log.Identity()
	now := transcript.Identity{Format: transcript.Format, ID: was.ID, Name: cmp.Or(name, was.Name), Workspace: s.place.dir}
	if now.Workspace != was.Workspace {
		s.inbox.Note(fmt.Sprintf("The workspace is now %s. Earlier paths under %s no longer apply.", now.Workspace, was.Workspace))
	}
	if now == was {
		return nil
	}
	return s.log.Append(transcript.Entry{Session: &now})
}
