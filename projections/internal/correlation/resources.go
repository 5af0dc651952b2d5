package correlation

import (
	"cmp"
	"net"
	"net/url"
	"path"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// A want is one file or address that a claim names.
type want struct {
	claim *Claim
	// action is read, write, delete or connect.
	action string
	// name is the resource's key in the table of lanes.
	name string
	// optional means that the claim is true even if nothing is seen.
	optional bool

	deed   *deed
	cached bool
	// covered counts the further deeds that it has accounted for.
	covered int
}

// A deed is one call on a resource that some claim names.
type deed struct {
	seq     uint64
	time    event.Time
	pid     int32
	process *process
	// action is empty for a change of metadata, which only goes with another deed.
	action  string
	outcome event.Outcome
	errno   event.Errno
	// truncates marks a write that may only be the second half of an open.
	truncates bool
	// readHalf marks the reading in an open for both reading and writing. It bears
	// out a logged read, but the open is accounted for only once its writing is.
	readHalf bool
	// folder marks an open of a folder, which yields no file's content.
	folder bool
	// other is the path that a claim to this deed leaves unaccounted for: the other
	// end of a rename or a link, or the file of a readHalf.
	other string
	// drafts holds the events that made the file that was renamed to this one.
	drafts []uint64
	claim  *Claim
}

// resources collects the deeds.
type resources struct {
	// lanes has an entry for each resource that is named.
	lanes map[string]*[]*deed
	// leaves holds the last names of the URL paths that no mapping led to a file.
	leaves  map[string]bool
	renamed map[string]bool
	drafts  map[string][]uint64
	// folders holds the last making of each folder.
	folders map[string]*deed
	wants   []*want
	urls    []*want
}

func newResources(c *Correlation, renamed map[string]bool) resources {
	r := resources{
		lanes: map[string]*[]*deed{}, leaves: map[string]bool{}, renamed: renamed,
		drafts: map[string][]uint64{}, folders: map[string]*deed{},
	}
	for _, claim := range c.Claims {
		r.addWants(c, claim)
	}
	return r
}

func (r *resources) addWants(c *Correlation, claim *Claim) {
	action, exact := event.FileAction(claim.Action)
	switch {
	case len(claim.Files) > 0:
		for _, file := range claim.Files {
			r.addWant(&want{claim: claim, action: file.Action, name: cmp.Or(file.Real, c.absolute(file.Path)), optional: file.Optional})
		}
	case claim.Target == "":
	case claim.Action == event.ActionConnect:
		r.addWant(&want{claim: claim, action: claim.Action, name: c.addressKey(claim.Target)})
	case action != "" && event.IsRequest(claim.Action):
		name := event.RequestPath(claim.Target)
		if strings.HasSuffix(name, "/") {
			name += "index.html"
		}
		name = path.Clean("/" + name)
		r.urls, r.leaves[path.Base(name)] = append(r.urls, &want{claim: claim, action: action, name: name, optional: true}), true
	case action != "" && (!strings.Contains(claim.Target, "://") || strings.HasPrefix(claim.Target, "file://")):
		r.addWant(&want{claim: claim, action: action, name: c.absolute(claim.Target), optional: !exact})
	}
}

func (r *resources) addWant(w *want) {
	r.wants = append(r.wants, w)
	if r.lanes[w.name] == nil {
		r.lanes[w.name] = new([]*deed)
	}
}

// add puts a deed in the lane of each of its names that has one.
func (r *resources) add(d deed, names ...string) {
	var kept *deed
	for _, name := range names {
		lane := r.lanes[name]
		if lane == nil && len(r.leaves) > 0 && name != "" && r.leaves[path.Base(name)] {
			lane = new([]*deed)
			r.lanes[strings.Clone(name)] = lane
		}
		if lane == nil {
			continue
		}
		if kept == nil {
			kept = new(d)
			kept.other = strings.Clone(d.other)
		}
		if n := len(*lane); n == 0 || (*lane)[n-1] != kept {
			*lane = append(*lane, kept)
		}
	}
}

func (r *resources) access(e *event.Event, p *process) {
	d := deed{seq: e.Seq, time: e.Time, pid: e.PID, process: p, outcome: e.Outcome, errno: e.Errno, folder: e.Flags&event.Folder != 0}
	switch e.Op {
	case event.OpOpen, event.OpCreate:
		if d.action = event.ActionWrite; e.Op == event.OpOpen && e.Access&event.Write == 0 {
			d.action = event.ActionRead
		}
		if e.Op == event.OpOpen && e.Access == 0 {
			return
		}
	case event.OpRename, event.OpLink:
		r.move(e, d)
		return
	case event.OpUnlink, event.OpRmdir:
		d.action = event.ActionDelete
	case event.OpMkdir:
		if d.action = event.ActionWrite; e.Outcome == event.OK {
			r.folders[strings.Clone(e.Path)] = new(d)
		}
	case event.OpSymlink, event.OpTruncate:
		d.action, d.truncates = event.ActionWrite, e.Op == event.OpTruncate
	}
	if e.Outcome == event.OK && r.renamed[e.Path] && (e.Op == event.OpCreate || r.drafts[e.Path] != nil && d.action != event.ActionRead) {
		r.drafts[strings.Clone(e.Path)] = append(r.drafts[e.Path], e.Seq)
	}
	r.add(d, e.Path, e.Given)
	if opens(e) && d.action == event.ActionWrite && e.Access&event.Read != 0 {
		d.action, d.readHalf, d.other = event.ActionRead, true, e.Path
		r.add(d, e.Path, e.Given)
	}
}

func opens(e *event.Event) bool { return e.Op == event.OpOpen || e.Op == event.OpCreate }

// move treats a rename as the deletion of one file and the writing of another.
func (r *resources) move(e *event.Event, d deed) {
	from, to := d, d
	from.action, from.other = event.ActionDelete, e.To
	to.action, to.other = event.ActionWrite, e.Path
	if drafts := r.drafts[e.Path]; e.Op == event.OpRename && e.Outcome == event.OK && drafts != nil {
		to.drafts, to.other = drafts, ""
		delete(r.drafts, e.Path)
	}
	if e.Op == event.OpRename {
		r.add(from, e.Path, e.Given)
	}
	r.add(to, e.To, e.ToGiven)
}

const addressKey = "\x00"

func (r *resources) connect(e *event.Event, p *process) {
	if e.Net == nil || e.Op != event.OpConnect && e.Op != event.OpSend {
		return
	}
	d := deed{seq: e.Seq, time: e.Time, pid: e.PID, process: p, action: event.ActionConnect, outcome: e.Outcome, errno: e.Errno}
	keys := []string{addressKey + e.Net.Address}
	if host, port, err := net.SplitHostPort(e.Net.Address); err == nil && host != "unix" {
		hosts := append([]string{host}, e.Net.Names...)
		if ip := net.ParseIP(host); ip != nil && ip.IsLoopback() {
			hosts = append(hosts, "localhost")
		}
		for _, host := range hosts {
			host = strings.ToLower(host)
			keys = append(keys, addressKey+host, addressKey+net.JoinHostPort(host, port))
		}
	}
	r.add(d, keys...)
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "ws": "80", "wss": "443"}

// addressKey reads HOST, HOST:PORT, a URL, or the path of a socket.
func (c *Correlation) addressKey(target string) string {
	if socket, ok := strings.CutPrefix(target, "unix:"); ok || strings.HasPrefix(target, "/") {
		if strings.HasPrefix(socket, "@") {
			return addressKey + target
		}
		return addressKey + "unix:" + c.absolute(socket)
	}
	if u, err := url.Parse(target); err == nil && u.Host != "" {
		if target = u.Hostname(); cmp.Or(u.Port(), defaultPorts[u.Scheme]) != "" {
			target = net.JoinHostPort(target, cmp.Or(u.Port(), defaultPorts[u.Scheme]))
		}
	}
	return addressKey + strings.ToLower(target)
}

// placeURLs gives each request that has no mapping the file whose path ends in
// the URL's. Of several, the shortest is the one nearest to a document root.
func (r *resources) placeURLs() {
	files := map[string][]string{}
	for _, w := range r.urls {
		files[w.name] = nil
	}
	for name, lane := range r.lanes {
		for i := 0; i < len(name) && len(*lane) > 0; i++ {
			if list, ok := files[name[i:]]; name[i] == '/' && ok {
				files[name[i:]] = append(list, name)
			}
		}
	}
	for url, names := range files {
		for i, name := range names {
			if cmp.Or(len(name)-len(names[0]), strings.Compare(name, names[0])) < 0 {
				files[url][0], files[url][i] = name, names[0]
			}
		}
	}
	for _, w := range r.urls {
		if names := files[w.name]; len(names) > 0 {
			if w.name = names[0]; len(names) > 1 {
				w.claim.Ambiguous = "several files end in this path; map its prefix to a folder"
			}
			r.wants = append(r.wants, w)
		}
	}
}
