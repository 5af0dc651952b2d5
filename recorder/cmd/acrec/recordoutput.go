package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/acrec/acrec/projections/render"
)

// checkFormats are those that both a run's and a case's judgement can be written in.
var checkFormats = []string{"json", "markdown", "sarif", "junit", "csv"}

// checkOutputs finds what would go wrong with --output before anything is recorded.
func (r *record) checkOutputs() error {
	if len(r.outputs) > 0 && !r.check {
		return errors.New("--output writes the judgement, and so needs --check")
	}
	for _, path := range r.outputs {
		out := output{path: path, formats: checkFormats}
		if !slices.Contains(checkFormats, out.implied()) {
			return fmt.Errorf("--output %s: the extension chooses the format; use .json, .md, .sarif, .xml or .csv", path)
		}
		if err := out.check(); err != nil {
			return err
		}
	}
	return nil
}

// tell shows the judgement, and writes each --output that it can.
func (r *record) tell(judgement render.Document) error {
	judgement.Colour = showsColour(os.Stderr)
	fmt.Fprint(os.Stderr, judgement)
	var failures []error
	for _, path := range r.outputs {
		out := output{path: path, formats: checkFormats}
		failures = append(failures, out.print(judgement))
	}
	return errors.Join(failures...)
}
