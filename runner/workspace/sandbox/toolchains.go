package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// systemFolders hold the machine's programs and their settings, and nobody's own files.
func systemFolders() []string {
	if runtime.GOOS == "darwin" {
		return []string{
			"/usr", "/bin", "/sbin", "/opt", "/nix", "/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/System/iOSSupport",
			"/Library", "/Applications", "/private/etc", "/private/var/db", "/private/var/select", "/private/var/run/resolv.conf",
		}
	}
	return []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/nix", "/gnu", "/snap", "/home/linuxbrew",
		"/run/current-system", "/run/opengl-driver", "/var/cache/fontconfig", "/var/db/timezone",
		"/var/lib/alternatives", "/var/lib/ca-certificates", "/var/lib/dpkg", "/var/lib/rpm", "/var/lib/gems", "/var/lib/ghc", "/var/lib/texmf",
		// These are often links to somewhere else.
		"/etc/resolv.conf", "/etc/hosts", "/etc/localtime",
	}
}

// systemSecrets are what root could read in the system's folders.
func systemSecrets() []string {
	hostKeys, _ := filepath.Glob("/etc/ssh/ssh_host_*_key")
	return append(hostKeys, "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/krb5.keytab", "/etc/ssl/private", "/etc/pki/tls/private",
		"/etc/letsencrypt", "/etc/wireguard", "/etc/kubernetes", "/etc/gitlab-runner", "/etc/apt/auth.conf", "/etc/apt/auth.conf.d")
}

// toolVariables name files and folders that tools read, one or a list.
func toolVariables() []string {
	return strings.Fields(`GOROOT JAVA_HOME JDK_HOME MAVEN_HOME M2_HOME GRADLE_HOME ANDROID_HOME ANDROID_SDK_ROOT ANDROID_NDK_HOME
		VIRTUAL_ENV CONDA_PREFIX PYTHONHOME PYTHONPATH PIP_FIND_LINKS PIP_CONSTRAINT NODE_PATH GEM_HOME GEM_PATH PERL5LIB CLASSPATH
		DOTNET_ROOT FLUTTER_ROOT CUDA_HOME EMSDK VCPKG_ROOT SDKROOT DEVELOPER_DIR GIT_EXEC_PATH GIT_TEMPLATE_DIR TF_CLI_CONFIG_FILE
		LD_LIBRARY_PATH LIBRARY_PATH CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH CMAKE_TOOLCHAIN_FILE
		SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO CARGO_HTTP_CAINFO`)
}

// toolchains lists what the PATH and the tools' own variables lead to. It follows
// nothing in a writable folder, where a command could have laid a link.
func toolchains(environ env.List, writable []string) (paths []string) {
	for _, name := range toolVariables() {
		for _, path := range filepath.SplitList(environ.Get(name)) {
			if filepath.IsAbs(path) {
				paths = append(paths, filepath.Clean(path))
			}
		}
	}
	for _, dir := range filepath.SplitList(cmp.Or(environ.Get("PATH"), env.SystemPath)) {
		if !filepath.IsAbs(dir) || passesThrough(writable, dir) {
			continue
		}
		dir = filepath.Clean(dir)
		resolved := pathpolicy.Resolve(dir)
		if slices.Contains([]string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, resolved) {
			continue
		}
		paths = append(paths, dir, installationOf(dir), installationOf(resolved))
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Type() == fs.ModeSymlink {
				paths = append(paths, linkedProgram(filepath.Join(resolved, entry.Name()), writable)...)
			}
		}
	}
	return paths
}

// linkedProgram lists what a link on the PATH needs: each step to the program, and its installation.
func linkedProgram(link string, writable []string) (paths []string) {
	const maxSteps = 8
	for range maxSteps {
		target, err := os.Readlink(link)
		if err != nil {
			break
		}
		link = pathpolicy.Absolute(filepath.Dir(link), target)
		if passesThrough(writable, filepath.Dir(link)) {
			break
		}
		paths = append(paths, link)
		if top := installationOf(filepath.Dir(link)); top != filepath.Dir(link) {
			paths = append(paths, top)
		}
	}
	return paths
}

// installationOf returns the folder above one of programs if that is a toolchain,
// such as a JDK or a virtual environment. Otherwise, as for a project's scripts, it
// returns the folder itself.
func installationOf(programs string) string {
	top := filepath.Dir(programs)
	has := func(name string) bool {
		_, err := os.Lstat(filepath.Join(top, name))
		return err == nil
	}
	switch name := filepath.Base(programs); {
	case name == "shims" || name == "condabin" || name == ".bin" && filepath.Base(top) == "node_modules":
		return top
	case name != "bin" && name != "sbin" || filepath.Base(top) == ".local":
		return programs
	case (has("lib") || has("lib64") || has("libexec")) && !has(".git"):
		return top
	}
	return programs
}

// isEnvironment reports whether a folder is one of Python's, into which pip installs with no second choice.
func isEnvironment(dir string) bool {
	return len(existing([]string{filepath.Join(dir, "pyvenv.cfg"), filepath.Join(dir, "conda-meta")})) > 0
}
