package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/outfile"
)

// output is the --format and --output flags.
type output struct {
	chosen, path string
	formats      []string
	// perm is for a new file that others must not read.
	perm fs.FileMode
}

// bind adds the flags. The first format is the default.
func (o *output) bind(cmd *cobra.Command, formats ...string) {
	o.formats = formats
	wordFlag(cmd, &o.chosen, "format", "`format` of the output: "+strings.Join(formats, ", "), formats)
	cmd.Flags().StringVarP(&o.path, "output", "o", "", "write to this `file`; without --format, its extension chooses one")
	cmd.PreRunE = func(*cobra.Command, []string) error { return o.check() }
}

// check finds what would go wrong with the output before the work is done.
func (o *output) check() error {
	if implied := o.implied(); o.chosen == "" && implied != "" && !slices.Contains(o.formats, implied) {
		return fmt.Errorf("%s: this command does not write %s; use another extension, or choose with --format: %s", o.path, implied, strings.Join(o.formats, ", "))
	}
	if _, err := os.Stat(filepath.Dir(o.path)); err != nil {
		return fmt.Errorf("cannot write the output: %w", err)
	}
	return nil
}

func complete(cmd *cobra.Command, flag string, choices ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // fails only for an unknown flag
}

// implied is the format that the file's extension stands for, if any.
func (o *output) implied() string { return render.FormatOf(o.path) }

// format is the format to write.
func (o *output) format() string { return cmp.Or(o.chosen, o.implied(), o.formats[0]) }

func (o *output) isStdout() bool { return o.path == "" || o.path == "-" }

// print writes a document in the chosen format.
func (o *output) print(doc render.Document) error {
	doc.Version, doc.Colour = recorder.Version(), o.isStdout() && showsColour(os.Stdout)
	return o.write(func(w io.Writer) error { return doc.Write(w, o.format()) })
}

// answer prints a judgement, and ends the command with its status. If the
// judgement goes to a file, its one-line answer is still said.
func (o *output) answer(doc render.Document) error {
	if err := o.print(doc); err != nil {
		return err
	}
	if !o.isStdout() && doc.Answer != "" {
		say("%s", doc.Answer)
	}
	return exitWith(doc.Status)
}

// write calls content with a buffered writer. A reader that goes away early, as
// head does, is no error.
func (o *output) write(content func(io.Writer) error) error {
	if o.isStdout() {
		reading.stop()
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		if err := outfile.Buffered(os.Stdout, content); !errors.Is(err, syscall.EPIPE) {
			return err
		}
		return nil
	}
	return outfile.Write(o.path, cmp.Or(o.perm, 0o666), content)
}

// linesDocument is a result that a terminal shows as a few unfolded lines.
func linesDocument(data any, lines ...string) render.Document {
	return render.Document{Data: data, Sections: []render.Section{{Verbatim: lines}}}
}

// rawDocument is a result that is a file, such as a policy, which acrec reads back.
func rawDocument(data any, text string) render.Document {
	return render.Document{Data: data, Raw: func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}}
}
