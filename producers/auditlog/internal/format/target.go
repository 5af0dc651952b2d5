package format

import (
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

func (m *mapper) target(action string) value {
	target := m.get(partTarget)
	if action == event.ActionExec {
		return withArguments(target, m.get(partArguments))
	}
	if action != event.ActionConnect {
		return target
	}
	address := m.get(partAddress)
	if target.text == "" {
		return address
	}
	if address.text != "" && address.text != target.text && m.fault == nil {
		m.fault = &conflict{target, address}
	}
	return target
}

// withArguments joins a program and the arguments that stand beside it. Some logs repeat the program as the first.
func withArguments(command, arguments value) value {
	if isProgram := command.text != "" && !strings.Contains(command.text, " "); !isProgram || arguments.text == "" {
		return command
	}
	first, rest, _ := strings.Cut(arguments.text, " ")
	if path.Base(first) == path.Base(command.text) {
		arguments.text = rest
	}
	command.text = strings.TrimSpace(command.text + " " + arguments.text)
	return command
}

// twoEnded matches the actions that have a source and a destination. In other
// records, a field such as "source" is more often a client's address.
var twoEnded = lazyregexp.New(`(?:^|[ ._:-])(?:copy|copied|cp|move|moved|mv|rename|renamed|link|symlink)(?:$|[ ._:-]|file|object)`)

// furtherTargets returns what a record acts on besides its target.
func (m *mapper) furtherTargets(c event.Claim) (targets []string) {
	if c.Action == event.ActionExec {
		return nil
	}
	for _, t := range m.templates[partAlso] {
		v, _ := m.row.fill(t) // of a field that is given twice, the first is used
		if v.list != nil {
			targets = append(targets, v.list...)
		} else if m.IsRemote() && !strings.HasPrefix(c.Target, "/") {
			// S3 takes "/bucket/key" and "bucket/key" for the same source.
			targets = append(targets, strings.TrimPrefix(v.text, "/"))
		} else {
			targets = append(targets, v.text)
		}
	}
	if m.row.has[partAlso] && len(m.Fields.Also) == 0 {
		hasTwoEnds := twoEnded().MatchString(c.Action)
		// Beside the folder of a listing or a search, "files" is the result.
		effect, _ := event.FileAction(c.Action)
		actsOnAll := m.templates[partTarget] == nil && (c.Target == "" || effect != "")
		for _, v := range m.row.values {
			isPlural := v.key == "targets" || v.key == "paths" || v.key == "files"
			_, notAddress := netip.ParseAddr(v.text)
			switch {
			case v.part != partAlso:
			case isPlural && actsOnAll, hasTwoEnds && v.list != nil:
				targets = append(targets, v.list...)
			case !isPlural && hasTwoEnds && notAddress != nil:
				targets = append(targets, v.text)
			}
		}
	}
	return slices.DeleteFunc(targets, func(target string) bool { return target == "" })
}

// withFurther lists a record's targets, each once.
func withFurther(target string, list, further []string) []string {
	if len(list) == 0 && target != "" {
		list = []string{target}
	}
	own := len(list)
	for _, other := range further {
		if !slices.Contains(list[:own], other) {
			list = append(list, other)
		}
	}
	return list
}

// requestLine reads an action that is a whole request, as in "GET /a". A record with no action may have one under request.
func (m *mapper) requestLine() (method string, url value, ok bool) {
	line := m.get(partAction)
	if line.text == "" && m.get(partMethod).text == "" {
		line = m.get(partRequest)
	}
	if !strings.Contains(line.text, " /") {
		return "", value{}, false
	}
	word, _, _ := strings.Cut(line.text, " ")
	method, line.text, _ = methodAndTarget(line.text)
	return method, line, event.IsRequest(word) && strings.HasPrefix(line.text, "/")
}

// withURL takes a request line's URL for the target, unless another field gives one.
func (m *mapper) withURL(target, url value) value {
	if target.text == "" {
		return url
	}
	if event.RequestPath(target.text) != event.RequestPath(url.text) && m.fault == nil {
		m.fault = &conflict{target, url}
	}
	return target
}

func needsTarget(action string) bool {
	_, isFileAction := event.FileAction(action)
	isChecked := isFileAction || action == event.ActionExec || action == event.ActionConnect
	return isChecked || event.IsRequest(action)
}

// addEach adds a claim for each of a list of targets, as one of them must not
// answer for the rest. The list of an exec is one command.
func addEach(e *record.Entry, c event.Claim, targets []string) {
	if len(targets) > 0 && c.Action != event.ActionExec {
		for _, c.Target = range targets {
			e.Add(c)
		}
	} else if c.Action != "" || c.Target != "" {
		e.Add(c)
	}
}
