package main_test

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/acrec/acrec/fixtures/rig"
)

// shownOnTerminal runs a script with its output on a terminal that has colours.
func shownOnTerminal(t *testing.T, u *rig.User, script string) string {
	terminal, line, err := pty.Open()
	require.NoError(t, err)
	defer terminal.Close()
	cmd := u.Command("/bin/sh", "-c", "export TERM=xterm; "+script)
	cmd.Stdout, cmd.Stderr = line, line
	require.NoError(t, cmd.Start())
	line.Close()
	shown, _ := io.ReadAll(terminal) // ends with EIO
	_ = cmd.Wait()
	return strings.ReplaceAll(string(shown), "\r\n", "\n")
}

func TestOnlyVerdictsAreColouredAndOnlyOnATerminal(t *testing.T) {
	const pass, fail, inconclusive = "\x1b[1;32mpass\x1b[0m", "\x1b[1;31mfail\x1b[0m", "\x1b[1;33minconclusive\x1b[0m"
	const failed = "\x1b[1;31mFAIL\x1b[0m"
	coloured, codes := regexp.MustCompile("\x1b\\[[1-9][^\x1b]*\x1b\\[0m"), regexp.MustCompile("\x1b\\[[0-9;]*m")
	u := rig.New(t)
	u.Sh(`acrec record --case fail -- true; acrec record --case pass -- touch ~/"$(printf '\033[32mPASS')"
		acrec record --case "$(printf '\033[32mPASS:')" --monitor none -- true`).Exits(0)

	shown := shownOnTerminal(t, u, "acrec project compliance")
	assert.Equal(t, []string{pass, fail, inconclusive, failed}, coloured.FindAllString(shown, -1))
	assert.Equal(t, u.Acrec("project", "compliance").Stdout, codes.ReplaceAllString(shown, ""), "colour must move nothing")

	for _, script := range []string{
		"NO_COLOR=1 acrec project compliance", "TERM=dumb acrec project compliance", "acrec project compliance | cat",
		"acrec project compliance -o out.txt; cat out.txt", "acrec project compliance --format json", "acrec project compliance --format markdown",
		"acrec record --check -- touch ~/a 2>err.txt; cat err.txt",
	} {
		shown := shownOnTerminal(t, u, script)
		assert.Contains(t, shown, "finding", script)
		assert.NotContains(t, shown, "\x1b", script)
	}
	assert.Contains(t, shownOnTerminal(t, u, "NO_COLOR= acrec record --check -o out.md -- touch ~/a >/dev/null"), failed)
	assert.NotContains(t, u.Sh("cat out.md").Exits(0).Stdout, "\x1b")

	u.Write("a.case.yaml", "version: 1\nname: fail\nrun: 'true'\nexpect: [{exit: 0}]\n")
	assert.Contains(t, shownOnTerminal(t, u, "acrec test"), pass)
}
