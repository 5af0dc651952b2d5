// Package runner is the witness that knows what was run, where and by whom. It
// looks these up on the host, so that no projection has to.
package runner

import (
	"cmp"
	"net/netip"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
)

// Describe fills in what a run's first event says of this machine, and of the
// environment that the command is given.
func Describe(start *event.RunStart, env []string) {
	start.Home = Real(cmp.Or(Lookup(env, "HOME"), homeOf(start.UID)))
	if home := Real(homeOf(start.UID)); home != start.Home && home != "/" {
		start.AccountHome = home
	}
	if account, err := user.LookupId(strconv.Itoa(start.UID)); err == nil {
		start.User = account.Username
	}
	start.Tmp = Real(cmp.Or(Lookup(env, "TMPDIR"), "/tmp"))
	start.Folders = folders(env)
	start.Job = JobURL(os.Getenv)
	start.Arch = runtime.GOARCH
	resolvConf := readText("/etc/resolv.conf")
	hostname, _ := os.Hostname()
	if hostname != start.Host {
		start.Nodename = hostname
	}
	start.Resolvers = resolvers(resolvConf)
	start.SearchDomains = searchDomains(resolvConf, Lookup(env, "LOCALDOMAIN"), hostname)
	start.BootID = readText("/proc/sys/kernel/random/boot_id")
	var system unix.Utsname
	if unix.Uname(&system) == nil {
		start.Kernel = unix.ByteSliceToString(system.Release[:])
	}
}

// Lookup returns the value of a variable in an environment.
func Lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Real makes a path absolute and resolves its symlinks, as far as it exists.
func Real(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Real(parent), filepath.Base(path))
	}
	return path
}

func homeOf(uid int) string {
	if u, err := user.LookupId(strconv.Itoa(uid)); err == nil && u.HomeDir != "" {
		return u.HomeDir
	}
	return "/nonexistent"
}

// folders returns the only values of the environment that a run keeps.
func folders(env []string) map[string]string {
	found := map[string]string{}
	for _, name := range pattern.FolderVariables {
		if first, _, _ := strings.Cut(Lookup(env, name), ":"); filepath.IsAbs(first) {
			found[name] = Real(first)
		}
	}
	return found
}

// JobURL returns the address of the CI job that an environment belongs to, or "".
func JobURL(getenv func(string) string) string {
	if run := getenv("GITHUB_RUN_ID"); run != "" {
		return cmp.Or(getenv("GITHUB_SERVER_URL"), "https://github.com") + "/" + getenv("GITHUB_REPOSITORY") + "/actions/runs/" + run
	}
	return cmp.Or(getenv("CI_JOB_URL"), getenv("BUILDKITE_BUILD_URL"), getenv("CIRCLE_BUILD_URL"), getenv("BUILD_URL"))
}

func resolvers(conf string) []string {
	var found []string
	for line := range strings.Lines(conf) {
		if words := strings.Fields(line); len(words) >= 2 && words[0] == "nameserver" {
			if address, err := netip.ParseAddr(words[1]); err == nil {
				found = append(found, address.WithZone("").Unmap().String())
			}
		}
	}
	if found == nil {
		return []string{"127.0.0.1", "::1"} // what resolvers then fall back on
	}
	return found
}

// searchDomains follows resolv.conf(5): LOCALDOMAIN overrides the file's last
// "search" or "domain" line, and with neither the host name's domain is used.
func searchDomains(conf, localDomain, hostname string) []string {
	_, list, _ := strings.Cut(hostname, ".")
	for line := range strings.Lines(conf) {
		if words := strings.Fields(line); len(words) >= 2 && (words[0] == "search" || words[0] == "domain") {
			list = strings.Join(words[1:], " ")
		}
	}
	var domains []string
	for domain := range strings.FieldsSeq(strings.ToLower(cmp.Or(localDomain, list))) {
		domain = strings.Trim(domain, ".")
		if domain != "" {
			domains = append(domains, domain)
		}
	}
	return domains
}

func readText(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}
