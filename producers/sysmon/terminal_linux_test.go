package sysmon_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/need"
)

// A terminal is an interactive shell, with job control, that is not recorded.
type terminal struct {
	*bed
	tty *os.File
	mu  sync.Mutex
	// screen is what has not been seen yet, and transcript all that was written.
	screen, transcript string
}

func (b *bed) terminal() *terminal {
	shell := b.unrecorded(need.Program(b, "bash"), "--norc", "--noediting", "-i")
	if shell.Env = append(b.env, "TERM=xterm", "PS1=outer> ", "HISTFILE="); b.privileged {
		shell.SysProcAttr.Credential = nil
	}
	tty, err := pty.StartWithSize(shell, &pty.Winsize{Rows: 24, Cols: 80})
	b.must(err)
	t := &terminal{bed: b, tty: tty}
	b.Cleanup(func() {
		if tty.Close(); b.Failed() {
			t.mu.Lock()
			defer t.mu.Unlock()
			b.Logf("on the screen: %q\nof which unread: %q", t.transcript, t.screen)
		}
		_ = shell.Wait()
	})
	go t.read()
	t.see("outer> ")
	return t
}

func (t *terminal) read() {
	for buf := make([]byte, 4096); ; {
		n, err := t.tty.Read(buf)
		if err != nil {
			return
		}
		t.mu.Lock()
		t.screen += string(buf[:n])
		t.transcript += string(buf[:n])
		t.mu.Unlock()
	}
}

// see waits for text, and forgets all up to it.
func (t *terminal) see(text string) *terminal {
	t.Helper()
	t.eventually(fmt.Sprintf("%q on the screen", text), func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		_, after, found := strings.Cut(t.screen, text)
		if found {
			t.screen = after
		}
		return found
	})
	return t
}

func (t *terminal) press(keys string) *terminal {
	_, err := t.tty.WriteString(keys)
	t.must(err)
	return t
}

func (t *terminal) record(argv ...string) *terminal {
	return t.press(event.CommandLine(t.observer(argv...)) + "\n")
}

func (t *terminal) ends(status int) *recording {
	t.Helper()
	t.see("outer> ").press("echo status $?.\n").see(fmt.Sprintf("status %d.", status))
	return t.bed.read().whole()
}

const ctrlC, ctrlZ = "\x03", "\x1a"

func TestSuspendAndResume(t *testing.T) {
	conform(t, func(b *bed) {
		term := b.terminal().record("sh", "-c", `echo wai''ting; read line; echo "got $line" | tee out; exit 7`).see("waiting")
		for range 2 {
			term.press(ctrlZ).see("Stopped").see("outer> ").press("fg\n").see("exit 7")
			b.eventually("the command to run again", func() bool { return term.foregroundRuns() })
		}
		term.press("hello\n").see("got hello").ends(7).has("create write ok ~/out")
	})
}

// foregroundRuns reports whether a job, and not the shell, has the terminal and is not stopped.
func (t *terminal) foregroundRuns() bool {
	var group int
	raw, err := t.tty.SyscallConn()
	t.must(err)
	t.must(raw.Control(func(fd uintptr) { group, _ = unix.IoctlGetInt(int(fd), unix.TIOCGPGRP) }))
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", group))
	return strings.Contains(string(stat), "(observe) S")
}

func TestProgramThatStopsItself(t *testing.T) {
	conform(t, func(b *bed) {
		for _, stop := range []string{"kill -TSTP $$", "kill -STOP $$", "kill -STOP 0"} {
			term := b.terminal().record("sh", "-c", stop+"; echo ba''ck")
			term.see("Stopped").see("outer> ").press("fg\n").see("back").ends(0)
		}
	})
}

func TestInterruptDuringAForkLoop(t *testing.T) {
	conform(t, func(b *bed) {
		term := b.terminal().record("sh", "-c", `i=0; while [ $i -lt 100000 ]; do i=$((i+1)); /bin/true | /bin/true; [ $i = 20 ] && echo loo''ping; done`)
		r := term.see("looping").press(ctrlC).ends(130)
		for _, fork := range r.all("fork") {
			b.eventually("every process to end", func() bool { return !running(int(fork.PID)) })
		}
	})
}

func TestPager(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp("seq -f line%g 200 >text")
		const enterScreen, leaveScreen = "\x1b[?1049h", "\x1b[?1049l"
		term := b.terminal().record("sh", "-c", `sh -c 'echo $$ >pid; exec "$0" text' "$0"; true`, need.Program(b, "less")).see("line23").see("text")
		// Even unrecorded, less sits on a signal that comes just before it reads a key.
		b.eventually("the pager to wait for a key", func() bool {
			pid, _ := os.ReadFile(b.path("pid"))
			stat, _ := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/stat")
			return strings.Contains(string(stat), "(less) S")
		})
		// The pager must give the screen back before the shell speaks.
		term.press(ctrlZ).see(leaveScreen).see("Stopped").see("outer> ").press("fg\n").see(enterScreen).see("line23")
		term.press("G").see("line200").press("q").ends(0).has("open read ok ~/text")
	})
}

func TestEditor(t *testing.T) {
	conform(t, func(b *bed) {
		term := b.terminal().record(need.Program(b, "nano"), "note").see("Exit")
		term.press("typed").see("d").press("\x0f").see("Write").press("\r").see("Wrote").press("\x18").ends(0).has("create write ok ~/note")
		if text := b.setUp("cat note"); text != "typed\n" {
			b.Errorf("the file holds %q", text)
		}
	})
}

func TestInteractiveShell(t *testing.T) {
	conform(t, func(b *bed) {
		term := b.terminal().record("env", "PS1=in\\ner> ", "bash", "--norc", "--noediting", "-i").see("\ner> ")
		term.press("sh -c 'echo re\"\"ady; exec cat'\n").see("ready").press(ctrlZ).see("Stopped").see("\ner> ")
		term.press("kill -9 %1; stty size\n").see("24 80").see("\ner> ").press("wait; exit 5\n").ends(5).has("exec ok */stty*")
	})
}
