package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/recorder"
)

func newVersion(*app) *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print acrec's version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			data := shownVersion{Version: recorder.Version(), Platform: platform, Go: runtime.Version()}
			return out.print(linesDocument(data, "acrec "+recorder.Version()+" "+platform))
		},
	}
	out.bind(cmd, "table", "json")
	return cmd
}

type shownVersion struct {
	// Go is the version of Go that built acrec.
	Go       string `json:"go"`
	Platform string `json:"platform"`
	Version  string `json:"version"`
}
