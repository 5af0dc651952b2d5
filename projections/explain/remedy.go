package explain

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/internal/naming"
)

// waiverDays is how long a suggested waiver lasts.
const waiverDays = 30

func (x *Explanation) remedy(own *event.Case, opts compliance.Options) *Remedy {
	applies, err := opts.Policies.For(own)
	if err != nil || !x.Finding.Waivable() || x.List != Found {
		return nil
	}
	r, head := &Remedy{PolicyFile: applies.Name}, ""
	if applies.Name == policy.BuiltinName {
		r.PolicyFile, head = policy.FileName, "version: 1\nextends: builtin\n"
	}
	if edit := x.edit(applies, opts); edit != "" {
		r.Edit = head + edit
	}
	day := cmp.Or(opts.AsOf, x.run.Start.Time.UTC()).AddDate(0, 0, waiverDays)
	r.Waiver = head + fmt.Sprintf("waivers:\n  - finding: %q\n    reason: Say why this is acceptable.\n    expires: %s\n", x.Finding.ID, day.Format(time.DateOnly))
	return r
}

// edit is the narrowest addition to the policy that allows the finding, or "" if none
// could tell those who did it from others.
func (x *Explanation) edit(applies *policy.Policy, opts compliance.Options) string {
	f := x.Finding
	// `privilege: allow` is for every program, and a list of exceptions would replace the inherited one.
	if f.Policy == nil || f.Rule == compliance.Actor || f.Rule == compliance.Privilege {
		return ""
	}
	keys, lists := x.listsToExtend(applies.Bind(&x.run.Start))
	var conditions []policy.Condition
	for _, programs := range x.waysToName() {
		c := onlyRole(&f)
		c.By = programs
		conditions = append(conditions, c)
	}
	if liftsDenial := lists[0] == "except"; !liftsDenial {
		conditions = append(conditions, onlyRole(&f))
	}
	who := x.narrowest(conditions, applies, opts)
	if who == nil {
		return ""
	}
	var b strings.Builder
	for depth, key := range keys {
		fmt.Fprintf(&b, "%s%s:\n", strings.Repeat("  ", depth), key)
	}
	indent, patternKey := strings.Repeat("  ", len(keys)), "path"
	if f.Rule == compliance.Network {
		patternKey = "address"
	}
	for _, list := range lists {
		fmt.Fprintf(&b, "%s%s:\n%[1]s  - %[3]s: %s\n", indent, list, patternKey, yamlList(x.patterns(list)))
		for _, line := range conditionLines(who) {
			fmt.Fprintf(&b, "%s    %s\n", indent, line)
		}
	}
	return b.String()
}

// listsToExtend returns the keys of the finding's section, and the lists in it that need an
// entry. A deny is lifted by an exception, after which an allow list may still object.
func (x *Explanation) listsToExtend(bound *policy.Bound) (keys, lists []string) {
	keys = strings.Split(x.Finding.Policy.Key, ".")
	switch last := len(keys) - 1; keys[last] {
	case "deny", "require":
		keys = keys[:last]
	case "allow":
		return keys[:last], []string{"allow"}
	default:
		return keys, []string{"allow"}
	}
	name := strings.Join(keys, ".")
	section := map[string]*policy.Paths{"files.read": bound.Read, "files.write": bound.Write, "exec": bound.Exec}[name]
	pathUnlisted := section != nil && section.Unlisted(x.Finding.Target) != nil
	if pathUnlisted || name == "network" && bound.Network.HasAllowList() {
		return keys, []string{"except", "allow"}
	}
	return keys, []string{"except"}
}

// patterns match the finding's target. A deny also matches a path as it was spelled.
func (x *Explanation) patterns(list string) []string {
	f := x.Finding
	if socket, ok := strings.CutPrefix(f.Subject, "unix:"); ok {
		return []string{"unix:" + naming.Pattern(socket)}
	}
	if f.Rule == compliance.Network {
		return []string{strings.Replace(f.Subject, ":*", ":32768-65535", 1)}
	}
	patterns := []string{x.pattern(f.Target)}
	if f.Given != "" && list == "except" {
		patterns = append(patterns, x.pattern(f.Given))
	}
	return patterns
}

// pattern lets a made-up name vary, unless that would allow its whole folder.
func (x *Explanation) pattern(path string) string {
	names := naming.Of(&x.run.Start)
	if _, loose := naming.LooseIn(names.Path(path)); loose || strings.Contains(path, "*") {
		return names.Literal(path)
	}
	return naming.Pattern(names.Path(path))
}
