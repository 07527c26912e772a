package schema

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Load compiles the user's own schema: JSON, or the path of a file, relative to
// dir. It may refer to files within dir or within the schema file's folder, but
// not to one for which blocked, if given, is true: the model sees them all.
func Load(source, dir string, blocked func(abs string) bool) (*Schema, error) {
	return LoadFS(source, nil, dir, blocked)
}

// LoadFS is [Load] with files, unless nil, in the place of dir and nothing outside it.
func LoadFS(source string, files fs.FS, dir string, blocked func(abs string) bool) (*Schema, error) {
	l := &loader{roots: []string{dir}, files: files, blocked: blocked, dir: dir}
	inline := strings.TrimSpace(strings.TrimPrefix(source, "\ufeff"))
	if strings.HasPrefix(inline, "{") || inline == "true" || inline == "false" {
		return l.compile(fileURL(filepath.Join(dir, "(inline)")), []byte(inline))
	}
	path := source
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	data, err := l.read(path)
	if err != nil {
		return nil, fmt.Errorf("the schema is neither a JSON object nor a file that can be read: %w", err)
	}
	l.dir = filepath.Dir(path)
	l.roots = append(l.roots, l.dir)
	s, err := l.compile(fileURL(path), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return s, nil
}

// A loader serves the references of one schema. With no roots it serves none.
type loader struct {
	roots []string
	// files, if set, stands in for the first root.
	files   fs.FS
	blocked func(abs string) bool
	// dir holds the schema. References resolve against its $id, if it has one,
	// so what is below idFolder is looked for in dir.
	dir, idFolder string

	text         strings.Builder
	bytes, parts int
}

func (l *loader) compile(location string, data []byte) (*Schema, error) {
	document, err := l.add("", data)
	if err != nil {
		return nil, fmt.Errorf("the schema cannot be read: %w", err)
	}
	if object, ok := document.(map[string]any); ok {
		id, _ := object["$id"].(string)
		draft4ID, _ := object["id"].(string)
		id = cmp.Or(id, draft4ID)
		l.idFolder = id[:strings.LastIndexByte(id, '/')+1]
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(adapt(document))
	compiler.UseLoader(l)
	effort := &effort{}
	compiler.UseRegexpEngine(effort.compilePattern)
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(location)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		where := "the schema"
		if file, _, _ := strings.Cut(invalid.URL, "#"); file != location {
			where = l.name(file)
		}
		return nil, fmt.Errorf("%s is not a valid JSON Schema (the draft is 2020-12 unless $schema names another):\n%s", where, problems(invalid.Err))
	}
	if unloaded, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, fmt.Errorf("the schema refers to %s: %w", l.name(unloaded.URL), unloaded.Err)
	}
	if err != nil {
		return nil, fmt.Errorf("the schema cannot be used: %s", strings.ReplaceAll(err.Error(), location, ""))
	}
	return newSchema(compiled, l.text.String(), effort), nil
}

// add decodes a document and appends it to the text for the model.
func (l *loader) add(heading string, data []byte) (any, error) {
	l.bytes += len(data)
	if l.bytes > maxSchemaBytes {
		return nil, fmt.Errorf("with the files that it refers to, a schema may have at most %d MiB", maxSchemaBytes>>20)
	}
	document, err := decode(data)
	if err != nil {
		return nil, err
	}
	l.parts += countParts(document)
	if l.parts > maxParts {
		return nil, fmt.Errorf("with the files that it refers to, a schema may have at most %d objects and booleans; put what repeats in $defs, and refer to it", maxParts)
	}
	l.text.WriteString(heading)
	l.text.Write(compact(data))
	return document, nil
}

func countParts(value any) (n int) {
	switch value := value.(type) {
	case bool:
		return 1
	case []any:
		for _, item := range value {
			n += countParts(item)
		}
	case map[string]any:
		for _, member := range value {
			n += countParts(member)
		}
		n++
	}
	return n
}

// Load implements [jsonschema.URLLoader].
func (l *loader) Load(location string) (any, error) {
	if len(l.roots) == 0 {
		return nil, errors.New("this schema may refer only to its own parts; put that one in its $defs")
	}
	path, ok := l.path(location)
	if !ok {
		return nil, errors.New("nothing is fetched from the network; save it beside the schema and refer to it by its file name")
	}
	path, err := l.resolve(path)
	if err != nil {
		return nil, err
	}
	if !l.mayRead(path) {
		return nil, errors.New("that file is blocked, or outside both the workspace and the schema's folder")
	}
	data, err := l.read(path)
	if err != nil {
		return nil, err
	}
	document, err := l.add("\n\n"+l.name(location)+":\n", data)
	adapt(document)
	return document, err
}

func (l *loader) path(location string) (string, bool) {
	if path, err := (jsonschema.FileLoader{}).ToFile(location); err == nil {
		return path, true
	}
	rest, below := strings.CutPrefix(location, l.idFolder)
	rest, err := url.PathUnescape(rest)
	return filepath.Join(l.dir, filepath.FromSlash(rest)), l.idFolder != "" && below && err == nil
}

// name is a location as the schema's author would write it.
func (l *loader) name(location string) string {
	if path, ok := l.path(location); ok {
		if relative, err := filepath.Rel(l.dir, path); err == nil {
			return filepath.ToSlash(relative)
		}
	}
	return strings.TrimPrefix(location, "blitz:///")
}

func (l *loader) mayRead(path string) bool {
	for _, root := range l.roots {
		root, err := l.resolve(root)
		if err != nil {
			continue
		}
		if relative, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(relative) {
			return l.blocked == nil || !l.blocked(path)
		}
	}
	return false
}

func (l *loader) resolve(path string) (string, error) {
	if l.files != nil {
		return path, nil // the links on the disk are not theirs
	}
	return filepath.EvalSymlinks(path)
}

func (l *loader) open(path string) (fs.File, error) {
	if l.files == nil {
		return os.Open(path)
	}
	name, _ := filepath.Rel(l.roots[0], path) // what is not below it is no valid name
	return l.files.Open(filepath.ToSlash(name))
}

// read reads enough to tell that a file is too large, and honours its BOM.
func (l *loader) read(path string) ([]byte, error) {
	file, err := l.open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSchemaBytes+1))
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}
