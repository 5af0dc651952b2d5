package flows

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/typeset"
	"github.com/acrec/acrec/projections/render"
)

// tableEffects is how many ordinary effects of a flow the table shows.
const tableEffects = 12

var explanations = map[Reason]string{
	NoPeer:    "not recorded, or behind NAT or a proxy",
	NoAddress: "the monitor did not learn its address",
	Ambiguous: "more than one recorded end fits",
}

// WriteTable writes the result for a terminal.
func (r Result) WriteTable(w io.Writer) error {
	var b strings.Builder
	matched := 0
	for _, f := range r.Flows {
		if f.Unmatched == "" {
			matched++
		}
		if f.Server != nil {
			f.write(&b)
		}
	}
	if err := r.writeOutgoing(&b); err != nil {
		return err
	}
	for _, s := range r.Skews {
		line(&b, "", "Clock: %s", s.sentence())
	}
	for _, g := range r.Gaps {
		line(&b, "", "Gap (%s) in run %s on %s: %s", g.Kind, g.Run, g.Host, g.Reason)
	}
	line(&b, "", "%s: %s, %d matched, %d unmatched", strings.ToUpper(string(r.Status)),
		render.Count(len(r.Flows), "connection"), matched, len(r.Flows)-matched)
	_, err := io.WriteString(w, b.String())
	return err
}

func line(b *strings.Builder, indent, format string, args ...any) {
	const hang = "    "
	for i, part := range typeset.Fold(render.Text(fmt.Sprintf(format, args...)), typeset.Width-len(indent)-len(hang)) {
		if i > 0 {
			b.WriteString(hang)
		}
		b.WriteString(indent + part + "\n")
	}
}

func (f Flow) write(b *strings.Builder) {
	line(b, "", "%s -> %s", f.Server.Peer, f.Address)
	if f.Client != nil {
		line(b, "  ", "client  %s", f.Client)
	} else {
		line(b, "  ", "client  unmatched: %s", explanations[f.Unmatched])
	}
	line(b, "  ", "server  %s", f.Server)
	shown, hidden := 0, f.Omitted
	for _, e := range f.Effects {
		if e.Rule == "" {
			if shown++; shown > tableEffects {
				hidden += e.Count
				continue
			}
		}
		line(b, "    ", "%s", e.sentence())
	}
	if hidden > 0 {
		line(b, "    ", "and %s (see --format json)", render.Count(hidden, "more event"))
	}
	if len(f.Effects) > 0 {
		for _, c := range f.Concurrent {
			line(b, "  ", "or for  %s, which may still have been connected", c)
		}
	}
	b.WriteString("\n")
}

// String names the process, its host and its run.
func (e *End) String() string {
	return fmt.Sprintf("%s on %s, run %s", e.who(), e.Host, e.Run)
}

func (e *End) who() string {
	if e.Program == "" {
		return fmt.Sprintf("pid %d", e.PID)
	}
	return fmt.Sprintf("%s (pid %d)", path.Base(e.Program), e.PID)
}

func (e Effect) sentence() string {
	s := e.Action + " " + e.Target
	if e.To != "" {
		s += " -> " + e.To
	}
	if e.Outcome != event.OK {
		s += " (" + e.Outcome.String() + ")"
	}
	if e.Count > 1 {
		s += fmt.Sprintf(", %d times", e.Count)
	}
	if e.Rule != "" {
		s = "FORBIDDEN (" + e.Rule + "): " + s
	}
	return s
}

// writeOutgoing lists the connects that met no accept, those that are alike on one row.
func (r Result) writeOutgoing(b *strings.Builder) error {
	var order [][4]string
	counts := map[[4]string]int{}
	for _, f := range r.Flows {
		if f.Server != nil {
			continue
		}
		key := [4]string{f.Address, f.Client.Host + ", run " + f.Client.Run, f.Client.who(), explanations[f.Unmatched]}
		if counts[key]++; counts[key] == 1 {
			order = append(order, key)
		}
	}
	if len(order) == 0 {
		return nil
	}
	var rows [][]string
	for _, key := range order {
		rows = append(rows, slices.Insert(key[:], 1, strconv.Itoa(counts[key])))
	}
	err := render.Table(b, []string{"UNMATCHED, TO", "TIMES", "FROM", "PROCESS", "SERVER"}, rows)
	b.WriteString("\n")
	return err
}

func (s Skew) sentence() string {
	amount, direction := s.Ahead.Abs().Round(time.Microsecond), "ahead of"
	if s.Ahead < 0 {
		direction = "behind"
	}
	basis := "connections went one way only, so this includes their delay"
	if s.AtLeast != nil && s.AtMost != nil {
		basis = "within " + ((*s.AtMost - *s.AtLeast).Abs() / 2).Round(time.Microsecond).String()
	}
	return fmt.Sprintf("%s is about %s %s %s, by %s (%s)", s.Host, amount, direction, s.Reference,
		render.Count(s.Connections, "connection"), basis)
}
