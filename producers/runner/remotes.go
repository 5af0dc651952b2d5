package runner

import "regexp"

// remoteHost matches a line of `git remote -v`, whose address is a URL or USER@HOST:PATH.
var remoteHost = regexp.MustCompile(`(?m)^\S+\t(?:[\w+]+://)?(?:[^@/\s]+@)?([^:/\s]+)[:/].*\(fetch\)`)

// RemoteHosts returns the hosts that a checkout fetches from.
func RemoteHosts(root string) (hosts []string) {
	for _, match := range remoteHost.FindAllStringSubmatch(git(root, "remote", "-v"), -1) {
		hosts = append(hosts, match[1])
	}
	return hosts
}
