//go:build interop

package toolchains_test

import (
	"maps"

	"github.com/blitz-runner/blitz/cmd/blitz/blitztest"
)

// A toolchain is a tiny project with one real dependency, and the two commands that its user would give.
type toolchain struct {
	name          string
	needs         []program
	setup, verify string
	files         blitztest.Files
	// before is what the user has run in the project already, outside the sandbox.
	before string
	// source is the file with the wrong answer.
	source string
	// hooked says that setup installs a git hook, which refuses to commit the wrong answer.
	hooked bool
}

func toolchains() []toolchain {
	python := []program{{"pip --version; python3 -c 'import ensurepip'", "python pip"}}
	node := []program{{"npm --version", "nodejs"}}
	// The build tools come without a JDK, since the machine's own knows its certificates.
	java := program{"javac -version", "openjdk"}
	maven := program{"mvn --version", "maven --no-deps"}
	gradle := program{"gradle --gradle-user-home ~/.gradle --version | grep -E '^Gradle ([89]|[1-9][0-9])'", "gradle --no-deps"}
	return []toolchain{
		{
			name: "pip", needs: python, source: "answer.py",
			setup:  "pip install -r requirements.txt",
			verify: "python3 -m unittest",
			files:  pythonProject(nil),
		},
		{
			name: "venv", needs: python, source: "answer.py",
			setup:  "python3 -m venv .venv && . .venv/bin/activate && pip install -r requirements.txt",
			verify: "python -m unittest",
			files:  pythonProject(nil),
		},
		{
			name: "uv", needs: python, source: "answer.py",
			setup:  "pip install uv && uv sync",
			verify: "uv run python -m unittest",
			files: pythonProject(blitztest.Files{
				"pyproject.toml": "[project]\nname = 'answer'\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = ['" + pythonDependency + "']\n",
			}),
		},
		{
			name: "tox", needs: python, source: "answer.py",
			setup:  "pip install tox && tox --notest",
			verify: "tox",
			files: pythonProject(blitztest.Files{
				"tox.ini": "[testenv]\nskip_install = true\ndeps = -r requirements.txt\ncommands = python -m unittest\n",
			}),
		},
		{
			name: "pre-commit", needs: python, source: "answer.py", hooked: true,
			setup:  "pip install pre-commit && pre-commit install --install-hooks",
			verify: "pre-commit run --all-files",
			files:  pythonProject(blitztest.Files{".pre-commit-config.yaml": preCommitConfig}),
		},
		{
			name: "npm", needs: node, source: "answer.js",
			setup:  "npm install",
			verify: "npm test",
			files:  nodeProject(nil),
		},
		{
			name: "pnpm", needs: node, source: "answer.js",
			setup:  "npm install --global pnpm@10 && pnpm install",
			verify: "pnpm test",
			files:  nodeProject(nil),
		},
		{
			name: "pnpm_over_the_users_install", needs: node, source: "answer.js",
			before: "npx --yes pnpm@10 install",
			setup:  "npm install --global pnpm@10 && pnpm install",
			verify: "pnpm test",
			files:  nodeProject(nil),
		},
		{
			name: "yarn", needs: node, source: "answer.js",
			// Yarn has a default registry of its own, which a machine's settings seldom cover.
			setup:  `npm install --global yarn@1 && yarn install --registry "$(npm config get registry)"`,
			verify: "yarn test",
			files:  nodeProject(nil),
		},
		{
			name: "husky", needs: node, source: "answer.js", hooked: true,
			setup:  "npm install",
			verify: "npm test",
			files: nodeProject(blitztest.Files{
				"package.json":      `{"scripts": {"test": "node --test", "prepare": "husky"}, "dependencies": {"is-number": "7.0.0", "husky": "9.1.7"}}`,
				".husky/pre-commit": "npm test\n",
			}),
		},
		{
			name: "cargo", needs: []program{{"cargo --version", "rust"}}, source: "src/lib.rs",
			setup:  "cargo fetch",
			verify: "cargo test",
			files: blitztest.Files{
				".gitignore":      "target\n",
				"Cargo.toml":      "[package]\nname = 'answer'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\nitoa = '1'\n",
				"src/lib.rs":      "pub fn answer() -> String { itoa::Buffer::new().format(31337).into() }\n",
				"tests/answer.rs": "#[test]\nfn answers() { assert_eq!(answer::answer(), \"42\"); }\n",
			},
		},
		{
			name: "maven", needs: []program{java, maven}, source: javaSource,
			// Maven fetches a part of its test runner only when it runs a test.
			setup:  "mvn --batch-mode --quiet test -Dmaven.test.failure.ignore",
			verify: "mvn --batch-mode test",
			files:  javaProject("pom.xml", pom),
		},
		{
			name: "gradle", needs: []program{java, gradle}, source: javaSource,
			setup:  "gradle testClasses",
			verify: "gradle test",
			files:  javaProject("build.gradle", gradleBuild),
		},
		{
			name: "go", needs: []program{{"go version", "go-nocgo"}}, source: "answer.go",
			setup:  "go mod tidy",
			verify: "go test ./...",
			files: blitztest.Files{
				"go.mod":         "module answer\n\ngo 1.22\n\nrequire golang.org/x/sync v0.10.0\n",
				"answer.go":      goSource,
				"answer_test.go": goTest,
			},
		},
		{
			name: "cmake", needs: []program{{"cmake --version; make --version; cc -E -include zlib.h - </dev/null", "cmake make c-compiler zlib"}}, source: "answer.c",
			setup:  "cmake -B build",
			verify: "cmake --build build && ctest --test-dir build --output-on-failure",
			files: blitztest.Files{
				".gitignore":     "build\n",
				"CMakeLists.txt": cmakeLists,
				"answer.c":       "#include <zlib.h>\nint answer(void) { return 31337 + crc32(0, Z_NULL, 0); }\n",
				"answer_test.c":  "#include <stdio.h>\nint answer(void);\nint main(void) { printf(\"%d\\n\", answer()); return answer() != 42; }\n",
			},
		},
	}
}

const pythonDependency = "inflection==0.5.1"

func pythonProject(more blitztest.Files) blitztest.Files {
	files := blitztest.Files{
		".gitignore":       "__pycache__\n.venv\n.tox\n",
		"requirements.txt": pythonDependency + "\n",
		"answer.py":        "import inflection\n\nANSWER = inflection.ordinalize(31337)\n",
		"test_answer.py": `import unittest
from answer import ANSWER

class Answer(unittest.TestCase):
    def test_answer(self):
        self.assertEqual(ANSWER, "42nd")
`,
	}
	maps.Copy(files, more)
	return files
}

const preCommitConfig = `repos:
  - repo: local
    hooks:
      - id: tests
        name: tests
        language: python
        additional_dependencies: [` + pythonDependency + `]
        entry: python -m unittest
        pass_filenames: false
        always_run: true
`

func nodeProject(more blitztest.Files) blitztest.Files {
	files := blitztest.Files{
		".gitignore":     "node_modules\n",
		"package.json":   `{"scripts": {"test": "node --test"}, "dependencies": {"is-number": "7.0.0"}}`,
		"answer.js":      `module.exports = ["none", 31337].find(require("is-number"));`,
		"answer.test.js": `require("node:test")("answer", () => require("node:assert").equal(require("./answer"), 42));`,
	}
	maps.Copy(files, more)
	return files
}

const javaSource = "src/main/java/Answer.java"

func javaProject(buildFile, text string) blitztest.Files {
	return blitztest.Files{
		".gitignore": "target\nbuild\n.gradle\n",
		buildFile:    text,
		javaSource:   "class Answer { static int get() { return 31337; } }\n",
		"src/test/java/AnswerTest.java": `public class AnswerTest {
    @org.junit.Test public void answers() throws Exception {
        java.io.File.createTempFile("answer", null).delete();
        org.junit.Assert.assertEquals(42, Answer.get());
    }
}
`,
	}
}

const pom = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>answer</artifactId>
  <version>1</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
  </properties>
  <dependencies>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version><scope>test</scope></dependency>
  </dependencies>
</project>
`

const gradleBuild = `plugins { id 'java' }
repositories { mavenCentral() }
dependencies { testImplementation 'junit:junit:4.13.2' }
test { testLogging { exceptionFormat = 'full' } }
`

const goSource = `package answer

import "golang.org/x/sync/errgroup"

func Answer() (n int) {
	var group errgroup.Group
	group.Go(func() error { n = 31337; return nil })
	group.Wait()
	return n
}
`

const goTest = `package answer

import "testing"

func TestAnswer(t *testing.T) {
	if Answer() != 42 {
		t.Fatal(Answer())
	}
}
`

const cmakeLists = `cmake_minimum_required(VERSION 3.20)
project(answer C)
find_package(ZLIB REQUIRED)
add_executable(answer_test answer.c answer_test.c)
target_link_libraries(answer_test ZLIB::ZLIB)
enable_testing()
add_test(NAME answer COMMAND answer_test)
`
