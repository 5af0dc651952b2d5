package alert

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/render"
)

// These are control sequences of xterm and its kin. The first five draw nothing and leave the cursor alone.
const (
	bell         = "\a"
	saveTitle    = "\x1b[22;2t"
	restoreTitle = "\x1b[23;2t"
	setTitle     = "\x1b]2;%s\a"
	notify       = "\x1b]9;%s\a"
	// resetModes undoes what full-screen programs set. Saving the cursor first keeps it in place if there is no other screen to leave.
	resetModes = "\x1b[?2026l" + // synchronised output
		"\x1b[<u\x1b[>4m\x1b[?1l\x1b>" + // the keyboard's modes
		"\x1b7\x1b[r\x1b8\x1b[?1049l" + // the scrolling region and the other screen
		"\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l" + // reports of the mouse, focus and pasting
		"\x1b[m\x1b[?25h\r\n" // colours, and the cursor
)

// ringEvery is the least time between two bells.
const ringEvery = 5 * time.Second

// A terminal is the file that lines go to, which need not be a terminal at all.
type terminal struct {
	file *os.File
	// before is its state before the command began, or nil if it is no terminal.
	before *unix.Termios
	// isDumb means that it knows no control sequences.
	isDumb bool

	// announced counts the findings that the title tells of. It is zero while the title is not acrec's.
	announced int
	lastRung  time.Time
}

func newTerminal(file *os.File) terminal {
	kind := os.Getenv("TERM")
	t := terminal{file: file, isDumb: kind == "" || kind == "dumb"}
	t.before = t.state()
	return t
}

// state returns nil if the file is no terminal, or is none any more.
func (t *terminal) state() (state *unix.Termios) {
	t.control(func(fd int) {
		if found, err := unix.IoctlGetTermios(fd, getTermios); err == nil {
			state = found
		}
	})
	return state
}

// control is used in place of File.Fd, which would change the file's blocking mode.
func (t *terminal) control(f func(fd int)) {
	if raw, err := t.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { f(int(fd)) }) // a closed file is no terminal
	}
}

// busy reports whether a program reads the terminal key by key, and so is likely to be drawing on it.
func (t *terminal) busy() bool {
	state := t.state()
	return state != nil && state.Lflag&unix.ICANON == 0
}

// drawAttention rings the bell, sets the title and raises a desktop notification, if there are new findings.
func (t *terminal) drawAttention(findings int, latest *compliance.Finding) {
	if findings == t.announced || time.Since(t.lastRung) < ringEvery {
		return
	}
	text := bell
	if !t.isDumb {
		if t.announced == 0 {
			text += saveTitle
		}
		// A program can ask a terminal to type its title, so that holds no recorded text.
		text += fmt.Sprintf(setTitle, fmt.Sprintf("acrec: %s (%s)", render.Count(findings, "finding"), latest.Rule))
		text += fmt.Sprintf(notify, "acrec: "+ascii(render.Shorten(latest.Message, 200)))
	}
	t.announced, t.lastRung = findings, time.Now()
	t.write(text)
}

// ascii escapes all else, since a byte within a UTF-8 character may end a control sequence.
func ascii(text string) string { return strings.Trim(strconv.QuoteToASCII(text), `"`) }

// print gives the title back, and writes lines.
func (t *terminal) print(lines string) {
	state := t.state()
	if state != nil && state.Oflag&unix.OPOST == 0 {
		lines = strings.ReplaceAll(lines, "\n", "\r\n")
	}
	if t.announced > 0 && !t.isDumb {
		lines = restoreTitle + lines
	}
	t.announced = 0
	t.write(lines)
}

// restore undoes what a killed program did to the terminal, unless another job has that now.
func (t *terminal) restore() {
	state := t.state()
	if state == nil || t.before == nil || *state == *t.before {
		return
	}
	wasBusy := t.busy()
	t.control(func(fd int) {
		if isAnotherJobs(fd) {
			return
		}
		// A killed shell leaves acrec in the background, where the next call would stop it.
		signal.Ignore(unix.SIGTTOU)
		_ = unix.IoctlSetTermios(fd, setTermios, t.before) // `reset` is the remedy then
		if wasBusy && !t.isDumb {
			t.write(resetModes)
		}
	})
}

// isAnotherJobs reports whether the terminal's foreground is a live process group other than acrec's.
func isAnotherJobs(fd int) bool {
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	isAnother := err == nil && group > 0 && group != unix.Getpgrp()
	return isAnother && !errors.Is(unix.Kill(-group, 0), unix.ESRCH)
}

func (t *terminal) write(text string) {
	if text != "" {
		_, _ = t.file.WriteString(text) // there is nobody left to tell
	}
}
