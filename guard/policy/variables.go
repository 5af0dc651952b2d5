package policy

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/acrec/acrec/bus/event"
)

var variables struct {
	once  sync.Once
	names []string
}

// variableNames lists the environment variables that a pattern may start with: those
// that the shipped sets use. A run keeps their values in its Folders.
func variableNames() []string {
	variables.once.Do(func() {
		for _, set := range SetNames() {
			data, _ := setFiles.ReadFile("sets/" + set[1:] + ".yaml") // it was just listed
			for _, after := range strings.Split(string(data), "${")[1:] {
				if name := after[:max(strings.IndexAny(after, ":}"), 0)]; !isOwn(name) {
					variables.names = append(variables.names, name)
				}
			}
		}
		slices.Sort(variables.names)
		variables.names = slices.Compact(variables.names)
	})
	return variables.names
}

// isOwn reports whether a variable is one that every run has.
func isOwn(name string) bool {
	return slices.Contains([]string{varWorkspace, varProject, varTmp, varHome, "uid"}, name)
}

// folder returns the value of a variable in a run, or "".
func folder(run *event.RunStart, variable string) string {
	var value string
	switch variable {
	case "":
		value = "/"
	case varWorkspace:
		value = run.Workspace
	case varProject:
		value = run.Project
	case varTmp:
		value = run.Tmp
	case varHome:
		value = run.Home
	default:
		value = run.Folders[variable]
	}
	if !path.IsAbs(value) {
		return ""
	}
	return path.Clean(value)
}

// bind fills in a run's folder. It becomes part of the glob's literal prefix, so
// its name is never read as a pattern.
func (t template) bind(run *event.RunStart) (glob, bool) {
	prefix, segments := folder(run, t.variable), t.segments
	if prefix == "" && t.fallback != nil {
		return template{variable: t.fallback.variable, segments: slices.Concat(t.fallback.segments, segments)}.bind(run)
	}
	if prefix == "" {
		return glob{}, false
	}
	var g glob
	for _, text := range segments {
		s := newSegment(strings.ReplaceAll(text, uidVariable, strconv.Itoa(run.UID)))
		if s.kind == exact && len(g.rest) == 0 {
			prefix = path.Join(prefix, s.text)
		} else {
			g.rest = append(g.rest, s)
		}
	}
	g.prefix = strings.TrimSuffix(prefix, "/")
	return g, true
}

// realPrefix follows the links that most Linux systems have at their root. Events
// hold real paths, so "/bin/nc" alone would match nothing there.
func realPrefix(prefix string) (string, bool) {
	if Within(prefix, "/var/run") {
		return strings.TrimPrefix(prefix, "/var"), true
	}
	linked := slices.ContainsFunc([]string{"/bin", "/sbin", "/lib", "/lib64"}, func(dir string) bool { return Within(prefix, dir) })
	return "/usr" + prefix, linked
}

// Within reports whether a clean path is a folder or lies beneath it.
func Within(path, folder string) bool {
	folder = strings.TrimSuffix(folder, "/")
	return strings.HasPrefix(path, folder) && (len(path) == len(folder) || path[len(folder)] == '/')
}
