package shellscan

import "slices"

// PlainGit returns a call of git without -C and --no-pager, which change only
// where it runs and how it prints. It is false for any other call.
func (c Call) PlainGit() (Call, bool) {
	if c.Program() != "git" {
		return c, false
	}
	args := c.words[1:]
	for {
		if len(args) > 1 && args[0].text == "-C" {
			c.dirs = c.paths(args[1])
			args = args[2:]
		} else if len(args) > 0 && args[0].text == "--no-pager" {
			args = args[1:]
		} else {
			break
		}
	}
	if len(args) == len(c.words)-1 {
		return c, false
	}
	c.words = slices.Concat(c.words[:1], args)
	c.written = c.words
	return c, true
}

// Dirs are the folders that the call may run in, with their links unresolved. One that is not known is "".
func (c Call) Dirs() []string { return c.dirs }
