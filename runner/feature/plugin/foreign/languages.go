package foreign

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A LanguageServer is a table of a plugin's lsp.toml, whose name is the language's.
type LanguageServer struct {
	Command    string   `toml:"command"`
	Extensions []string `toml:"extensions"`
}

// addLanguages reads Claude Code's language servers. Blitz names a server for its
// language, so one that serves several is started for each.
func (c *conversion) addLanguages(file string, text []byte) error {
	var servers map[string]struct {
		Command             string
		Args                []string
		Env                 map[string]string
		ExtensionToLanguage map[string]string
	}
	if err := decode(file, text, &servers); err != nil {
		return err
	}
	if c.languages == nil {
		c.languages = map[string]LanguageServer{}
	}
	for _, name := range sortedKeys(servers) {
		server := servers[name]
		var words []string
		for _, variable := range sortedKeys(server.Env) {
			words = append(words, variable+"="+server.Env[variable])
		}
		if len(words) > 0 {
			words = append([]string{"env"}, words...)
		}
		command, err := quoteWords(append(append(words, server.Command), server.Args...))
		if err != nil || server.Command == "" || strings.Contains(command, "${") {
			c.note("%s: the language server %.70s is left out; it runs in the sandbox, and needs a command without variables", file, name)
			continue
		}
		for _, extension := range sortedKeys(server.ExtensionToLanguage) {
			language := server.ExtensionToLanguage[extension]
			// Blitz tells these apart by their extensions, within one server.
			if strings.HasPrefix(language, "typescript") || strings.HasPrefix(language, "javascript") {
				language = "typescript"
			}
			c.languages[language] = LanguageServer{Command: command, Extensions: append(c.languages[language].Extensions, extension)}
		}
	}
	return nil
}

func quoteWords(words []string) (line string, _ error) {
	for _, word := range words {
		quoted, err := syntax.Quote(word, syntax.LangBash)
		if err != nil {
			return "", err
		}
		line += " " + quoted
	}
	return strings.TrimSpace(line), nil
}
