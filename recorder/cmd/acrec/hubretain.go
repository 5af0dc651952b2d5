package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/projections/render"
)

// noLimit is the value of a flag that lifts a limit.
const noLimit = "none"

func newHubRetain(*app) *cobra.Command {
	var out output
	var addresses []string
	var machine string
	var changes []func(*hub.Retention)
	cmd := &cobra.Command{
		Use:   "retain DIR",
		Short: "Show or set how long a hub keeps runs, and how much of each machine's",
		Long:  `With no flag, show the limits, the holds and what each machine takes. A flag changes one limit, on all nodes; "none" lifts it.`,
		Example: `  acrec hub retain hub --max-age 400d --max-size 500g --quota 20g
  acrec hub retain hub --machine ci-1 --quota 100g`,
	}
	age := func(name, usage string, set func(*hub.Retention, time.Duration)) {
		cmd.Flags().Func(name, usage, func(text string) (err error) {
			var d time.Duration
			if text != noLimit {
				d, err = parseDuration(text)
			}
			changes = append(changes, func(r *hub.Retention) { set(r, d) })
			return err
		})
	}
	size := func(name, usage string, set func(*hub.Retention, int64)) {
		cmd.Flags().Func(name, usage, func(text string) (err error) {
			var bytes sandbox.Size
			if text != noLimit {
				err = bytes.UnmarshalText([]byte(text))
			}
			changes = append(changes, func(r *hub.Retention) { set(r, int64(bytes)) })
			return err
		})
	}
	age("max-age", "delete a run at this `age`, from its arrival", func(r *hub.Retention, d time.Duration) { r.MaxAge = d })
	age("min-age", "delete no run below this `age` (at first 7d)", func(r *hub.Retention, d time.Duration) { r.MinAge = d })
	size("max-size", "past this `size` in all, delete the oldest runs of the largest machines", func(r *hub.Retention, n int64) { r.MaxSize = n })
	size("quota", "refuse a machine whose runs take this `size`", func(r *hub.Retention, n int64) {
		if machine == "" {
			r.Quota = n
			return
		}
		quotas := map[string]int64{}
		maps.Copy(quotas, r.Quotas)
		quotas[machine], r.Quotas = n, quotas
	})
	cmd.Flags().StringVar(&machine, "machine", "", "set --quota for the machine of this `name` alone")
	hubAddressFlag(cmd, &addresses)
	out.bind(cmd, "table", "json")
	return onHubFolder(cmd, func(folder *hub.Folder) error {
		if machine != "" && (len(changes) != 1 || !cmd.Flags().Changed("quota")) {
			return errors.New("--machine goes with --quota, and no other limit")
		}
		if err := checkEnrolled(folder, machine); err != nil {
			return err
		}
		var change func(*hub.Retention) error
		if len(changes) > 0 {
			change = func(r *hub.Retention) error {
				for _, apply := range changes {
					apply(r)
				}
				return r.Check()
			}
		}
		retention, usage, err := folder.Retain(context.Background(), addresses, change)
		if err != nil {
			return err
		}
		return out.print(retentionDocument(retention, usage))
	})
}

// checkEnrolled catches a misspelt name. It accepts an empty one.
func checkEnrolled(folder *hub.Folder, machine string) error {
	machines, err := folder.Machines()
	if err != nil || machine == "" || slices.ContainsFunc(machines, func(m hub.Machine) bool { return m.Name == machine }) {
		return err
	}
	return fmt.Errorf("no machine named %.60q was enrolled; `acrec hub machines` lists them", machine)
}

// shownRetention is what a hub keeps. Ages are in seconds and sizes in bytes, and 0 is no limit.
type shownRetention struct {
	MaxAge   float64     `json:"max_age"`
	MinAge   float64     `json:"min_age"`
	MaxSize  int64       `json:"max_size"`
	Quota    int64       `json:"quota"`
	Holds    []hub.Hold  `json:"holds"`
	Machines []hub.Usage `json:"machines"`
}

func retentionDocument(r *hub.Retention, usage []hub.Usage) render.Document {
	var machines, holds [][]string
	for _, u := range usage {
		machines = append(machines, []string{u.Machine, strconv.Itoa(u.Runs), strconv.Itoa(u.Expired), fmt.Sprintf("%.1fm", float64(u.Bytes)/(1<<20)), sizeLimit(u.Quota)})
	}
	for _, h := range r.Holds {
		holds = append(holds, []string{cmp.Or(h.Machine, "any"), cmp.Or(h.Run, "all"), h.Reason})
	}
	limits := fmt.Sprintf("max-age %s, min-age %s, max-size %s, quota %s", ageLimit(r.MaxAge), ageLimit(r.MinAge), sizeLimit(r.MaxSize), sizeLimit(r.Quota))
	sections := []render.Section{{Verbatim: []string{limits}}}
	if machines != nil {
		sections = append(sections, render.Section{Header: []string{"MACHINE", "RUNS", "EXPIRED", "SIZE", "QUOTA"}, Rows: machines})
	}
	if holds != nil {
		sections = append(sections, render.Section{Header: []string{"HELD ON", "RUN", "REASON"}, Rows: holds})
	}
	return render.Document{Data: shownRetention{r.MaxAge.Seconds(), r.MinAge.Seconds(), r.MaxSize, r.Quota, r.Holds, usage}, Sections: sections}
}

func sizeLimit(bytes int64) string {
	if bytes == 0 {
		return noLimit
	}
	return sandbox.Size(bytes).String()
}

func ageLimit(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d == 0:
		return noLimit
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	default:
		return d.String()
	}
}

func newHubHold(*app) *cobra.Command {
	var addresses []string
	var hold hub.Hold
	var release bool
	cmd := &cobra.Command{
		Use:     "hold DIR --run ID | --machine NAME",
		Short:   "Keep a run, a series or all of a machine's runs from expiring",
		Example: `  acrec hub hold hub --machine ci-1 --reason "incident 41"`,
	}
	cmd.Flags().StringVar(&hold.Run, "run", "", "the whole `id` of a run or a series")
	cmd.Flags().StringVar(&hold.Machine, "machine", "", "the machine's `name`")
	cmd.Flags().StringVar(&hold.Reason, "reason", "", "`text` to keep with the hold")
	cmd.Flags().BoolVar(&release, "release", false, "end the hold")
	hubAddressFlag(cmd, &addresses)
	return onHubFolder(cmd, func(folder *hub.Folder) error {
		if hold.Run = strings.TrimPrefix(strings.ToLower(hold.Run), "series:"); hold.Run == "" && hold.Machine == "" {
			return errors.New("say what to hold, with --run or --machine")
		}
		retention, _, err := folder.Retain(context.Background(), addresses, func(r *hub.Retention) error {
			before := len(r.Holds)
			r.Holds = slices.DeleteFunc(r.Holds, func(h hub.Hold) bool { return h.Run == hold.Run && h.Machine == hold.Machine })
			if !release {
				r.Holds = append(r.Holds, hold)
			} else if len(r.Holds) == before {
				return errors.New("there is no such hold; `acrec hub retain` lists them")
			}
			return nil
		})
		if err == nil {
			say("the hub now has %s", render.Count(len(retention.Holds), "hold"))
		}
		return err
	})
}

func newHubExpired(*app) *cobra.Command {
	var out output
	var addresses []string
	cmd := &cobra.Command{Use: "expired DIR", Short: "List the runs that a hub has deleted under its limits"}
	hubAddressFlag(cmd, &addresses)
	out.bind(cmd, "table", "json")
	return onHubFolder(cmd, func(folder *hub.Folder) error {
		expiries, err := folder.Expiries(context.Background(), addresses)
		if err != nil {
			return err
		}
		table := render.Section{Header: []string{"RUN", "MACHINE", "BEGAN", "EXPIRED", "LIMIT"}}
		for _, e := range expiries {
			table.Rows = append(table.Rows, []string{e.Run, e.Machine, e.Began.UTC().Format(time.DateTime), e.Expired.UTC().Format(time.DateTime), e.Limit})
		}
		return out.print(render.Document{Data: expiryList{expiries}, Sections: []render.Section{table}})
	})
}

type expiryList struct {
	Expired []hub.Expiry `json:"expired"`
}
