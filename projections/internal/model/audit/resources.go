package audit

import (
	"cmp"
	"net"
	"net/url"
	"path"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// A resource is a file or an address that some claim names, with all that was done to it.
type resource struct {
	name    string
	claimed []*claimedAccess
	entries []*entry
}

// A claimedAccess is one access that a claim says was made.
type claimedAccess struct {
	claim    *Claim
	resource *resource
	action   model.Action
	// optional means that the claim is true even if nothing is seen.
	optional bool
	// cached means that an earlier open bears it out.
	cached bool
	// covered counts the further entries that it has accounted for.
	covered uint8
	entry   *entry
}

// resources sorts the claims' accesses and the journal's entries by what they are about.
type resources struct {
	*Audit
	kernel *journal
	byName map[string]*resource
	// claimed is in the order of the claims, but for the requests, which come last.
	claimed []*claimedAccess
	// requests are those whose URL no mapping led to a file.
	requests []*claimedAccess
	// drafts holds, for each rename into place, the events that made the file that was renamed.
	drafts map[*entry][]uint64
	// folders holds the last making of each folder.
	folders map[string]*entry
}

// matchResources attributes files and connections, one access to one record.
func (a *Audit) matchResources(kernel *journal) {
	r := &resources{Audit: a, kernel: kernel, byName: map[string]*resource{}, drafts: map[*entry][]uint64{}, folders: map[string]*entry{}}
	for _, claim := range a.Claims {
		if claim.checkable() {
			r.addClaim(claim)
		}
	}
	r.placeRequests()
	r.addEntries()
	r.byName = nil
	for _, c := range r.claimed {
		c.resource.claimed = append(c.resource.claimed, c)
	}
	for _, c := range r.claimed {
		if c == c.resource.claimed[0] {
			r.match(c.resource)
		}
	}
	for _, c := range r.claimed {
		a.checkResource(c)
	}
}

var actions = map[string]model.Action{event.ActionRead: model.Read, event.ActionWrite: model.Write, event.ActionDelete: model.Delete}

func (r *resources) addClaim(claim *Claim) {
	action, exact := event.FileAction(claim.Action)
	isURL := strings.Contains(claim.Target, "://") && !strings.HasPrefix(claim.Target, "file://")
	switch {
	case len(claim.Files) > 0:
		for _, file := range claim.Files {
			r.add(&claimedAccess{claim: claim, action: actions[file.Action], optional: file.Optional}, cmp.Or(file.Real, r.absolute(file.Path)))
		}
	case claim.Target == "":
	case claim.Action == event.ActionConnect:
		r.add(&claimedAccess{claim: claim, action: model.Connect}, r.addressName(claim.Target))
	case action != "" && event.IsRequest(claim.Action):
		r.requests = append(r.requests, &claimedAccess{claim: claim, action: actions[action], optional: true})
	case action != "" && !isURL:
		r.add(&claimedAccess{claim: claim, action: actions[action], optional: !exact}, r.absolute(claim.Target))
	}
}

func (r *resources) add(c *claimedAccess, name string) {
	if c.resource = r.byName[name]; c.resource == nil {
		c.resource = &resource{name: name}
		r.byName[name] = c.resource
	}
	r.claimed = append(r.claimed, c)
}

// placeRequests gives each request that has no mapping the file whose path ends in
// the URL's. Of several, the shortest is the one nearest to a document root.
func (r *resources) placeRequests() {
	if len(r.requests) == 0 {
		return
	}
	type candidate struct {
		file    string
		several bool
	}
	byURL, urls := map[string]*candidate{}, make([]*candidate, len(r.requests))
	for i, c := range r.requests {
		name := event.RequestPath(c.claim.Target)
		if strings.HasSuffix(name, "/") {
			name += "index.html"
		}
		name = path.Clean("/" + name)
		byURL[name] = cmp.Or(byURL[name], new(candidate))
		urls[i] = byURL[name]
	}
	for _, file := range r.kernel.names {
		for i := range len(file) {
			if file[i] != '/' || byURL[file[i:]] == nil {
				continue
			}
			best := byURL[file[i:]]
			best.several = best.file != ""
			if best.file == "" || cmp.Or(len(file)-len(best.file), strings.Compare(file, best.file)) < 0 {
				best.file = file
			}
		}
	}
	for i, c := range r.requests {
		if urls[i].file != "" {
			r.add(c, urls[i].file)
		}
		if urls[i].several {
			c.claim.Ambiguous = "several files end in this path; map its prefix to a folder"
		}
	}
}

// addEntries gives each resource its entries, and follows the drafts and folders that go with them.
func (r *resources) addEntries() {
	byID := make([]*resource, len(r.kernel.names))
	for id, name := range r.kernel.names {
		byID[id] = r.byName[name]
	}
	drafts := map[string][]uint64{}
	for e := range r.kernel.entries {
		if e.action == model.Connect {
			for _, name := range addressNames(r.kernel.addresses[e.path]) {
				r.byName[name].add(e)
			}
			continue
		}
		byID[e.path].add(e)
		byID[e.given].add(e)
		if e.succeeded() && e.action != model.Read {
			r.followChange(e, drafts)
		}
	}
}

func (res *resource) add(e *entry) {
	if res == nil {
		return
	}
	if n := len(res.entries); n == 0 || res.entries[n-1] != e { // it may go by two of its names
		res.entries = append(res.entries, e)
	}
}

// followChange lets the claim to have written a file account for its draft too:
// programs write a temporary file, and rename that into place.
func (r *resources) followChange(e *entry, drafts map[string][]uint64) {
	switch name, from := r.kernel.names[e.path], r.kernel.otherEnds[e]; {
	case e.how == model.MadeFolder:
		r.folders[name] = e
	case e.how == model.MovedTo && drafts[from] != nil:
		r.drafts[e] = drafts[from]
		delete(drafts, from)
	case from != "":
	case e.how == model.Created, drafts[name] != nil:
		drafts[name] = append(drafts[name], e.seq)
	}
}

// addressPrefix keeps an address from having the name of a file.
const addressPrefix = "\x00"

// addressNames lists the ways in which a log may name the other end of a connection.
func addressNames(to *event.Net) []string {
	names := []string{addressPrefix + to.Address}
	host, port, err := net.SplitHostPort(to.Address)
	if err != nil || host == "unix" {
		return names
	}
	hosts := append([]string{host}, to.Names...)
	if ip := net.ParseIP(host); ip != nil && ip.IsLoopback() {
		hosts = append(hosts, "localhost")
	}
	for _, host := range hosts {
		host = strings.ToLower(host)
		names = append(names, addressPrefix+host, addressPrefix+net.JoinHostPort(host, port))
	}
	return names
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "ws": "80", "wss": "443"}

// Address reads a claim's target as HOST or HOST:PORT, which it may give as a URL.
func Address(target string) string {
	u, err := url.Parse(target)
	if err != nil || u.Host == "" {
		return target
	}
	if port := cmp.Or(u.Port(), defaultPorts[u.Scheme]); port != "" {
		return net.JoinHostPort(u.Hostname(), port)
	}
	return u.Hostname()
}

// addressName also reads the path of a socket.
func (a *Audit) addressName(target string) string {
	socket, isSocket := strings.CutPrefix(target, "unix:")
	switch {
	case isSocket && strings.HasPrefix(socket, "@"):
		return addressPrefix + target
	case isSocket, strings.HasPrefix(target, "/"):
		return addressPrefix + "unix:" + a.absolute(socket)
	default:
		return addressPrefix + strings.ToLower(Address(target))
	}
}
