package main

import (
	"os"

	"golang.org/x/term"
)

// showsColour reports whether a stream is a terminal whose user has not turned colour off.
func showsColour(stream *os.File) bool {
	kind := os.Getenv("TERM")
	isWanted := os.Getenv("NO_COLOR") == "" && kind != "" && kind != "dumb"
	return isWanted && term.IsTerminal(int(stream.Fd()))
}
