package verify

import (
	"path"
	"slices"
	"strings"
)

// maxScripts bounds the files that are read to find what a check runs.
const maxScripts = 200

// wrappers run the command that follows them.
var wrappers = []string{
	"env", "exec", "time", "timeout", "nice", "command", "sudo", "xvfb-run", "if", "then", "else", "do", "while", "!",
	"uv", "poetry", "pipenv", "pdm", "hatch", "bundle", "npx", "run",
}

// interpreters run the file that follows them.
var interpreters = []string{"sh", "bash", "dash", "zsh", "source", ".", "python*", "node", "tsx", "ts-node", "deno", "ruby", "perl", "php", "pwsh"}

// recipeFiles are where a task runner finds its commands.
var recipeFiles = map[string][]string{
	"make": {"GNUmakefile", "makefile", "Makefile"},
	"just": {"justfile", "Justfile"},
	"task": {"Taskfile.yml", "Taskfile.yaml"},
	"npm":  {"package.json"},
	"pnpm": {"package.json"},
	"yarn": {"package.json"},
	"bun":  {"package.json"},
	"tox":  {"tox.ini"},
}

// scriptsBehind returns the files that commands run: those that they name, and
// those that these, or the recipes of a task runner, go on to run. read returns
// a file's original text, or "".
//
// It reads every kind of file as lines of words, since shell, make and JSON all
// come through here. A file too many only has the checks run a second time.
func scriptsBehind(commands []string, workspace string, read func(file string) string) map[string]bool {
	found := map[string]bool{}
	var follow func(text, dir string, direct bool)
	follow = func(text, dir string, direct bool) {
		for _, file := range filesRunBy(replaceFolder(text, workspace, "."), dir) {
			// A recipe also runs the program that the task is about.
			if found[file] || len(found) == maxScripts || !direct && !looksLikeScript(file) {
				continue
			}
			found[file] = true
			follow(read(file), path.Dir(file), false)
		}
	}
	for _, command := range commands {
		follow(command, ".", true)
	}
	return found
}

// filesRunBy returns the paths that a text may run, from the workspace or from dir.
func filesRunBy(text, dir string) (files []string) {
	dirs := []string{".", dir}
	isSeparator := func(r rune) bool { return strings.ContainsRune("\n;&|()`,:", r) }
	for command := range strings.FieldsFuncSeq(text, isSeparator) {
		words := operands(command)
		if len(words) == 0 {
			continue
		}
		program := words[0]
		var names []string
		switch recipes := recipeFiles[path.Base(program)]; {
		case program == "cd" && len(words) > 1:
			dirs = append(dirs, words[1])
		case recipes != nil:
			names = recipes
			// An operand may be the folder of -C or --prefix, or the file of -f.
			dirs = append(dirs, words[1:]...)
			names = append(slices.Clone(names), slices.DeleteFunc(words[1:], func(word string) bool { return !matchesName(buildNames, word) })...)
		case matchesName(interpreters, program) && len(words) > 1:
			names = words[1:2]
		case strings.Contains(program, "/"):
			names = words[:1]
		}
		for _, name := range names {
			for _, dir := range dirs {
				files = append(files, path.Join(dir, name))
			}
		}
	}
	return files
}

// operands returns a simple command's program and arguments, without flags,
// assignments, quotes and wrappers.
func operands(command string) (words []string) {
	for word := range strings.FieldsSeq(strings.NewReplacer(`"`, "", "'", "").Replace(command)) {
		word = strings.TrimLeft(word, "@+")
		isNumber := strings.Trim(word, "0123456789smh") == "" && strings.ContainsAny(word, "0123456789")
		isPrefix := len(words) == 0 && (slices.Contains(wrappers, word) || isNumber)
		if word != "" && word[0] != '-' && !strings.Contains(word, "=") && !isPrefix {
			words = append(words, word)
		}
	}
	return words
}

func looksLikeScript(file string) bool {
	scriptFolders := []string{"scripts", "script", "ci", ".ci", "tools", "hack"}
	scriptNames := []string{"*.sh", "*.bash", "*.ps1", "*test*", "*check*", "*lint*", "*verify*", "tox.ini"}
	inScriptFolder := slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool { return slices.Contains(scriptFolders, folder) })
	return inScriptFolder || matchesName(scriptNames, file) || matchesName(buildNames, file)
}

// replaceFolder replaces a folder where a command names it by its absolute path.
// The same letters within another path stay, as /app does in ./app or /apps.
func replaceFolder(command, folder, with string) string {
	const separators = " \t\r\n\"'`=:;,&|(<>@"
	var out strings.Builder
	for {
		before, after, found := strings.Cut(command, folder)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		written := out.String()
		prefix := written[strings.LastIndexAny(written, separators)+1:]
		isFlag := len(prefix) == 2 && prefix[0] == '-' // as in -I/app
		endsName := after == "" || strings.ContainsAny(after[:1], separators+"/)")
		if (prefix == "" || isFlag) && endsName {
			out.WriteString(with)
		} else {
			out.WriteString(folder)
		}
		command = after
	}
}
