// Package signals handles signals below the Go runtime, so that a command starts
// with the handling that it would have had unrecorded. The stub imports it, so it
// is bound by that package's rule on imports.
package signals
