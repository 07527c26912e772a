package credential

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/kit/prose"
)

// A Profile is one section of AWS's shared config and credentials files.
type Profile struct {
	name string
	keys map[string]string
	// insisted is set for a profile that was chosen for Blitz alone. As with the
	// AWS CLI's --profile, it beats keys in the environment.
	insisted bool
}

// ReadProfile reads the profile with a name, or else that of AWS_PROFILE, or
// else the default one, which alone may be missing.
func ReadProfile(name string, environ env.List) (Profile, error) {
	p := Profile{name: cmp.Or(name, strings.TrimSpace(environ.Get("AWS_PROFILE")), "default"), insisted: name != ""}
	for _, file := range []struct{ variable, name string }{{"AWS_CONFIG_FILE", "config"}, {"AWS_SHARED_CREDENTIALS_FILE", "credentials"}} {
		path := environ.Get(file.variable)
		if path == "" && environ.Home() != "" { // With no home, the path would lead into the project.
			path = filepath.Join(environ.Home(), ".aws", file.name)
		}
		content, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return p, fmt.Errorf("cannot read AWS's %s file: %w", file.name, err)
		}
		p.read(string(content))
	}
	if p.keys == nil && p.name != "default" {
		return p, fmt.Errorf("the AWS profile %q is not in ~/.aws/config or ~/.aws/credentials; check AWS_PROFILE, or profile in [llm.bedrock]", p.name)
	}
	return p, nil
}

// Region is the profile's, if it has one.
func (p Profile) Region() string { return p.keys["region"] }

// read adds the profile's keys from one file. The SDK's reader would lose the first
// profile after a byte order mark, and strip the outer quotes from a
// credential_process such as "/my tools/keys" "an argument".
func (p *Profile) read(text string) {
	within := false // the profile's section
	nested := false // in the settings of one service
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		indented := line[0] == ' ' || line[0] == '\t'
		line = strings.TrimSpace(line)
		if header, ok := strings.CutPrefix(line, "["); ok {
			header, _, _ = strings.Cut(header, "]")
			header = strings.TrimPrefix(prose.OneLine(header), "profile ")
			within = strings.Trim(header, `"'`) == p.name
			nested = false
			if within && p.keys == nil {
				p.keys = map[string]string{}
			}
			continue
		}
		key, value, isPair := strings.Cut(line, "=")
		// A key with no value opens the indented settings of one service.
		if !within || !isPair || line[0] == '#' || line[0] == ';' || nested && indented {
			continue
		}
		key = strings.ToLower(strings.TrimSpace(key))
		if key != "credential_process" {
			value, _, _ = strings.Cut(value, " #")
			value, _, _ = strings.Cut(value, " ;")
			value = strings.Trim(value, " \t\"'")
		}
		p.keys[key] = strings.TrimSpace(value)
		nested = value == ""
	}
}
