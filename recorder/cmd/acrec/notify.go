package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/deliver"
)

// notifying is the flags of every command that posts notices.
type notifying struct {
	webhooks, collectors []string
}

// bind leaves the URLs unchecked, since pflag would quote a bad one in its error.
func (n *notifying) bind(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&n.webhooks, "notify", nil, "also post findings and gaps to the Slack-style webhook at this `URL`; @FILE reads it from a file")
	cmd.Flags().StringArrayVar(&n.collectors, "otlp", nil, "also send findings and gaps as OTLP/HTTP logs to this `URL`; @FILE reads it from a file")
}

func (n *notifying) named() bool { return len(n.webhooks)+len(n.collectors) > 0 }

// open returns a sender, which has nothing to do if no receiver is named.
func (n *notifying) open(say func(format string, args ...any)) (*deliver.Sender, error) {
	return deliver.Open(deliver.Options{
		Webhooks: n.webhooks, Collectors: n.collectors, Getenv: os.Getenv, Version: recorder.Version(), Say: say,
	})
}
