package format

import (
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

// An envelope is what a container runtime or a logging daemon puts around each
// line that a program prints.
type envelope struct {
	name string
	// open reports false for text that is not such an envelope.
	open func(text string) (payload, bool)
}

// A payload is what an envelope holds.
type payload struct {
	text, time, program string
	// partial means that the line goes on in the next payload of the same stream.
	partial bool
	stream  string
	fault   error
}

const noEnvelope = "none"

var envelopes = []*envelope{{"docker", openDocker}, {"cri", openCRI}, {"journald", openJournald}, {"syslog", openSyslog}}

func envelopeNames() []string {
	names := []string{noEnvelope}
	for _, e := range envelopes {
		names = append(names, e.name)
	}
	return names
}

// openDocker reads Docker's json-file driver, which splits a line every 16 KiB:
//
//	{"log":"TEXT\n","stream":"stdout","time":"2026-03-01T10:00:00Z"}
func openDocker(text string) (p payload, ok bool) {
	object, _ := record.Object(text) // what is no object has no fields
	isOnlyEnvelope := true
	object.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "log":
			p.text, ok = value.Str, value.Type == gjson.String
		case "stream":
			p.stream = value.Str
		case "time":
			p.time = value.Str
		case "attrs":
		default:
			isOnlyEnvelope = false
		}
		return isOnlyEnvelope
	})
	if line, ended := strings.CutSuffix(p.text, "\n"); ended {
		p.text = strings.TrimSuffix(line, "\r")
	} else {
		p.partial = true
	}
	return p, ok && isOnlyEnvelope && p.stream != ""
}

// openCRI reads the files under /var/log/pods. P marks a part of a line, and F its end:
//
//	2026-03-01T10:00:00.000000000Z stdout F TEXT
func openCRI(text string) (p payload, ok bool) {
	var tags string
	p.time, text, _ = strings.Cut(text, " ")
	p.stream, text, _ = strings.Cut(text, " ")
	tags, p.text, _ = strings.Cut(text, " ")
	tag, _, _ := strings.Cut(tags, ":")
	p.partial = tag == "P"
	isStream, isTag := p.stream == "stdout" || p.stream == "stderr", p.partial || tag == "F"
	return p, isStream && isTag && strings.Contains(p.time, "T")
}

// openJournald reads `journalctl -o json`.
func openJournald(text string) (p payload, ok bool) {
	object, _ := record.Object(text) // what is no object has no fields
	if p.time = object.Get("__REALTIME_TIMESTAMP").String(); p.time == "" {
		return p, false
	}
	p.program = record.First(object, "SYSLOG_IDENTIFIER", "_COMM").Str
	p.stream = object.Get("_STREAM_ID").Str + object.Get("CONTAINER_ID").Str + object.Get("PRIORITY").Str
	p.partial = object.Get("_LINE_BREAK").Str == "line-max" || object.Get("CONTAINER_PARTIAL_MESSAGE").Str == "true"
	switch message := object.Get("MESSAGE"); {
	case message.Type == gjson.String:
		p.text = message.Str
	case message.Get("0").Type == gjson.Number: // text that is not printable is a list of bytes
		var data []byte
		for _, b := range message.Array() {
			data = append(data, byte(b.Int()))
		}
		p.text = string(data)
	default:
		p.fault = errors.New("the journal entry has no MESSAGE. journalctl leaves out a long one unless it is given --all")
	}
	return p, true
}

var (
	// syslogLine matches RFC 3164, also with rsyslog's RFC 3339 times: TIME HOST PROGRAM[PID]: TEXT.
	// BusyBox puts a priority such as auth.info before the program.
	syslogLine = lazyregexp.New(`^(?:<\d+>)?([A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d(?:\.\d+)?|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:?\d\d)) ([\w.:-]+) +(?:[a-z0-7]+\.(?:debug|info|notice|warn|err|crit|alert|emerg) )?([^\s:\[="]+)(?:\[\d+\])?: ?`)
	// syslog5424 matches <PRIORITY>1 TIME HOST PROGRAM PID ID [DATA] TEXT.
	syslog5424 = lazyregexp.New(`^<\d+>1 (?:-|(\S+)) (\S+) (\S+) \S+ \S+ (?:-|((?:\[(?:[^\]\\]|\\.)*\])+)) ?\x{feff}?`)
	// syslogParameter matches one NAME="VALUE" of that DATA.
	syslogParameter = lazyregexp.New(`[^\s="]+="(?:[^"\\]|\\.)*"`)
	// syslogOwnData matches the elements of DATA that the RFC defines. They describe the sender.
	syslogOwnData = lazyregexp.New(`\[(?:timeQuality|origin|meta) (?:[^\]\\]|\\.)*\]`)
	// syslogRepeat is rsyslog's summary of equal messages.
	syslogRepeat = lazyregexp.New(`^message repeated \d+ times: \[ ?(.*)\]$`)
	// syslogRemark matches the lines that journalctl and syslogd add of their own.
	syslogRemark = lazyregexp.New(`^-- (?:Boot|Reboot|Logs begin|Journal begins|No entries).* ?--$|^[A-Z][a-z]{2} [ \d]\d [\d:]+ \S+ (?:last message repeated \d+ times|-- MARK --)$`)
	// logLevel stands where a host would in "2026-03-01T10:00:00Z INFO server: ...", which is not syslog.
	logLevel = lazyregexp.New(`^(?i:trace|debug|info|notice|warn|warning|error|fatal|audit|trc|dbg|inf|wrn|err)$`)
)

func openSyslog(text string) (p payload, ok bool) {
	header := syslogLine().FindStringSubmatch(text)
	if header == nil {
		header = syslog5424().FindStringSubmatch(text)
	}
	if header == nil || logLevel().MatchString(header[2]) {
		return p, syslogRemark().MatchString(text)
	}
	p.time, p.program, p.text = header[1], header[3], text[len(header[0]):]
	if len(header) > 4 && strings.TrimSpace(p.text) == "" { // the DATA is all that the record says
		parameters := syslogParameter().FindAllString(syslogOwnData().ReplaceAllString(header[4], ""), -1)
		p.text = strings.ReplaceAll(strings.Join(parameters, " "), `\]`, "]")
	}
	p.text = strings.TrimPrefix(p.text, "@cee:") // rsyslog's mark for JSON
	if repeat := syslogRepeat().FindStringSubmatch(p.text); repeat != nil {
		p.text = repeat[1]
	}
	return p, true
}

// usualLists are the keys under which exports and APIs usually hold their records.
var usualLists = []string{"records", "items", "events", "entries", "logs", "data", "results", "value"}

// listIn returns the records that a JSON object holds under key. With no key, the
// object must have one list of objects, under a usual name.
func listIn(r record.Record, key string) ([]record.Record, bool) {
	object, err := record.Object(r.Text)
	if err != nil {
		return nil, false
	}
	list := object.Get(key)
	if key == "" {
		list = usualList(object)
	}
	if !list.IsArray() {
		return nil, false
	}
	records := record.Elements(list.Raw, r.Offset+int64(list.Index))
	for i := range records {
		records[i].Time, records[i].Program = r.Time, r.Program
	}
	return records, true
}

func usualList(object gjson.Result) (list gjson.Result) {
	members, lists := 0, 0
	object.ForEach(func(key, value gjson.Result) bool {
		members++
		if !value.IsArray() {
			return true
		}
		if value.Get("0").IsObject() {
			lists++
		}
		for _, usual := range usualLists {
			if strings.EqualFold(key.Str, usual) && !list.Get("0").IsObject() {
				list = value
			}
		}
		return true
	})
	// An empty list must not swallow a record that merely has one, such as {"who":"bob","data":[]}.
	isWrapper := members == 1 || object.Get("apiVersion").Exists()
	if list.Get("0").IsObject() && lists == 1 {
		return list
	} else if lists == 0 && isWrapper {
		return list
	}
	return gjson.Result{}
}
