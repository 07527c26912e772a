package file

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/blitz-runner/blitz/runner/tool"
)

// aliasesOf returns what other agents call a file tool and its arguments.
func aliasesOf(name string) tool.Aliases {
	var a tool.Aliases
	switch name {
	case "read_file":
		a.Names = []string{"read", "view", "view_file", "open_file"}
		a.Args = map[string]string{"offset": "start_line", "line_start": "start_line", "line_end": "end_line"}
		a.Convert = map[string]tool.Conversion{"limit": limitAsEnd}
	case "list_files":
		a.Names = []string{"ls", "list", "list_dir", "list_directory"}
	case "glob":
		a.Names = []string{"find_files"}
		a.Args = map[string]string{"glob": "pattern", "glob_pattern": "pattern"}
	case "grep":
		a.Names = []string{"grep_search", "grep_files", "search_file_content"}
		a.Args = map[string]string{
			"regex": "pattern", "query": "pattern", "include": "glob", "file_pattern": "glob",
			"-i": "ignore_case", "case_insensitive": "ignore_case", "-C": "context", "context_lines": "context",
		}
		a.Convert = map[string]tool.Conversion{"output_mode": outputMode}
		a.Comments = []string{"-n"} // Lines are always numbered.
	case "write_file":
		a.Names = []string{"write", "write_to_file", "create_file"}
		a.Args = map[string]string{"contents": "content", "file_text": "content", "text": "content"}
		a.Convert = map[string]tool.Conversion{"content": jsonAsText}
	case "edit_file":
		a.Names = []string{"edit", "multi_edit", "replace", "str_replace", "search_replace"}
		a.Args = map[string]string{"old_str": "old_string", "old_text": "old_string", "new_str": "new_string", "new_text": "new_string"}
		a.Comments = []string{"instruction"}
	case "delete_file":
		a.Names = []string{"remove_file"}
	case "apply_patch":
		a.Args = map[string]string{"patch": "input", "patch_text": "input"}
	}
	if a.Args == nil {
		a.Args = map[string]string{}
	}
	for _, other := range []string{"file_path", "file", "filename", "absolute_path", "target_file", "dir_path", "directory", "target_directory"} {
		a.Args[other] = "path"
	}
	a.Comments = append(a.Comments, "description", "explanation")
	return a
}

// limitAsEnd reads a count of lines.
func limitAsEnd(args tool.Args) (string, any) {
	limit, ok := args.Number("limit")
	if !ok || limit < 1 {
		return "", nil
	}
	start, _ := args.Number("start_line")
	return "end_line", max(start, 1) + limit - 1
}

func outputMode(args tool.Args) (string, any) {
	mode := args.Text("output_mode")
	if mode != "content" && mode != "files_with_matches" {
		return "", nil
	}
	return "files_only", mode == "files_with_matches"
}

// jsonAsText reads the content of a JSON file that a server parsed with the rest of the call.
func jsonAsText(args tool.Args) (string, any) {
	content := args["content"]
	var text bytes.Buffer
	if !strings.HasSuffix(args.Text("path"), ".json") || bytes.IndexAny(content, "{[") != 0 || json.Indent(&text, content, "", "  ") != nil {
		return "", nil
	}
	return "content", text.String() + "\n"
}
