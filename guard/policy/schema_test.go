package policy_test

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/guard/yamlfile"
)

const schemaFile = "../../docs/schemas/policy.schema.json"

func TestTheSchemaAndTheParserAgree(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	texts := []string{
		strings.Replace(everySection, "0123456789012e45", "0123456789abcdef", 1), "network: deny", "exec: {deny: a}", byWho, "exec: {deny: [{by: a}]}",
		"exec: {alow: [a]}", "privilege: no", "version: 0", "extends: builtin\nwaivers: [{gap: damaged, reason: r, expires: 2027-01-01}]",
	}
	for _, text := range append(texts, examples(t)...) {
		var value any
		if err := yamlfile.Decode("p.yaml", []byte(text), &value); err != nil {
			t.Fatal(err)
		}
		_, parseErr := policy.Parse("p.yaml", []byte(text))
		if schemaErr := schema.Validate(value); (schemaErr == nil) != (parseErr == nil) {
			t.Errorf("%s\nthe parser says %v\nthe schema says %v", text, parseErr, schemaErr)
		}
	}
}

// The parser lists the keys that it knows when it meets one that is near none.
func TestTheSchemaHasEveryKey(t *testing.T) {
	type node struct {
		Properties, Definitions map[string]*node
		AnyOf                   []*node
		Enum                    []string
	}
	var root node
	data, err := os.ReadFile(schemaFile)
	if err != nil || json.Unmarshal(data, &root) != nil {
		t.Fatal("cannot read the schema", err)
	}
	keys := func(n *node) []string { return slices.Collect(maps.Keys(n.Properties)) }
	waiver := root.Definitions["waiver"]
	for text, want := range map[string][]string{
		"%: 1": keys(&root), "files: {%: 1}": keys(root.Properties["files"]), "audit: {%: 1}": keys(root.Properties["audit"]),
		"exec: {%: 1}": keys(root.Definitions["section"].AnyOf[0]), "exec: {deny: [{%: 1}]}": keys(root.Definitions["entry"].AnyOf[0]),
		"waivers: [{%: 1}]": keys(waiver), "waivers: [{gap: %}]": waiver.Properties["gap"].Enum,
	} {
		_, err := policy.Parse("p.yaml", []byte(strings.Replace(text, "%", "zzzzzzzzzzzz", 1)))
		_, known, _ := strings.Cut(strings.TrimSuffix(err.Error(), ")"), "known: ")
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(strings.SplitSeq(known, ", "))); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func examples(t *testing.T) []string {
	page, err := os.ReadFile("../../docs/reference/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	var texts []string
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		texts = append(texts, block[1])
	}
	return texts
}

func TestTheManualsExamplesAreValid(t *testing.T) {
	texts := examples(t)
	if len(texts) == 0 {
		t.Fatal("no examples")
	}
	for _, text := range texts {
		parsed(t, text)
	}
}
