package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/render"
)

func newPolicy(a *app) *cobra.Command {
	return group("policy", "Print or validate a policy", a, newPolicyShow, newPolicyCheck, newPolicySets)
}

func newPolicyShow(a *app) *cobra.Command {
	var file, agent string
	var out output
	cmd := &cobra.Command{
		Use:   "show [FILE | builtin | @SET]",
		Short: "Print a policy with its sets expanded, or one set",
		Long: `Print a policy with its sets expanded, as a file that acrec reads back. With no argument
that is the nearest ` + policy.FileName + `, or else the built-in policy.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 && file != "" {
				return errors.New("name the policy once: as the argument, or with --policy")
			} else if len(args) == 1 {
				file = args[0]
			}
			shown, err := policyToShow(a, file, agent)
			if err != nil {
				return err
			}
			return out.print(rawDocument(shown, shown.YAML()))
		},
	}
	cmd.Flags().StringVar(&file, "policy", "", "the policy `file`, in place of the argument")
	cmd.Flags().StringVar(&agent, "agent", "", "expand @agent as in a run of the agent of this `name`")
	out.bind(cmd, "yaml", "table", "json")
	return cmd
}

func policyToShow(a *app, name, agent string) (interface{ YAML() string }, error) {
	if strings.HasPrefix(name, "@") {
		return policy.LookUpSet(name)
	}
	if _, err := policy.LookUpSet("@" + agent); agent != "" && err != nil {
		return nil, fmt.Errorf("--agent: %w", err)
	}
	p, err := namedPolicy(a, name)
	if err != nil {
		return nil, err
	}
	return p.Expand(agent), nil
}

func namedPolicy(a *app, name string) (*policy.Policy, error) {
	opts, err := (&policyFlags{file: name}).options(a)
	if err != nil {
		return nil, err
	}
	return opts.Policies.For(nil)
}

func newPolicyCheck(a *app) *cobra.Command {
	var by policyFlags
	var out output
	cmd := &cobra.Command{
		Use:   "check [FILE...]",
		Short: "Validate policy files, and name the waivers that have expired",
		RunE: func(_ *cobra.Command, args []string) error {
			if by.file != "" || len(args) == 0 {
				args = append(args, by.file)
			}
			checked, invalid := checkPolicies(a, args, by.day())
			return errors.Join(invalid, out.print(checked.document()))
		},
	}
	by.bind(cmd)
	cmd.Flags().Lookup("policy").Usage = "a policy `file`, in place of an argument"
	out.bind(cmd, "table", "json")
	return cmd
}

type checkedPolicies struct {
	Policies []checkedPolicy `json:"policies"`
}

type checkedPolicy struct {
	Name  string `json:"name"`
	Valid bool   `json:"valid"`
	Error string `json:"error,omitempty"`
	// Judges lists the policy's sections.
	Judges  []string        `json:"judges"`
	Expired []policy.Waiver `json:"expired_waivers"`
}

func checkPolicies(a *app, names []string, day time.Time) (all checkedPolicies, invalid error) {
	for _, name := range names {
		p, err := namedPolicy(a, name)
		if err != nil {
			all.Policies, invalid = append(all.Policies, checkedPolicy{Name: name, Error: err.Error()}), errors.Join(invalid, err)
			continue
		}
		if name == "" && p.Name == policy.BuiltinName {
			say("there is no %s here, so the built-in policy applies", policy.FileName)
		}
		checked := checkedPolicy{Name: p.Name, Valid: true, Judges: p.Sections()}
		for _, waiver := range p.Waivers {
			if !waiver.Holds(day) {
				checked.Expired = append(checked.Expired, waiver)
			}
		}
		all.Policies = append(all.Policies, checked)
	}
	return all, invalid
}

func (all checkedPolicies) document() render.Document {
	var lines []string
	for _, p := range all.Policies {
		if p.Valid {
			lines = append(lines, fmt.Sprintf("%s is valid; it judges %s", p.Name, strings.Join(p.Judges, ", ")))
		}
		for _, waiver := range p.Expired {
			lines = append(lines, fmt.Sprintf("%s:%d: the waiver of %s%s expired on %s", waiver.File, waiver.Line, waiver.Finding, waiver.Gap, waiver.Expires))
		}
	}
	return linesDocument(all, lines...)
}

func newPolicySets(*app) *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:   "sets",
		Short: "List the named sets; `acrec policy show @SET` prints one",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			var list setList
			var rows [][]string
			for _, name := range policy.SetNames() {
				set, err := policy.LookUpSet(name)
				if err != nil {
					return err
				}
				list.Sets, rows = append(list.Sets, set), append(rows, []string{set.Name, set.About})
			}
			return out.print(render.Document{Data: list, Sections: []render.Section{{Header: []string{"SET", "HOLDS"}, Rows: rows}}})
		},
	}
	out.bind(cmd, "table", "json")
	return cmd
}

type setList struct {
	Sets []*policy.Set `json:"sets"`
}
