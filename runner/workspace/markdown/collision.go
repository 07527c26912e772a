package markdown

import (
	"fmt"
	"slices"
)

// Collisions describes each file that has lost its name to another. winner returns
// the file that a name stands for, or nil for the last of them.
//
// A copy of the winner loses nothing, and a bundled file is there to be replaced,
// though not by a plugin.
func Collisions(files []*File, winner func(name string) *File) (texts []string) {
	byName := map[string][]*File{}
	for _, file := range files {
		for _, name := range slices.Compact([]string{file.Name, file.FullName()}) {
			byName[name] = append(byName[name], file)
		}
	}
	for name, rivals := range byName {
		if len(rivals) == 1 {
			continue
		}
		used := winner(name)
		if used == nil {
			used = rivals[len(rivals)-1]
		}
		for _, lost := range rivals {
			if lost.written == used.written || lost.Source.Origin == Bundled && used.Source.Origin != Plugin {
				continue
			}
			remedy := "rename one to use both"
			if lost.FullName() != name {
				remedy = "the second is still " + lost.FullName()
			}
			texts = append(texts, fmt.Sprintf("%s and %s are both named %s, and the first has that name; %s", used.Label, lost.Label, name, remedy))
		}
	}
	slices.Sort(texts)
	return texts
}
