package config

import (
	"embed"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// NetworkEnv is the environment for connecting outside a session. It holds the
// user's ca_file, and owes nothing to the project in dir.
func NetworkEnv(environ env.List, dir string) (env.List, error) {
	loaded, err := Load(Options{Env: environ, Dir: dir, Project: embed.FS{}})
	if err != nil {
		return nil, err
	}
	return loaded.Environ()
}
