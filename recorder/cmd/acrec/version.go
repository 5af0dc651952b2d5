package main

import (
	"fmt"
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/recorder"
)

func newVersion(*app) *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print acrec's version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return out.write(func(w io.Writer) error {
				platform := runtime.GOOS + "/" + runtime.GOARCH
				if out.format() == "json" {
					return render.JSON(w, map[string]string{"version": recorder.Version(), "platform": platform, "go": runtime.Version()})
				}
				_, err := fmt.Fprintln(w, "acrec", recorder.Version(), platform)
				return err
			})
		},
	}
	out.bind(cmd, "table", "json")
	return cmd
}
