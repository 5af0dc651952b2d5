package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/recorder"
)

func newKey(a *app) *cobra.Command {
	var rotate, ofDaemon, asPEM bool
	cmd := &cobra.Command{
		Use:   "key",
		Short: "Print this machine's public key",
		Long: `Print the public half of the key that seals this machine's runs, making the key if there is
none. Another machine accepts these runs with --trust KEY, or with trust: in acrec.yaml.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			site, err := a.site()
			if err != nil {
				return err
			}
			if rotate {
				return rotateKey(site, asPEM)
			}
			daemons := site.DaemonKeys()
			switch {
			case ofDaemon && len(daemons) == 0:
				return errors.New("no daemon has run on this machine; it makes its key when it first starts")
			case ofDaemon:
				return printKey(daemons[0], asPEM)
			case len(daemons) > 0:
				say("runs recorded through the daemon are sealed with another key, which `acrec key --daemon` prints")
			}
			key, err := site.PublicKey()
			if err == nil {
				err = printKey(key, asPEM)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&ofDaemon, "daemon", false, "print the key of this machine's daemon")
	cmd.Flags().BoolVar(&asPEM, "pem", false, "print it as PEM, for cosign or openssl to check what acrec attest signs")
	cmd.Flags().BoolVar(&rotate, "rotate", false, "replace the key, and print the new one; the old one's runs stay trusted here")
	cmd.MarkFlagsMutuallyExclusive("rotate", "daemon")
	return cmd
}

func rotateKey(site *recorder.Site, asPEM bool) error {
	former, current, err := site.RotateKey()
	if err != nil {
		return err
	}
	say("replaced the key %s; enroll the new one with each hub, and give it to whoever trusts this machine", former)
	return printKey(current, asPEM)
}

func printKey(key token.PublicKey, asPEM bool) (err error) {
	text := []byte(key + "\n")
	if asPEM {
		text, err = key.PEM()
	}
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}
