package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/guard/yamlfile"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/recorder/internal/finder"
)

func newHub(a *app) *cobra.Command {
	return group("hub", "Run a hub that gathers the runs of many machines", a,
		newHubInit, newHubServe, newHubEnroll, newHubRevoke, newHubMachines, newHubRetain, newHubHold, newHubExpired)
}

// onHubFolder completes a command whose one argument is a hub's folder.
func onHubFolder(cmd *cobra.Command, run func(*hub.Folder) error) *cobra.Command {
	cmd.Args = oneHubFolder
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		folder, err := hub.OpenFolder(args[0])
		if err != nil {
			return err
		}
		return run(folder)
	}
	return cmd
}

func oneHubFolder(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return fmt.Errorf("name the hub's folder: %s", cmd.UseLine())
	}
	return nil
}

func newHubInit(*app) *cobra.Command {
	return &cobra.Command{
		Use:   "init DIR",
		Short: "Make a hub's keys and TLS certificate",
		Long: `Make a hub's keys and TLS certificate in the folder DIR. The other hub commands take
the same folder. Keep it private: whoever can read it can issue credentials.`,
		Args: oneHubFolder,
		RunE: func(_ *cobra.Command, args []string) error {
			if _, err := hub.Init(args[0]); err != nil {
				return err
			}
			say("made a hub in %s; next:", args[0])
			say("  acrec hub serve %s", args[0])
			say(`  acrec hub enroll %s --machine NAME --key "$(acrec key)" --read > NAME.creds`, args[0])
			return nil
		},
	}
}

func newHubServe(*app) *cobra.Command {
	o := hub.ServeOptions{Log: say, Ready: func(address string) { say("the hub is ready at nats://%s", address) }}
	cmd := &cobra.Command{
		Use:   "serve DIR",
		Short: "Serve a hub: alone, as one of three nodes, or on your own NATS servers",
		Example: `  acrec hub serve hub --listen 0.0.0.0:4222
  acrec hub serve hub --listen 10.0.0.1:4222 --cluster 10.0.0.1:6222 --peer 10.0.0.2:6222,10.0.0.3:6222
  acrec hub serve hub --listen 0.0.0.0:4333 --nats tls://nats.internal --nats-creds acrec.creds`,
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Listen, "listen", hub.DefaultAddress, "`address` for machines")
	flags.StringVar(&o.Metrics, "metrics", hub.DefaultMetricsAddress, "`address` for /healthz and /metrics, or \"none\"")
	flags.StringVar(&o.Data, "data", "", "`folder` for the runs (default DIR/data)")
	flags.StringVar(&o.Cluster, "cluster", "", "`address` on which to listen for the other two nodes")
	flags.StringSliceVar(&o.Peers, "peer", nil, "the other nodes' --cluster `addresses`")
	flags.StringVar(&o.Name, "name", "", "this node's `name`, which must never change (default: made from --cluster)")
	flags.StringVar(&o.NATS.URL, "nats", "", "keep the runs in the JetStream at these `URLs`")
	flags.StringVar(&o.NATS.Credentials, "nats-creds", "", "NATS credentials `file` for --nats")
	flags.StringVar(&o.NATS.CA, "nats-ca", "", "root certificate `file` for --nats")
	flags.StringVar(&o.NATS.Certificate, "nats-cert", "", "client certificate `file` for --nats")
	flags.StringVar(&o.NATS.Key, "nats-key", "", "key `file` of --nats-cert")
	flags.IntVar(&o.NATS.Replicas, "replicas", 0, "with --nats, the `number` of copies to keep (default 3 in a cluster, else 1)")
	return onHubFolder(cmd, func(folder *hub.Folder) error {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		if o.Metrics == "none" {
			o.Metrics = ""
		}
		o.OpenIndex = finder.OpenHubIndex
		return folder.Serve(ctx, o)
	})
}

func newHubEnroll(*app) *cobra.Command {
	grant := hub.Grant{Lifetime: 90 * 24 * time.Hour}
	var key string
	cmd := &cobra.Command{
		Use:     "enroll DIR --machine NAME --key KEY",
		Short:   "Print credentials with which a machine can add its own runs",
		Example: `  acrec hub enroll hub --machine ci-1 --key ed25519:... --expires 30d > ci-1.creds`,
	}
	cmd.Flags().StringVar(&grant.Machine, "machine", "", "the machine's `name`: its host name, or its ACREC_HOST")
	cmd.Flags().StringVar(&key, "key", "", "the public `key` that \"acrec key\" prints there, or a file with it")
	cmd.Flags().BoolVar(&grant.Read, "read", false, "also let it read every machine's runs")
	cmd.Flags().BoolVar(&grant.ReadOnly, "read-only", false, "let it read every machine's runs, and add none")
	durationFlag(cmd, &grant.Lifetime, "expires", "the credentials' `lifetime` (default 90d)")
	return onHubFolder(cmd, func(folder *hub.Folder) (err error) {
		if grant.Machine == "" || key == "" {
			return errors.New("give the machine's name with --machine, and with --key what `acrec key` prints there")
		}
		if grant.Read && grant.ReadOnly {
			return errors.New("give --read for a machine that also pushes, or --read-only, but not both")
		}
		if grant.Key, err = publicKeyOrFile(key); err != nil {
			return fmt.Errorf("--key: %w", err)
		}
		credentials, err := folder.Enroll(grant)
		if err == nil {
			_, err = fmt.Print(credentials)
		}
		return err
	})
}

func publicKeyOrFile(text string) (token.PublicKey, error) {
	if data, err := yamlfile.ReadBytes(text); err == nil {
		if text, err = yamlfile.Text(text, data); err != nil {
			return "", err
		}
	}
	return token.ParsePublicKey(text)
}

// hubAddressFlag is for the operator's commands that need a running hub.
func hubAddressFlag(cmd *cobra.Command, addresses *[]string) {
	cmd.Flags().Func("hub", "the hub's `address`, if no node is serving from DIR itself", func(text string) (err error) {
		*addresses, err = hub.ParseAddresses(text)
		return err
	})
}

func newHubRevoke(*app) *cobra.Command {
	var machine string
	var key token.PublicKey
	var addresses []string
	cmd := &cobra.Command{
		Use:   "revoke DIR --machine NAME | --key KEY",
		Short: "Withdraw a machine's credentials, and the trust in its runs",
		Long: `Withdraw all the credentials of a machine, or those for one key, on every node and at once.
The runs that were sent with them stay, but are inconclusive unless a reader gives --trust.`,
	}
	cmd.Flags().StringVar(&machine, "machine", "", "the machine's `name`")
	cmd.Flags().Func("key", "revoke only this public `key`, or the one in this file", func(text string) (err error) {
		key, err = publicKeyOrFile(text)
		return err
	})
	hubAddressFlag(cmd, &addresses)
	return onHubFolder(cmd, func(folder *hub.Folder) error {
		what := cmp.Or(string(key), machine)
		if what == "" {
			return errors.New("name the machine with --machine, or one of its keys with --key")
		}
		told, err := folder.Revoke(context.Background(), machine, key, addresses)
		if told {
			say("revoked %s", what)
		} else if err == nil {
			say("no node is serving from this folder; %s will be refused once one does", what)
			say("if the hub runs from a copy of it, %s is NOT yet revoked: repeat this with --hub ADDRESS", what)
		}
		return err
	})
}

func newHubMachines(*app) *cobra.Command {
	var out output
	cmd := &cobra.Command{Use: "machines DIR", Short: "List the credentials that were issued from a hub's folder"}
	out.bind(cmd, "table", "json")
	return onHubFolder(cmd, func(folder *hub.Folder) error {
		machines, err := folder.Machines()
		if err != nil {
			return err
		}
		return out.print(machinesDocument(machines))
	})
}

func machinesDocument(machines []hub.Machine) render.Document {
	var rows [][]string
	for _, m := range machines {
		may, until := "push", m.Expires.UTC().Format(time.DateOnly)
		if m.ReadOnly {
			may = "read"
		} else if m.Read {
			may = "push, read"
		}
		if m.Revoked {
			until = "revoked"
		} else if m.Expires.UTC().Before(time.Now()) {
			until = "expired"
		}
		rows = append(rows, []string{m.Name, may, until, string(m.Key)})
	}
	table := render.Section{Header: []string{"MACHINE", "MAY", "UNTIL", "KEY"}, Rows: rows}
	return render.Document{Data: machineList{machines}, Sections: []render.Section{table}}
}

type machineList struct {
	Machines []hub.Machine `json:"machines"`
}
