package starter

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/acrec/acrec/producers/runner"
)

// A Server is a CI server. Its job's template bears its name, which is also looked for in the hosts of the project's remotes.
type Server struct {
	Name string
	// marker shows that the project uses the server already.
	marker string
	// job is the file to write. If that is the marker, and taken, the job goes in spare, with this advice.
	job, spare, advice string
}

var servers = []Server{
	{Name: "github", marker: ".github/workflows", job: ".github/workflows/acrec.yml"},
	{Name: "gitlab", marker: ".gitlab-ci.yml", job: ".gitlab-ci.yml", spare: ".gitlab/acrec.yml",
		advice: "; list it under `include:` in .gitlab-ci.yml"},
}

// ServerNames lists what Find takes for a server.
func ServerNames() (names []string) {
	for _, s := range servers {
		names = append(names, s.Name)
	}
	return append(names, "none")
}

// chooseServers goes by the name, or else by the project's files, or else by its remotes. The first server is the default.
func chooseServers(top, name string) []Server {
	if name != "" {
		return serversWhere(func(s Server) bool { return s.Name == name })
	}
	if used := serversWhere(func(s Server) bool { return exists(filepath.Join(top, s.marker)) }); len(used) > 0 {
		return used
	}
	hosts := strings.ToLower(strings.Join(runner.RemoteHosts(top), " "))
	if hosting := serversWhere(func(s Server) bool { return strings.Contains(hosts, s.Name) }); len(hosting) > 0 {
		return hosting
	}
	return servers[:1]
}

func serversWhere(fits func(Server) bool) []Server {
	return slices.DeleteFunc(slices.Clone(servers), func(s Server) bool { return !fits(s) })
}

// place says where the job goes, and what the user must then do.
func (s Server) place(top string) (file, advice string) {
	job := filepath.Join(top, s.job)
	if s.spare != "" && exists(job) && !holds(job, "^# Made by `acrec init`") {
		return s.spare, s.advice
	}
	return s.job, ""
}
