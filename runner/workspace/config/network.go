package config

import (
	"embed"

	"github.com/blitz-runner/blitz/runner/kit/env"
)

// NetworkEnv is the environment for connecting outside a session. It holds the
// user's ca_file, and owes nothing to the project.
func NetworkEnv(options Options) (env.List, error) {
	loaded, err := Load(Options{Env: options.Env, Dir: options.Dir, Project: embed.FS{}, Declared: options.Declared})
	if err != nil {
		return nil, err
	}
	return loaded.Environ()
}
