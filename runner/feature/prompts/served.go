package prompts

import "strings"

// Serve sets the prompts that come from other programs, each with its Fetch.
// It must not run beside any other use of the library.
func (l *Library) Serve(served []*Prompt) { l.served = served }

func (l *Library) findServed(name string) *Prompt {
	for _, p := range l.served {
		if strings.EqualFold(p.Name, name) {
			return p
		}
	}
	return nil
}

// Words splits a command's arguments as for $1 to $9, however many they are.
func Words(args string) (all []string) {
	for {
		words, rests := cutWords(args)
		if len(words) == 0 {
			return all
		}
		all, args = append(all, words...), rests[len(words)]
	}
}
