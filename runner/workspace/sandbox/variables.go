package sandbox

import (
	"cmp"
	"os"
	account "os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/blitz-runner/blitz/runner/kit/env"
	"github.com/blitz-runner/blitz/runner/workspace/pathpolicy"
)

// toolVariables leads tools to the commands' home and temporary folder, so that
// "pip install" and "npm install -g" work where the system's folders are read-only.
func (c *cell) toolVariables(home string, overlaid bool) env.List {
	v := c.view
	given := c.policy.Env
	variables := env.List{"HOME=" + home, "TMPDIR=" + c.policy.Temp}
	if given.Get("PIP_BREAK_SYSTEM_PACKAGES") == "" {
		// Debian's Python refuses pip to protect the system, which commands cannot write.
		variables = append(variables, "PIP_BREAK_SYSTEM_PACKAGES=1")
	}
	if given.Get("XDG_RUNTIME_DIR") != "" {
		variables = append(variables, "XDG_RUNTIME_DIR="+c.policy.Temp)
	}

	// Debian's and Homebrew's pip refuse even an install into the home, for fear of
	// breaking the system's programs. Only commands ever see this home.
	if name := "PIP_BREAK_SYSTEM_PACKAGES"; given.Get(name) == "" {
		variables = append(variables, name+"=1")
	}

	path := filepath.SplitList(cmp.Or(given.Get("PATH"), env.SystemPath))
	programs := []string{".local/bin"}
	if !overlaid {
		programs = append(programs, "go/bin", ".cargo/bin")
	}
	for _, dir := range programs {
		if dir = filepath.Join(home, dir); !slices.Contains(path, dir) {
			// What commands install comes before the system's, and after an active environment.
			at := max(0, slices.IndexFunc(path, func(entry string) bool { return !withinAny(v.writable, entry) && !isEnvironment(filepath.Dir(entry)) }))
			path = slices.Insert(path, at, dir)
		}
	}
	variables = append(variables, "PATH="+strings.Join(path, string(filepath.ListSeparator)))

	// A version manager's Node takes global packages itself, and nvm refuses another place.
	if npm := given.Find("npm"); !overlaid || npm != "" && !pathpolicy.Within(v.home, pathpolicy.Resolve(npm)) {
		variables = append(variables, v.user.set("npm_config_prefix", filepath.Join(home, ".local"))...)
	}
	if options := c.javaOptions(home, overlaid); len(options) > 0 {
		variables = append(variables, "JAVA_TOOL_OPTIONS="+strings.TrimSpace(strings.Join(options, " ")+" "+given.Get("JAVA_TOOL_OPTIONS")))
	}
	return variables
}

// javaOptions are given only where they are needed, since each start of Java then
// prints them. Java heeds neither HOME nor TMPDIR.
func (c *cell) javaOptions(home string, overlaid bool) (options []string) {
	if listed, err := account.LookupId(strconv.Itoa(os.Getuid())); err != nil || listed.HomeDir != home {
		options = append(options, `-Duser.home="`+home+`"`)
	}
	if !overlaid {
		options = append(options, `-Djava.io.tmpdir="`+c.policy.Temp+`"`)
	}
	if runtime.GOOS == "darwin" && !c.policy.Network {
		// Seatbelt does not take ::ffff:127.0.0.1, which Java's sockets use, for loopback.
		options = append(options, "-Djava.net.preferIPv4Stack=true")
	}
	return options
}
