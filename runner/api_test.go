package runner_test

import (
	"bytes"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/printer"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite api.txt")

// supported are the packages of the supported API, as docs/driving.md lists them.
var supported = []string{"runner", "runner/adk", "runner/model", "runner/permission", "runner/tool", "streamio", "limits"}

// borrowed are the types of other packages that runner gives a name, or that those embed.
var borrowed = map[string]string{
	"runner/feature/hook":     "Hook",
	"runner/feature/mcp":      "Server",
	"runner/feature/subagent": "Definition",
	"runner/workspace/config": "MCPServer",
}

// ownUse are the files whose names are exported only for cmd and ci.
var ownUse = []string{"../runner/inspect.go", "../runner/prepare.go"}

func TestTheSupportedAPIChangesOnlyOnPurpose(t *testing.T) {
	var lines []string
	for _, dir := range supported {
		lines = append(lines, exported(t, dir)...)
	}
	for dir, name := range borrowed {
		fields := slices.DeleteFunc(exported(t, dir), func(line string) bool { return !strings.HasPrefix(line, dir+": field "+name+".") })
		if len(fields) == 0 {
			t.Errorf("%s has no struct %s", dir, name)
		}
		lines = append(lines, fields...)
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)

	const golden = "api.txt"
	if *update {
		os.WriteFile(golden, []byte(strings.Join(lines, "\n")+"\n"), 0o644)
	}
	stored, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.Split(strings.TrimSpace(string(stored)), "\n")
	for _, line := range promised {
		if !slices.Contains(lines, line) {
			t.Errorf("gone or changed, which needs an upgrade step in CHANGELOG.md: %s", line)
		}
	}
	for _, line := range lines {
		if !slices.Contains(promised, line) {
			t.Errorf("new: %s", line)
		}
	}
	if t.Failed() {
		t.Log("if that is meant, run: go test ./runner -run SupportedAPI -update")
	}
}

// exported returns a line for each exported name of the package in dir.
func exported(t *testing.T, dir string) (lines []string) {
	paths, _ := filepath.Glob(filepath.Join("..", dir, "*.go"))
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") || slices.Contains(ownUse, filepath.ToSlash(path)) {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			for _, line := range describe(declaration) {
				lines = append(lines, dir+": "+line)
			}
		}
	}
	return lines
}

func describe(declaration ast.Decl) (lines []string) {
	switch d := declaration.(type) {
	case *ast.FuncDecl:
		if !d.Name.IsExported() {
			return nil
		}
		signature := d.Name.Name + strings.TrimPrefix(source(d.Type), "func")
		if d.Recv == nil {
			return []string{"func " + signature}
		}
		if receiver := source(d.Recv.List[0].Type); ast.IsExported(strings.TrimPrefix(receiver, "*")) {
			return []string{fmt.Sprintf("method (%s) %s", receiver, signature)}
		}
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				lines = append(lines, describeType(spec)...)
			case *ast.ValueSpec:
				for _, name := range spec.Names {
					if name.IsExported() {
						lines = append(lines, strings.TrimSpace(fmt.Sprint(d.Tok, " ", name.Name, " ", source(spec.Type))))
					}
				}
			}
		}
	}
	return lines
}

func describeType(spec *ast.TypeSpec) []string {
	name := spec.Name.Name
	structure, isStruct := spec.Type.(*ast.StructType)
	switch {
	case !ast.IsExported(name):
		return nil
	case spec.Assign.IsValid():
		return []string{"type " + name + " = " + source(spec.Type)}
	case !isStruct:
		return []string{"type " + name + " " + source(spec.Type)}
	}
	lines := []string{"type " + name + " struct"}
	for _, field := range structure.Fields.List {
		if field.Names == nil {
			lines = append(lines, fmt.Sprintf("field %s.(embedded) %s", name, source(field.Type)))
		}
		for _, own := range field.Names {
			if own.IsExported() {
				lines = append(lines, fmt.Sprintf("field %s.%s %s", name, own.Name, source(field.Type)))
			}
		}
	}
	return lines
}

// source prints a type on one line, without what no caller depends on: comments
// and the names of parameters.
func source(node ast.Expr) string {
	if node == nil {
		return ""
	}
	ast.Inspect(node, func(inner ast.Node) bool {
		switch inner := inner.(type) {
		case *ast.FuncType:
			dropNames(inner.Params)
			dropNames(inner.Results)
		case *ast.Field:
			inner.Doc = nil
			inner.Comment = nil
		}
		return true
	})
	var text bytes.Buffer
	printer.Fprint(&text, token.NewFileSet(), node)
	return strings.Join(strings.Fields(text.String()), " ")
}

func dropNames(list *ast.FieldList) {
	if list == nil {
		return
	}
	var bare []*ast.Field
	for _, field := range list.List {
		for range max(1, len(field.Names)) {
			bare = append(bare, &ast.Field{Type: field.Type})
		}
	}
	list.List = bare
}
