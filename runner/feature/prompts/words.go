package prompts

// Words splits a command's arguments as for $1 to $9, however many they are.
func Words(args string) (all []string) {
	for {
		words, rests := cutWords(args)
		if len(words) == 0 {
			return all
		}
		all = append(all, words...)
		args = rests[len(words)]
	}
}
