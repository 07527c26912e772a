version: "2"

run:
  build-tags: [grpcnotrace, interop] # the first as in the Makefile, to share its build cache
  allow-serial-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - godox
    - makezero
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - unconvert
    - usestdlibvars
    - wastedassign

  settings:
    gocritic:
      disabled-checks: [appendAssign, ifElseChain]
      enabled-checks: [ruleguard]
      settings:
        ruleguard:
          failOn: all
          rules: ${base-path}/ci/lint/rules.go
    godox:
      keywords: [FIXME, "TODO:"] # todo alone is the name of a tool
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      checks: [all, -QF*, -ST1003, -ST1005, -ST1020, -ST1021, -ST1022]

    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^exec\.Cmd\.WaitDelay$
          msg: it fails a program that succeeded when the machine is busy; use runner/kit/child
        - pattern: ^(fmt\.Print(f|ln)?|print|println|os\.Stdout|os\.Stdin)$
          msg: the standard streams carry the protocol; send an event
        - pattern: ^os\.(Getenv|LookupEnv|Environ|ExpandEnv|Setenv|Unsetenv|Clearenv|UserHomeDir|UserCacheDir|UserConfigDir)$
          msg: sessions share a process; take an env.List
        - pattern: ^(os\.(Exit|Chdir|Getwd)|log\.Fatal(f|ln)?|signal\.(Notify|NotifyContext|Ignore|Reset))$
          msg: only cmd touches the process's exit, working directory and signals

    # Imports point one way: cmd, action, ci, runner, runner/*, then streamio,
    # limits and schema. A trailing $ means that package alone.
    depguard:
      rules:
        action:
          files: ["${base-path}/action/**", "!$test"]
          deny:
            - { pkg: github.com/blitz-runner/blitz/cmd, desc: cmd is above action }
        ci:
          files: ["${base-path}/ci/**", "!$test"]
          deny:
            - { pkg: github.com/blitz-runner/blitz/cmd, desc: cmd is above ci }
            - { pkg: github.com/blitz-runner/blitz/action, desc: action is above ci }
        runner:
          files: ["${base-path}/runner/**", "!$test"]
          deny:
            - { pkg: github.com/blitz-runner/blitz/cmd, desc: cmd is above runner }
            - { pkg: github.com/blitz-runner/blitz/action, desc: action is above runner }
            - { pkg: github.com/blitz-runner/blitz/ci, desc: ci is above runner }
        below-runner:
          files: ["${base-path}/runner/*/**", "!${base-path}/runner/adk/**", "!$test"]
          deny:
            - { pkg: github.com/blitz-runner/blitz/runner$, desc: declare a small interface and let runner supply it }
        kernel:
          files: ["${base-path}/runner/**", "!${base-path}/runner/*.go", "!${base-path}/runner/feature/**", "!${base-path}/runner/adk/**", "!$test"]
          deny:
            - { pkg: github.com/blitz-runner/blitz/runner/feature, desc: only runner/features.go and other features know a feature }
        features:
          files: ["${base-path}/runner/feature/**", "${base-path}/runner/ext/**", "${base-path}/runner/workspace/**", "!$test"]
          deny:
            - { pkg: github.com/blitz-runner/blitz/runner/internal/session, desc: the kernel is reached through runner/ext }
        foundations:
          files: ["${base-path}/streamio/**", "${base-path}/limits/**", "${base-path}/schema/**", "!$test"]
          list-mode: lax
          allow: [github.com/blitz-runner/blitz/streamio]
          deny:
            - { pkg: github.com/blitz-runner/blitz, desc: "streamio, limits and schema are the bottom layer" }
        adk:
          files: [$all, "!${base-path}/runner/**"]
          deny:
            - { pkg: google.golang.org/adk, desc: only runner and below know ADK }
        front-ends:
          files: ["${base-path}/cmd/blitz/internal/repl/**", "${base-path}/cmd/blitz/internal/textout/**", "!$test"]
          list-mode: lax
          allow: [github.com/blitz-runner/blitz/runner/kit/child, github.com/blitz-runner/blitz/runner/kit/env, github.com/blitz-runner/blitz/runner/kit/prose, github.com/blitz-runner/blitz/runner/kit/spelling]
          deny:
            - { pkg: github.com/blitz-runner/blitz/runner, desc: a front end sends inputs and receives events and nothing else }

  exclusions:
    presets: [std-error-handling]
    rules:
      # The warning is about a stranger's file. This is the user's own, of any
      # type: the one that the library reads by default, but from our environment.
      - path: ^runner/internal/credential/google\.go$
        linters: [staticcheck]
        text: "SA1019: .*CredentialsFile"
      - path: ^runner/kit/child/child\.go$
        linters: [forbidigo]
        text: WaitDelay
      # These own their process, or stand outside it.
      - path: ^(cmd|action|examples|ci/release)/|_test\.go$
        linters: [forbidigo]
      # A test that ignores an error fails at its next step.
      - path: _test\.go$
        linters: [errcheck, bodyclose]
