package alert

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/render"
)

const (
	// At most maxLines notices are printed in one linePeriod, or held for a busy terminal. The rest are counted.
	maxLines   = 20
	linePeriod = time.Minute
	// maxLine is in characters.
	maxLine = 1000
	// lookEvery is how often the terminal is looked at while something waits to be printed.
	lookEvery = 100 * time.Millisecond
)

// A Printer tells the user of notices, on a file that the recorded program may be using
// too. While that is a terminal in raw mode, as under an editor or an agent, it holds
// its lines back and only draws attention. Only Flush and Close wait for the file.
type Printer struct {
	wake    chan struct{}
	closing chan struct{}

	// writing guards terminal, and keeps lines in order.
	writing  sync.Mutex
	terminal terminal

	mu      sync.Mutex
	waiting []string
	// printed counts the notices that were let through since periodStart, and leftOut those that were not.
	periodStart      time.Time
	printed, leftOut int
	// findings counts those that the user has not seen, and latest is the last of them.
	findings int
	latest   *compliance.Finding
}

// NewPrinter notes the state of the terminal, so call it before the command starts.
func NewPrinter(to *os.File) *Printer {
	p := &Printer{terminal: newTerminal(to), wake: make(chan struct{}, 1), closing: make(chan struct{})}
	go p.run()
	return p
}

// Notice prints a notice, unless there have been too many.
func (p *Printer) Notice(n compliance.Notice) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n.Type == compliance.NoticeFinding {
		p.findings, p.latest = p.findings+1, n.Finding
	}
	if p.periodIsOver() && p.leftOut == 0 {
		p.periodStart, p.printed = time.Now(), 0
	}
	if p.printed < maxLines && len(p.waiting) < maxLines {
		p.printed++
		p.waiting = append(p.waiting, n.String())
	} else {
		p.leftOut++
	}
	nudge(p.wake)
}

// Say prints one of acrec's own messages, which may hold recorded text.
func (p *Printer) Say(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waiting) < 2*maxLines {
		p.waiting = append(p.waiting, fmt.Sprintf(format, args...))
	}
	nudge(p.wake)
}

func (p *Printer) periodIsOver() bool { return time.Since(p.periodStart) >= linePeriod }

func (p *Printer) run() {
	var again <-chan time.Time
	for {
		select {
		case <-p.closing:
			return
		case <-p.wake:
		case <-again:
		}
		if again = nil; !p.try() {
			again = time.After(lookEvery)
		}
	}
}

// try prints what it can, and reports whether that was all.
func (p *Printer) try() (done bool) {
	p.writing.Lock()
	defer p.writing.Unlock()
	if !p.terminal.busy() {
		return p.print(false)
	}
	p.mu.Lock()
	findings, latest, isEmpty := p.findings, p.latest, len(p.waiting)+p.leftOut == 0
	p.mu.Unlock()
	p.terminal.drawAttention(findings, latest)
	return isEmpty
}

// print says how many notices were left out once their period is over, or if all is set.
func (p *Printer) print(all bool) (done bool) {
	p.mu.Lock()
	lines := p.waiting
	p.waiting, p.findings = nil, 0
	if p.leftOut > 0 && (all || p.periodIsOver()) {
		lines = append(lines, fmt.Sprintf("and %d more, which `acrec project compliance` lists", p.leftOut))
		p.leftOut = 0
	}
	done = p.leftOut == 0
	p.mu.Unlock()
	var text strings.Builder
	for _, line := range lines {
		text.WriteString("acrec: " + render.Shorten(render.Text(line), maxLine) + "\n")
	}
	p.terminal.print(text.String())
	return done
}

// Flush prints all that waits. Call it when the command has ended. If the command
// was killed, it could not give the terminal back as it found it, so Flush does that.
func (p *Printer) Flush(killed bool) {
	p.writing.Lock()
	defer p.writing.Unlock()
	if killed {
		p.terminal.restore()
	}
	p.print(true)
}

// Close prints all that waits, and ends the Printer.
func (p *Printer) Close() {
	close(p.closing)
	p.Flush(false)
}

func nudge(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
