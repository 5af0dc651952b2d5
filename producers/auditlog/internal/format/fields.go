package format

import (
	"net/netip"
	"path"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

// A part is what a field contributes to a claim.
type part uint8

const (
	partNone part = iota
	partID
	partDate
	partTime
	partActor
	partAction
	partMethod
	partRequest // a request line, as in "GET /a HTTP/1.1"
	partTarget
	partAddress   // the target of a connect; in other records it is the client's
	partAlso      // the other end of a copy or a move
	partArguments // those of a command, in a field of their own
	partOutcome
	partAllowed // true or false, for ok or denied
	partSuccess // true or false, for ok or failed
	partExit
	parts
)

// usualNames lists the names for each part, the best first, as fieldKey spells
// them. For the actor, names between two commas describe one person: "user" can
// be bob while "user_id" is 42.
var usualNames = [parts]string{
	partID:   "callid toolcallid eventid auditid requestid reqid id",
	partDate: "date day",
	partTime: "time timestamp ts datetime eventtime timeiso8601 timelocal createdat when t",
	partActor: "actor actorusername actorlogin actorname actorid actoremail, " +
		"user userusername userlogin username remoteuser userid useremail, " +
		"principal, subject sub, who, identity, email",
	partAction: "action operation op verb event eventaction eventname activity",
	partMethod: "method httpmethod requestmethod httprequestmethod reqmethod",
	partTarget: "target path file filename filepath resource object uri url requesturi urlpath httppath requestpath " +
		"requrl targetpath targetname resourcepath resourcename command cmd argv",
	partArguments: "args arguments",
	partRequest:   "request requestline",
	partAddress:   "address",
	partAlso: "from source src sourcepath srcpath oldpath oldname to destination dest dst destinationpath destpath dstpath newpath newname " +
		"targets paths files",
	partOutcome: "outcome result decision status statuscode eventoutcome httpstatus responsestatus " +
		"httpresponsestatuscode resstatuscode",
	partAllowed: "allowed granted permitted",
	partSuccess: "success ok succeeded",
	partExit:    "exit exitcode exitstatus returncode rc",
}

// fieldKey spells a field's name without regard to letter case or punctuation.
func fieldKey(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// A field is a name that a format has a use for.
type field struct {
	key string
	// part is what the name usually means, rank its place in usualNames, and family its group there.
	part         part
	rank, family int
}

// A vocabulary holds the fields by their keys.
type vocabulary map[string]field

func usualVocabulary() vocabulary {
	v := vocabulary{}
	for p, names := range usualNames {
		for family, group := range strings.Split(names, ",") {
			for key := range strings.FieldsSeq(group) {
				v[key] = field{key, part(p), len(v), family}
			}
		}
	}
	return v
}

// A fieldNode is a field at one place in a record. The tree of them remembers
// what each name means, since a log uses the same few on every line.
type fieldNode struct {
	vocabulary vocabulary
	// name is the path to here as the log spells it, and key its fieldKey, so
	// that a nested field and a dotted name are the same.
	name string
	field
	// wanted is set if the field is in the vocabulary, and leads if one within it may be.
	wanted, leads bool
	// spreads is set for a list whose elements are all read, as "a.*.b" asks.
	spreads  bool
	children map[string]*fieldNode
}

const maxRemembered = 1024

func (n *fieldNode) child(name string) *fieldNode {
	if child, ok := n.children[name]; ok {
		return child
	}
	name = strings.Clone(name)
	child := &fieldNode{vocabulary: n.vocabulary, name: strings.TrimPrefix(n.name+"."+name, ".")}
	if key := n.key + fieldKey(name); key != n.key {
		child.field, child.wanted = n.vocabulary[key]
		child.key = key
		_, child.spreads = n.vocabulary[key+eachElement]
		for known := range n.vocabulary {
			child.leads = child.leads || len(known) > len(key) && strings.HasPrefix(known, key)
		}
	}
	if n.children == nil {
		n.children = map[string]*fieldNode{}
	}
	if len(n.children) < maxRemembered {
		n.children[name] = child
	}
	return child
}

// A value is one field of one record. The zero value is a field that is absent.
type value struct {
	*fieldNode
	text string
	// list is set if the record gave a list, and text is then its command line.
	list []string
}

// A row holds the fields of one record that the format has a use for.
type row struct {
	values []value
	// has tells the parts for which there is a field with a usual name.
	has     [parts]bool
	program string
	// line is the text of a record from which no fields could be read.
	line string
	// list is a list of objects under a name that exports use for their records.
	list gjson.Result
}

func (r *row) reset(from record.Record) { *r = row{values: r.values[:0], program: from.Program} }

func (r *row) add(n *fieldNode, text string) {
	if n.wanted {
		r.addValue(value{fieldNode: n, text: strings.TrimSpace(text)})
	}
}

func (r *row) addValue(v value) { r.values, r.has[v.part] = append(r.values, v), true }

// A conflict is two fields that differ, of which either could be meant.
type conflict struct{ a, b value }

func (c *conflict) Error() string { return "the record gives " + c.a.name + " twice" }

// byKey returns the field with this key.
func (r *row) byKey(key string) (found value, err error) {
	for _, v := range r.values {
		switch {
		case v.key != key:
		case found.text == "":
			found = v
		case v.text != "" && v.text != found.text:
			return found, &conflict{found, v}
		}
	}
	return found, nil
}

// allByKey returns the fields with this key, as a list if there are several.
func (r *row) allByKey(key string) (all value) {
	for _, v := range r.values {
		if v.key == key && v.text != "" {
			all = value{v.fieldNode, v.text, append(all.list, v.text)}
		}
	}
	if len(all.list) == 1 {
		all.list = nil
	}
	return all
}

// byUsualName returns the best of the fields that usually hold a part.
func (r *row) byUsualName(p part) (best value, err error) {
	for i := range r.values {
		if r.values[i].part != p {
			continue
		}
		switch v := r.values[i]; {
		case best.text == "":
			best = v
		case v.text == "":
		case !agree(best, v):
			return best, &conflict{best, v}
		case isFuller(v, best), v.rank < best.rank && !isFuller(best, v):
			best = v
		}
	}
	return best, nil
}

// agree reports whether one may choose between two fields for a part by rank.
func agree(a, b value) bool {
	switch {
	case a.text == b.text:
		return true
	case a.key == b.key:
		return a.part == partTime || a.part == partID
	case a.part == partActor:
		return isSamePerson(a, b) || isSamePerson(b, a)
	case a.part == partAction:
		return !isOtherEffect(a.text, b.text)
	case a.part == partTarget:
		return isFuller(a, b) || isFuller(b, a) || event.RequestPath(a.text) == event.RequestPath(b.text)
	}
	return true
}

// isSamePerson reports whether a is another way to name b: an id, an address, or
// the full name beside a login. A bare email beside another name is taken for that person's.
func isSamePerson(a, b value) bool {
	isSecondary := strings.HasSuffix(a.key, "id") || strings.HasSuffix(a.key, "email") || isNumber(a.text)
	isFullName := strings.HasSuffix(a.name, ".name") && strings.HasPrefix(b.name, strings.TrimSuffix(a.name, "name"))
	if a.key == "email" {
		return true
	}
	return a.family == b.family && (isSecondary || isFullName)
}

func isNumber(text string) bool { return strings.Trim(text, "0123456789") == "" }

// isOtherEffect reports whether two words are known to do different things to a file, as read and remove do.
func isOtherEffect(a, b string) bool {
	first, _ := event.FileAction(strings.ToLower(a))
	second, _ := event.FileAction(strings.ToLower(b))
	return first != "" && second != "" && first != second
}

// isFuller reports whether a target says all that another does and more, as
// "data/a.txt" does of "a.txt", and the command "ls -l" of "ls". So does a name of a user's number.
func isFuller(a, b value) bool {
	if a.part == partActor {
		return isNumber(b.text) && !isNumber(a.text) && strings.HasSuffix(a.key, "name")
	}
	if a.part != partTarget || a.text == b.text {
		return false
	}
	isCommand := a.key == "argv" || a.key == "command" || a.key == "cmd"
	return path.Base(a.text) == b.text || isCommand && strings.HasPrefix(a.text, b.text+" ")
}

var (
	sourceLine = lazyregexp.New(`\.\w{1,5}:\d+$`)
	modulePath = lazyregexp.New(`^\w+(?:::\w+)+$`)
)

// describesLogger reports a field that logging libraries add about themselves:
// Rust's target=app::audit, or logrus' file=audit.go:42.
func describesLogger(v value) bool {
	if !strings.Contains(v.text, ":") {
		return false
	}
	if v.key == "target" {
		_, notAddress := netip.ParseAddr(v.text) // as fe80::1 is
		return notAddress != nil && modulePath().MatchString(v.text)
	}
	return v.key == "file" && sourceLine().MatchString(v.text)
}
