package starter

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A tool is one way to build and test a project.
type tool struct {
	Name string
	// family groups rivals: of the tools of one family, only the first that fits is taken.
	family string
	// markers are files, any of which shows the tool. If holds is set, the file must match it.
	markers []string
	holds   string
	// Action installs the tool on GitHub, with the input With. Image has it, for GitLab.
	Action, With, Image string
	Commands            []string
}

const (
	setupNode, nodeVersion     = "actions/setup-node@v4", "node-version: lts/*"
	setupPython, pythonVersion = "actions/setup-python@v5", `python-version: "3.x"`
	makeVenv, runPytest        = "python3 -m venv .venv", ".venv/bin/python -m pytest"

	// fallback is the family that counts only where no other tool does.
	fallback = "make"
)

var tools = []tool{
	{Name: "pnpm", family: "js", markers: []string{"pnpm-lock.yaml"}, Action: setupNode, With: nodeVersion, Image: "node:lts",
		Commands: []string{"npx --yes pnpm@10 install --frozen-lockfile", "npx --yes pnpm@10 run --if-present test"}},
	{Name: "Yarn", family: "js", markers: []string{".yarnrc.yml"}, Action: setupNode, With: nodeVersion, Image: "node:lts",
		Commands: []string{"npx --yes corepack yarn install --immutable", "npx --yes corepack yarn test"}},
	{Name: "Yarn", family: "js", markers: []string{"yarn.lock"}, Action: setupNode, With: nodeVersion, Image: "node:lts",
		Commands: []string{"yarn install --frozen-lockfile", "yarn test"}},
	{Name: "npm", family: "js", markers: []string{"package-lock.json", "npm-shrinkwrap.json"}, Action: setupNode, With: nodeVersion, Image: "node:lts",
		Commands: []string{"npm ci", "npm test --if-present"}},
	{Name: "npm", family: "js", markers: []string{"package.json"}, Action: setupNode, With: nodeVersion, Image: "node:lts",
		Commands: []string{"npm install", "npm test --if-present"}},

	{Name: "Go", family: "go", markers: []string{"go.mod"}, Action: "actions/setup-go@v5", With: "go-version: stable", Image: "golang:1",
		Commands: []string{"go test ./..."}},
	{Name: "Cargo", family: "rust", markers: []string{"Cargo.toml"}, Image: "rust:1", Commands: []string{"cargo test"}},

	{Name: "uv", family: "python", markers: []string{"uv.lock"}, Action: setupPython, With: pythonVersion, Image: "python:3",
		Commands: []string{makeVenv, ".venv/bin/pip install uv", ".venv/bin/uv run --locked --with pytest pytest"}},
	{Name: "pip", family: "python", markers: []string{"requirements.txt"}, Action: setupPython, With: pythonVersion, Image: "python:3",
		Commands: []string{makeVenv, ".venv/bin/pip install -r requirements.txt pytest", runPytest}},
	{Name: "pip", family: "python", markers: []string{"pyproject.toml", "setup.py"}, Action: setupPython, With: pythonVersion, Image: "python:3",
		Commands: []string{makeVenv, ".venv/bin/pip install -e . pytest", runPytest}},

	{Name: "Maven", family: "java", markers: []string{"pom.xml"}, Image: "maven:3", Commands: []string{"mvn --batch-mode verify"}},
	{Name: "Gradle", family: "java", markers: []string{"gradlew"}, Image: "gradle:jdk21", Commands: []string{"./gradlew --no-daemon check"}},

	{Name: "make", family: fallback, markers: makefiles, holds: `(?m)^test *:`, Image: "gcc:14", Commands: []string{"make", "make test"}},
	{Name: "make", family: fallback, markers: makefiles, holds: `(?m)^check *:`, Image: "gcc:14", Commands: []string{"make", "make check"}},
	{Name: "make", family: fallback, markers: makefiles, Image: "gcc:14", Commands: []string{"make"}},
}

// unknown stands for a build that no row describes. Its job fails until it is filled in, as it would pass with nothing recorded.
var unknown = tool{Name: "build", Image: "buildpack-deps:stable", Commands: []string{"echo 'Put the build and its tests in place of this line' && false"}}

var makefiles = []string{"GNUmakefile", "makefile", "Makefile"}

func (t tool) fits(dir string) bool {
	return slices.ContainsFunc(t.markers, func(name string) bool { return holds(filepath.Join(dir, name), t.holds) })
}

// holds reports whether a path is that of a file, and one whose text matches a pattern.
func holds(path, pattern string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	text, _ := os.ReadFile(path) // a file that cannot be read holds nothing
	return regexp.MustCompile(pattern).Match(text)
}

// A Build is a tool, and the folder in which it runs: "" for the project's top.
type Build struct {
	tool
	Folder string
}

func (b Build) String() string {
	if b.Name == unknown.Name {
		return "no build that acrec knows, so put yours in the job"
	}
	if b.Folder == "" {
		return b.Name
	}
	return b.Name + " in " + b.Folder
}

// Job names the build's CI job.
func (b Build) Job() string {
	return strings.ToLower(b.Name) + strings.TrimSuffix("-"+strings.NewReplacer("/", "--", ".", "_").Replace(b.Folder), "-")
}

// Script is the build as one line for a shell at the project's top.
func (b Build) Script() string {
	commands := strings.Join(b.Commands, " && ")
	if b.Folder == "" {
		return commands
	}
	return "cd ./" + b.Folder + " && " + commands
}

// plainFolder matches the names that mean only themselves to YAML, a shell and a CI server. It leaves out hidden folders.
var plainFolder = regexp.MustCompile(`^(\w[\w.-]*(/|$))*$`)

// buildsIn lists the builds of one folder of the project.
func buildsIn(top, folder string) (builds []Build) {
	if !plainFolder.MatchString(folder) {
		return nil
	}
	taken := map[string]bool{}
	for _, t := range tools {
		isOutranked := taken[t.family] || t.family == fallback && len(builds) > 0
		if !isOutranked && t.fits(filepath.Join(top, folder)) {
			builds, taken[t.family] = append(builds, Build{t, folder}), true
		}
	}
	return builds
}

// findBuilds looks at the project's top. Failing that, it looks in each folder
// directly beneath it, and then from the current folder upwards.
func findBuilds(top, cwd string) []Build {
	builds := buildsIn(top, "")
	if len(builds) > 0 {
		return builds
	}
	entries, _ := os.ReadDir(top) // writing there will fail too, and say why
	for _, entry := range entries {
		if entry.IsDir() {
			builds = append(builds, buildsIn(top, entry.Name())...)
		}
	}
	for folder, _ := filepath.Rel(top, cwd); len(builds) == 0 && folder != "."; folder = filepath.Dir(folder) {
		builds = buildsIn(top, folder)
	}
	if len(builds) == 0 {
		return []Build{{tool: unknown}}
	}
	return builds
}
