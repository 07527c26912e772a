package pathpolicy

import (
	"bytes"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/blitz-runner/blitz/runner/workspace/secret"
)

// credentialStores are the places where common programs keep keys and tokens.
func credentialStores() []string {
	return []string{
		"~/.ssh", "~/.gnupg", "~/.password-store", "~/.local/share/keyrings", "~/Library/Keychains",
		"~/.aws", "~/.azure", "~/.config/gcloud", "~/.oci", "~/.config/doctl", "~/.config/rclone", "~/.s3cfg", "~/.boto",
		"~/.kube", "~/.vault-token", "~/.terraformrc", "~/.terraform.d/credentials.tfrc.json", "~/.config/sops",
		"~/.config/gh", "~/.config/glab-cli", "~/.config/hub", "~/.git-credentials", "~/.config/git/credentials", "~/.netrc",
		"~/.docker/config.json", "~/.config/containers/auth.json", "~/.config/helm/registry",
		"~/.pypirc", "~/.config/pypoetry/auth.toml", "~/.cargo/credentials", "~/.cargo/credentials.toml",
		"~/.gem/credentials", "~/.config/composer/auth.json", "~/.composer/auth.json",
		"~/.cache/huggingface/token", "~/.cache/huggingface/stored_tokens",
		"~/.claude/.credentials.json", "~/.claude.json", "~/.codex/auth.json", "~/.gemini/oauth_creds.json", "~/.gemini/.env",
		"~/.bash_history", "~/.zsh_history", "~/.pgpass", "~/.my.cnf",
		"/run/secrets", "/var/run/secrets",
	}
}

// mixedFiles hold ordinary settings, such as a registry's mirror, and are
// blocked only when they also hold a credential.
func mixedFiles() []string {
	return []string{".gitconfig", ".config/git/config", ".m2/settings.xml", ".gradle/gradle.properties", ".config/pip/pip.conf", ".bundle/config"}
}

// secretFile names the default that blocks a file wherever it lies, or is "".
// Nearly every path is settled by its name; the few others are opened, so that
// a certificate bundle or a virtual environment called .env stays usable.
func secretFile(abs string) string {
	pattern, holdsSecret := secretName(abs)
	if pattern == "" || isDependency(abs) {
		return ""
	}
	info, err := os.Stat(abs)
	if err == nil && info.IsDir() {
		return ""
	}
	if holdsSecret != nil && (err != nil || !info.Mode().IsRegular() || !holdsSecret(head(abs))) {
		return ""
	}
	return pattern
}

func secretName(abs string) (pattern string, holdsSecret func([]byte) bool) {
	dir, name := path.Split(abs)
	switch name {
	case ".env", ".netrc", "_netrc", ".git-credentials", ".pypirc", ".pgpass", ".vault-token", "master.key", ".credentials.json",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk":
		return name, nil
	case ".npmrc", ".yarnrc.yml", ".gitconfig", "pip.conf":
		return name, holdsCredential
	case "settings.json", "settings.local.json":
		if strings.HasSuffix(dir, "/.claude/") {
			return ".claude/" + name + " with a key", secret.SetsKeyInJSON
		}
	case "config", "config.worktree", "settings.xml", "gradle.properties":
		if strings.Contains(dir, "/.git/") || slices.ContainsFunc(mixedFiles(), func(f string) bool { return strings.HasSuffix(abs, "/"+f) }) {
			return path.Base(dir) + "/" + name, holdsCredential
		}
	}
	if kind, ok := strings.CutPrefix(name, ".env."); ok && !isTemplate(kind) {
		return ".env.*", nil
	}
	// Most files of these names hold only settings, such as "use flake" or a build's version.
	if (strings.HasPrefix(name, ".env") || strings.HasSuffix(name, ".env") || name == ".dev.vars" || name == ".flaskenv") && !isTemplate(name) {
		return "an environment file with a credential", secret.SetsCredential
	}
	switch ext := path.Ext(name); ext {
	case ".p12", ".pfx", ".ppk":
		return "*" + ext, nil
	case ".pem", ".key", ".p8":
		return "*" + ext, func(text []byte) bool { return bytes.Contains(text, []byte("PRIVATE KEY")) }
	case ".json":
		if strings.HasPrefix(name, "gha-creds-") {
			return "gha-creds-*.json", nil
		}
	}
	return "", nil
}

// linkedEnvFiles lists the files that a root's usual .env names are links to,
// which hold the same secrets under other names.
func linkedEnvFiles(root string) []Pattern {
	var patterns []Pattern
	for _, name := range []string{".env", ".env.local", ".env.development", ".env.production"} {
		link := filepath.Join(root, name)
		if _, err := os.Readlink(link); err != nil {
			continue
		}
		target := Resolve(link)
		if info, err := os.Stat(target); err == nil && info.Mode().IsRegular() && !isTemplate(filepath.Base(target)) {
			patterns = append(patterns, Pattern{text: name, dir: normal(target)})
		}
	}
	return patterns
}

// isTemplate reports whether a name, or the KIND of .env.KIND, is of a file that is meant to be shared.
func isTemplate(kind string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(kind), func(r rune) bool { return r == '.' || r == '-' || r == '_' }) {
		switch word {
		case "example", "examples", "sample", "template", "tmpl", "tpl", "j2", "dist", "default", "defaults", "schema", "md", "ts":
			return true
		}
	}
	return false
}

// isDependency reports whether a file came with a published package. Many ship
// keys for their own tests, which are no secret.
func isDependency(abs string) bool {
	_, module, _ := strings.Cut(abs, "/pkg/mod/") // a project may have a folder of that name, but none with a version
	return strings.Contains(abs, "/node_modules/") || strings.Contains(abs, "/site-packages/") || strings.Contains(module, "@v")
}

// holdsCredential looks for a password in a URL, or a literal value given to a
// setting that is named like a credential.
func holdsCredential(text []byte) bool {
	for line := range strings.Lines(strings.ToLower(string(text))) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' || line[0] == ';' || strings.Contains(line, "${") {
			continue
		}
		if _, address, ok := strings.Cut(line, "http"); ok {
			_, address, _ = strings.Cut(address, "://")
			authority, _, _ := strings.Cut(address, "/")
			// A token may stand in the place of the user's name.
			if user, _, ok := strings.Cut(authority, "@"); ok && (strings.Contains(user, ":") || len(user) >= 32) {
				return true
			}
		}
		for _, word := range []string{"token", "password", "_auth", "authorization", "npmauthident"} {
			if _, rest, ok := strings.Cut(line, word); ok {
				if rest = strings.TrimSpace(rest); len(rest) > 1 && strings.ContainsRune("=:>", rune(rest[0])) {
					return true
				}
			}
		}
	}
	return false
}

// head returns the start of a file. One that cannot be read gives nothing away.
func head(name string) []byte {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may have become a named pipe
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, 256<<10))
	return text
}
