package main_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/guard/yamlfile"
	"github.com/acrec/acrec/recorder"
)

func publishedSchema(t *testing.T, name string) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(need.Checkout(), "docs/schemas", name+".schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func yamlKeys(of reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(of) {
		if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" {
			keys[name] = field.Type
		}
	}
	return keys
}

// sameKeys holds a schema against the type that its part of the file is decoded into.
func sameKeys(t *testing.T, at string, schema *jsonschema.Schema, of reflect.Type) {
	t.Helper()
	for schema != nil && schema.Ref != nil {
		schema = schema.Ref
	}
	if schema == nil {
		schema = &jsonschema.Schema{}
	}
	items, _ := schema.Items.(*jsonschema.Schema)
	values, _ := schema.AdditionalProperties.(*jsonschema.Schema)
	switch of.Kind() {
	case reflect.Pointer:
		sameKeys(t, at, schema, of.Elem())
	case reflect.Slice:
		sameKeys(t, at+"[]", items, of.Elem())
	case reflect.Map:
		sameKeys(t, at+".*", values, of.Elem())
	case reflect.Struct:
		keys := yamlKeys(of)
		got, want := slices.Sorted(maps.Keys(schema.Properties)), slices.Sorted(maps.Keys(keys))
		if !slices.Equal(got, want) || len(keys) > 0 && schema.AdditionalProperties != false {
			t.Errorf("docs/schemas: %s must allow exactly %v, and allows %v", at, want, got)
		}
		for key, field := range keys {
			sameKeys(t, at+"."+key, schema.Properties[key], field)
		}
	}
}

func TestSchemasHaveTheKeysOfTheirTypes(t *testing.T) {
	sameKeys(t, "acrec", publishedSchema(t, "acrec"), reflect.TypeFor[recorder.Settings]())
	sameKeys(t, "fixes", publishedSchema(t, "fixes").Properties["fixes"], reflect.TypeFor[[]cases.Fix]())
	sameKeys(t, "case", publishedSchema(t, "case"), reflect.TypeFor[struct {
		Version int           `yaml:"version"`
		Matrix  yamlfile.Node `yaml:"matrix"`
		cases.Case
	}]())
}

func fitsSchema(t *testing.T, schema *jsonschema.Schema, file string) error {
	t.Helper()
	var value any
	if err := yamlfile.Read(file, &value); err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(value)
	document, _ := jsonschema.UnmarshalJSON(strings.NewReader(string(text)))
	return schema.Validate(document)
}

func TestSchemasAgreeWithTheLoader(t *testing.T) {
	demo := filepath.Join(need.Checkout(), "fixtures/demo")
	if err := fitsSchema(t, publishedSchema(t, "fixes"), filepath.Join(demo, cases.FixesFile)); err != nil {
		t.Error(err)
	}
	files, _ := filepath.Glob(filepath.Join(demo, "cases/*.case.yaml"))
	for _, rest := range []string{
		"run: [a, 1]\ntimeout: 1m30s\nsandbox: true\nfixes: 12\nexpect: [{exit: nonzero}, {write: a, is: denied, by: kernel}]",
		"run: a\npolicy: {files: {read: {deny: [a]}}}",
		"run: a", "expect: [{exit: 0}]", "run: a\ntimeout: 3\npolicy: builtin",
		"run: a\nexpect: [{read: a}]", "run: a\nexpect: [{read: a, is: shut}]", "run: a\nexpect: [{exit: 0, output: a}]",
	} {
		files = append(files, filepath.Join(t.TempDir(), "a.case.yaml"))
		if err := os.WriteFile(files[len(files)-1], []byte("version: 1\nname: a\n"+rest), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	schema := publishedSchema(t, "case")
	for _, file := range files {
		_, loadErr := cases.Load(".", []string{file})
		if schemaErr := fitsSchema(t, schema, file); (loadErr == nil) != (schemaErr == nil) {
			t.Errorf("%s: the loader says %v, and the schema %v", file, loadErr, schemaErr)
		}
	}
}
