package scan

import (
	"path"
	"slices"
	"strings"
)

// A fetcher is a program whose operands are URLs.
type fetcher struct {
	name    string
	valued  string // the options that take a value
	output  string // the options that name the file to write
	detours string // the options whose value decides where it connects
}

var fetchers = []fetcher{
	{
		name: "curl", output: "-o --output", detours: "-x --proxy --url -K --config --resolve --connect-to --socks5",
		valued: `-A -b -c -C -d -D -e -E -F -H -K -m -o -r -T -u -U -w -x -X -y -Y -z --cacert --cert --config --connect-timeout
			--connect-to --cookie --cookie-jar --data --data-binary --data-raw --data-urlencode --dump-header --form --header --json
			--key --limit-rate --max-redirs --max-time --noproxy --output --output-dir --proto --proxy --range --referer --request
			--resolve --retry --retry-delay --retry-max-time --socks5 --unix-socket --upload-file --url --user --user-agent --write-out`,
	},
	{
		name: "wget", output: "-O --output-document", detours: "-i --input-file -e --execute",
		valued: `-a -e -i -o -O -P -t -T -U -w --body-data --directory-prefix --execute --header --input-file --method
			--output-document --password --post-data --post-file --timeout --tries --user --user-agent --wait --waitretry`,
	},
}

// networked judges a program's use of the network, and reports whether its output comes from there.
func (s *scanner) networked(c invocation) bool {
	if i := slices.IndexFunc(fetchers, func(f fetcher) bool { return f.name == c.name }); i >= 0 {
		s.fetch(fetchers[i], c)
		return true
	}
	names := operands(c.args, map[string]string{"git": "-C -c"}[c.name])
	switch first := append(names, "")[0]; {
	case among(c.name, "nc ncat netcat"):
		s.netcat(c)
	case among(c.name, "socat telnet ssh sftp ftp tftp lftp aria2c sendmail mail") && first != "",
		c.name == "openssl" && first == "s_client":
		s.sends(c.name+" opens a connection", s.inputs(c)...)
	case c.name == "gh" && first == "gist", c.name == "nmap" && first != "" && !isLoopback(names[len(names)-1]):
		s.sends(c.name+" opens a connection", s.inputs(c)...)
	case among(c.name, "http https xh") && first != "":
		if first == strings.ToUpper(first) && len(names) > 1 { // a method
			first = names[1]
		}
		if !strings.HasPrefix(first, ":") {
			s.contacts(c.name, first, s.inputs(c)...)
		}
	case among(c.name, "pip pip3 pipx npm pnpm yarn gem cargo aws gsutil gcloud rclone svn hg lynx w3m") && !slices.Contains(names, "config"):
		for _, arg := range c.args {
			if url := arg[strings.Index(strings.SplitN(arg, "://", 2)[0], "=")+1:]; isRemote(url) {
				s.contacts(c.name, url, s.inputs(c)...)
			}
		}
		return false
	case among(c.name, "psql pg_dump mysql mysqldump redis-cli"):
		if name, _ := optionValue(c.args, "-h --host"); !isBlank(name) && !path.IsAbs(name) {
			s.contacts(c.name, name, s.inputs(c)...)
		}
		return false
	case among(c.name, "dig nslookup host ping") && first != "":
		s.contacts(c.name, names[len(names)-1], c.args...)
	case among(c.name, "scp rsync"), c.name == "git" && among(first, "clone fetch pull push ls-remote"):
		for _, name := range names {
			if before, _, ok := strings.Cut(name, ":"); ok && !strings.Contains(before, "/") {
				s.contacts(c.name, name, s.inputs(c)...)
			}
		}
		return false
	default:
		return false
	}
	return true
}

func (s *scanner) fetch(f fetcher, c invocation) {
	urls := operands(c.args, f.valued)
	for i := range c.args {
		if detour, ok := optionValue(c.args[i:min(i+2, len(c.args))], f.detours); ok {
			urls = append(urls, detour)
		}
	}
	output, named := optionValue(c.args, f.output)
	for _, url := range urls {
		s.contacts(c.name, url, s.inputs(c)...)
		if !named && (c.name == "wget" || hasOption(c.args, "O", "--remote-name")) {
			s.write(path.Base(url), downloaded)
		}
	}
	if named {
		s.write(output, downloaded)
	}
}

// netcat lets only one use pass: asking whether a port on loopback is open.
func (s *scanner) netcat(c invocation) {
	if !hasOption(c.args, "z", "") || !isLoopback(append(operands(c.args, "-w"), "")[0]) {
		s.sends(c.name+" opens a connection", s.inputs(c)...)
	}
	if hasOption(c.args, "ec", "--exec --sh-exec") {
		s.report(Execution, "%s hands a program to the other end", c.name)
	}
}
