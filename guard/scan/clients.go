package scan

import (
	"path"
	"slices"
	"strings"
)

const (
	httpieOptions = "-a -A -o -p --auth --auth-type --output --print --timeout --session --max-redirects --verify --cert --pretty --style"
	recordTypes   = "A AAAA ANY CNAME IN MX NS PTR SOA SRV TXT"
)

// clientOptions lists the options that take a value, which is then no host.
var clientOptions = map[string]string{
	"ping": "-c -i -I -l -M -s -t -w -W", "dig": "-b -c -p -t", "host": "-c -t -W", "nmap": "-p -e -oA -oG -oN -oX --script --top-ports",
	"http": httpieOptions, "https": httpieOptions, "xh": httpieOptions,
	"git":   "-C -c -b -o --branch --depth --filter --origin --reference",
	"scp":   "-c -F -i -l -o -P -S",
	"rsync": "-e -f --chmod --chown --exclude --filter --groupmap --include --out-format --rsh --usermap",
}

// checkNetwork reports a program's use of the network, and returns whether its output comes from there.
func (s *scanner) checkNetwork(c invocation) (downloads bool) {
	if d, ok := downloaders[c.name]; ok {
		s.checkDownload(d, c)
		return true
	}
	s.checkRemoteArguments(c)
	names := operands(c.args, clientOptions[c.name])
	switch first := firstOf(names); {
	case among(c.name, "nc ncat netcat"):
		s.checkNetcat(c)
	case first == "":
		return false
	case among(c.name, "socat telnet ssh sftp ftp tftp lftp aria2c sendmail mail"), among(c.name+":"+first, "openssl:s_client gh:gist"),
		c.name == "nmap" && !isLoopback(names[len(names)-1]):
		s.reportNetwork(c.name+" opens a connection", s.inputs(c)...)
	case among(c.name, "http https xh"):
		if first == strings.ToUpper(first) && len(names) > 1 { // a method, as in `http POST URL`
			first = names[1]
		}
		if !strings.HasPrefix(first, ":") { // :3000 is short for localhost:3000
			s.checkConnection(c.name, first, s.inputs(c)...)
		}
	case among(c.name, "dig nslookup host ping"):
		isQualifier := func(name string) bool {
			return strings.HasPrefix(name, "+") || among(strings.ToUpper(name), recordTypes)
		}
		for _, name := range slices.DeleteFunc(names, isQualifier) {
			s.checkConnection(c.name, strings.TrimPrefix(name, "@"), c.args...)
		}
	default:
		return false
	}
	return true
}

// checkRemoteArguments is for programs that work locally too, and so are reported only where an argument names a host.
func (s *scanner) checkRemoteArguments(c invocation) {
	names := operands(c.args, clientOptions[c.name])
	switch {
	case among(c.name, "pip pip3 pipx npm pnpm yarn gem cargo aws gsutil gcloud rclone svn hg lynx w3m") && !slices.Contains(names, "config"):
		for _, arg := range c.args {
			beforeURL, _, _ := strings.Cut(arg, "://") // as in --index-url=https
			if url := arg[strings.Index(beforeURL, "=")+1:]; isRemote(url) {
				s.checkConnection(c.name, url, s.inputs(c)...)
			}
		}
	case among(c.name, "psql pg_dump mysql mysqldump redis-cli"):
		if name, _ := optionValue(c.args, "-h --host"); !isBlank(name) && !path.IsAbs(name) {
			s.checkConnection(c.name, name, s.inputs(c)...)
		}
	case among(c.name, "scp rsync"), c.name == "git" && among(firstOf(names), "clone fetch pull push ls-remote"):
		if c.name == "git" {
			names = names[:min(len(names), 2)] // what follows the repository is a folder, or a refspec such as HEAD:main
		}
		for _, name := range names {
			if before, _, ok := strings.Cut(name, ":"); ok && !strings.Contains(before, "/") {
				s.checkConnection(c.name, name, s.inputs(c)...)
			}
		}
	}
}

func (s *scanner) checkDownload(d downloader, c invocation) {
	urls := operands(c.args, d.withValue)
	for i := range c.args {
		if target, ok := optionValue(c.args[i:min(i+2, len(c.args))], d.redirects); ok {
			urls = append(urls, target)
		}
	}
	for i := range c.args {
		setting, _ := optionValue(c.args[i:min(i+2, len(c.args))], "-e --execute")
		if name, proxy, _ := strings.Cut(setting, "="); c.name == "wget" && strings.Contains(name, "proxy") && strings.Contains(proxy, ":") {
			urls = append(urls, strings.TrimSpace(proxy))
		}
	}
	output, named := optionValue(c.args, d.output)
	savesUnderURLName := c.name == "wget" || hasOption(c.args, "O", "--remote-name")
	for _, url := range urls {
		s.checkConnection(c.name, url, s.inputs(c)...)
		if savesUnderURLName && !named {
			s.write(path.Base(url), downloaded)
		}
	}
	if named {
		s.write(output, downloaded)
	}
}

// checkNetcat reports every use but `nc -z localhost PORT`, with which scripts wait for a server.
func (s *scanner) checkNetcat(c invocation) {
	if !hasOption(c.args, "z", "") || !isLoopback(firstOf(operands(c.args, "-w -i -p -q -s"))) {
		s.reportNetwork(c.name+" opens a connection", s.inputs(c)...)
	}
	if hasOption(c.args, "ec", "--exec --sh-exec") {
		s.report(Execution, "%s hands a program to the other end", c.name)
	}
}
