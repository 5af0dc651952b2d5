package timeline

import (
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/render"
)

// WriteJSON writes one Record a line.
func WriteJSON(w io.Writer, steps Steps) error {
	var line jsonLine
	for run, s := range steps {
		var err error
		if line.set(run, s) {
			_, err = w.Write(line.text)
		} else {
			err = render.JSONLine(w, NewRecord(run, s))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A jsonLine writes what render.JSONLine would for the events that come by the
// million: those on files whose paths need no escaping. It is several times faster.
type jsonLine struct {
	text []byte
	// plain means that no text so far needed escaping.
	plain bool
	// second is the time of the last event, in whole seconds, and clock is its text.
	second int64
	clock  string
	// program and role are those of the last event. actorText is their fields, and actorPlain says that they need no escaping.
	program    *model.Program
	role       model.Role
	actorText  []byte
	actorPlain bool
}

// set reports whether it could write the event.
func (l *jsonLine) set(run *event.Run, s *model.Step) bool {
	e := s.Event
	isSimple := e.Kind == event.KindFile && e.Detail == event.Detail{} && e.Time > 0
	hasRareFields := e.Flags&^(event.Folder|event.Truncating) != 0 || e.Parent != 0 || e.Path == ""
	if !isSimple || hasRareFields {
		return false
	}
	l.text, l.plain = append(l.text[:0], '{'), true
	l.string("run", run.SegmentOf(e.Seq))
	l.string("host", run.Start.Host)
	l.string("user", run.User())
	l.number("seq", int64(e.Seq))
	l.time(e.Time)
	l.string("source", e.Source.String())
	l.raw("kind", `"file"`)
	l.number("pid", int64(e.PID))
	l.actor(s)
	l.string("op", e.Op.String())
	l.raw("access", accessLists[e.Access&(event.Read|event.Write)])
	l.string("path", e.Path)
	l.string("given", e.Spelled())
	for _, field := range [...][2]string{{"to", e.To}, {"to_given", e.ToGiven}} {
		if field[1] != "" {
			l.string(field[0], field[1])
		}
	}
	l.raw("private", "false")
	if e.Flags != 0 {
		l.raw("flags", `["`+strings.Join(flagsOf(e), `","`)+`"]`)
	}
	l.string("outcome", e.Outcome.String())
	if e.Errno != 0 {
		l.string("errno", e.Errno.String())
	}
	l.text = append(l.text[:len(l.text)-1], '}', '\n')
	return l.plain
}

var accessLists = [...]string{`[]`, `["read"]`, `["write"]`, `["read","write"]`}

func (l *jsonLine) key(name string) { l.text = append(append(append(l.text, '"'), name...), '"', ':') }

func (l *jsonLine) raw(name, value string) {
	l.key(name)
	l.text = append(append(l.text, value...), ',')
}

// string and number give up on an empty value, which a Record may leave out.
func (l *jsonLine) string(name, value string) {
	l.plain = l.plain && value != "" && !needsEscaping(value)
	l.key(name)
	l.text = append(append(append(l.text, '"'), value...), '"', ',')
}

func (l *jsonLine) number(name string, value int64) {
	l.plain = l.plain && value > 0
	l.key(name)
	l.text = append(strconv.AppendInt(l.text, value, 10), ',')
}

func (l *jsonLine) actor(s *model.Step) {
	if s.Process == nil {
		return
	}
	if role := s.Role(); s.Program != l.program || role != l.role {
		fields := jsonLine{text: l.actorText[:0], plain: true}
		for _, field := range [...][2]string{{"program", s.Program.Name()}, {"role", string(role.Kind)}, {"role_name", role.Name}} {
			if field[1] != "" {
				fields.string(field[0], field[1])
			}
		}
		l.program, l.role, l.actorText, l.actorPlain = s.Program, role, fields.text, fields.plain
	}
	l.text, l.plain = append(l.text, l.actorText...), l.plain && l.actorPlain
}

func (l *jsonLine) time(t event.Time) {
	const nanoseconds = int64(time.Second)
	if second := int64(t) / nanoseconds; second != l.second || l.clock == "" {
		l.second = second
		l.clock, _, _ = strings.Cut(t.String(), ".")
	}
	l.key("time")
	l.text = append(append(l.text, '"'), l.clock...)
	// Adding a second pads the fraction with zeros, behind a 1 that becomes the point.
	point := len(l.text)
	l.text = append(strconv.AppendInt(l.text, nanoseconds+int64(t)%nanoseconds, 10), 'Z', '"', ',')
	l.text[point] = '.'
}

// plainBytes marks the bytes that stand for themselves in JSON and in a CI log.
var plainBytes = func() (plain [256]bool) {
	for c := ' '; c <= '~'; c++ {
		plain[c] = !strings.ContainsRune(`"\#`, c)
	}
	return plain
}()

func needsEscaping(text string) bool {
	for i := range len(text) {
		if !plainBytes[text[i]] {
			return true
		}
	}
	return false
}
