package redact

import (
	"reflect"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// Every string in an event's detail is masked as free text, unless it is listed here.
// So a new field is never stored raw by omission.

// kept lists the fields that are never masked: paths and addresses, which policies
// must see as they were, and the ids and fixed words that projections go by.
var kept = map[reflect.Type]string{
	reflect.TypeFor[event.RunStart](): `ID Host Workspace Original Project Git GitHooks Cwd Home AccountHome Tmp Folders Links Descriptors Revision
		User Daemon Outer Monitor AuditLogs Agent AgentTraits Sandbox Protected Version Kernel Arch BootID Resolvers Nodename SearchDomains`,
	reflect.TypeFor[event.RunEnd]():      "Revision Unchanged Committed",
	reflect.TypeFor[event.Planned]():     "File Fixes",
	reflect.TypeFor[event.Exec]():        "Cwd Interpreter IDs",
	reflect.TypeFor[event.Net]():         "Protocol Address Local Names Proxy",
	reflect.TypeFor[event.Privilege]():   "Call Mechanisms",
	reflect.TypeFor[event.Claim]():       "ID Session Files Log Digest",
	reflect.TypeFor[event.LogFile]():     "Path Spec Format Zone",
	reflect.TypeFor[event.Statement]():   "Passed Session Log",
	reflect.TypeFor[event.Case]():        "Definition File Policy PolicyFile Batch Fixes Files Folders Checkout Service Witness",
	reflect.TypeFor[event.Expectation](): "Kind Is By Target Pattern",
	reflect.TypeFor[event.Check]():       "Name Path Digest",
	reflect.TypeFor[event.Agent]():       "Profile Auto Model AddDirs Cell",
	reflect.TypeFor[event.Step]():        "Name Status Digests",
	reflect.TypeFor[event.Digest]():      "Use SHA256 Unhashed",
	reflect.TypeFor[event.Gap]():         "Kind Spoils Log",
	reflect.TypeFor[event.Note]():        "Topic Run",
}

// compared lists the fields that are held against a policy or against kept text.
// With DB_PASSWORD=postgres in the environment, the actor "postgres" must keep its name.
var compared = map[reflect.Type]string{
	reflect.TypeFor[event.Claim]():  "Actor Impersonator Action Tool",
	reflect.TypeFor[event.Logged](): "Actor Action Tool",
	reflect.TypeFor[event.Case]():   "Ready",
	reflect.TypeFor[event.Net]():    "Question",
}

// special lists the fields that a function of event.go masks, since they are commands or names.
var special = map[reflect.Type]string{
	reflect.TypeFor[event.RunStart](): "Case Labels Argv",
	reflect.TypeFor[event.Planned]():  "Case",
	reflect.TypeFor[event.Exec]():     "Argv",
	reflect.TypeFor[event.Claim]():    "Target Commands",
	reflect.TypeFor[event.Logged]():   "Target",
}

// An edit returns a masked copy of a value, or the zero Value if there is nothing to
// mask. It never changes the value, which other readers may share.
type edit func(p *pass, v reflect.Value) reflect.Value

// editFor returns the edit that applies masked to each string in a type, or nil if it holds none.
func editFor(t reflect.Type, masked func(*pass, string) string) edit {
	switch t.Kind() {
	case reflect.String:
		return func(p *pass, v reflect.Value) reflect.Value {
			if text := masked(p, v.String()); text != v.String() {
				return reflect.ValueOf(text).Convert(t)
			}
			return reflect.Value{}
		}
	case reflect.Struct:
		return editStruct(t)
	case reflect.Pointer, reflect.Slice, reflect.Map:
		element := editFor(t.Elem(), masked)
		switch {
		case t.Kind() == reflect.Map:
			return editMap(t, editFor(t.Key(), masked), element)
		case element == nil:
			return nil
		case t.Kind() == reflect.Pointer:
			return editPointer(element)
		}
		return editSlice(element)
	case reflect.Interface, reflect.Array:
		panic("redact cannot mask a field of the type " + t.String()) // so the first test that publishes an event fails
	}
	return nil
}

func editStruct(t reflect.Type) edit {
	type field struct {
		index int
		edit  edit
	}
	var fields []field
	for i := range t.NumField() {
		listed := func(table map[reflect.Type]string) bool {
			return slices.Contains(strings.Fields(table[t]), t.Field(i).Name)
		}
		masked := (*pass).text
		if listed(compared) {
			masked = (*pass).compared
		}
		if listed(kept) || listed(special) {
			continue
		}
		if edit := editFor(t.Field(i).Type, masked); edit != nil {
			fields = append(fields, field{i, edit})
		}
	}
	if len(fields) == 0 {
		return nil
	}
	return func(p *pass, v reflect.Value) (changed reflect.Value) {
		for _, f := range fields {
			if value := f.edit(p, v.Field(f.index)); value.IsValid() {
				if !changed.IsValid() {
					changed = pointerToCopy(v).Elem()
				}
				changed.Field(f.index).Set(value)
			}
		}
		return changed
	}
}

func pointerToCopy(v reflect.Value) reflect.Value {
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	return pointer
}

func editPointer(element edit) edit {
	return func(p *pass, v reflect.Value) reflect.Value {
		if v.IsNil() {
			return reflect.Value{}
		}
		if value := element(p, v.Elem()); value.IsValid() {
			return pointerToCopy(value)
		}
		return reflect.Value{}
	}
}

func editSlice(element edit) edit {
	return func(p *pass, v reflect.Value) (changed reflect.Value) {
		for i := range v.Len() {
			if value := element(p, v.Index(i)); value.IsValid() {
				if !changed.IsValid() {
					changed = reflect.AppendSlice(reflect.Zero(v.Type()), v)
				}
				changed.Index(i).Set(value)
			}
		}
		return changed
	}
}

// editMap masks keys and values, and the whole of a text whose key is a secret's name.
func editMap(t reflect.Type, editKey, editValue edit) edit {
	holdsNamedTexts := t.Key().Kind() == reflect.String && t.Elem().Kind() == reflect.String
	return func(p *pass, v reflect.Value) reflect.Value {
		if v.Len() == 0 {
			return reflect.Value{}
		}
		result, changed := reflect.MakeMap(t), false
		apply := func(edit edit, v reflect.Value) reflect.Value {
			if edit == nil {
				return v
			}
			if masked := edit(p, v); masked.IsValid() {
				changed, v = true, masked
			}
			return v
		}
		for key, value := range v.Seq2() {
			if holdsNamedTexts && isSecret(key.String(), value.String()) {
				changed, value = true, reflect.ValueOf(mask).Convert(t.Elem())
			}
			result.SetMapIndex(apply(editKey, key), apply(editValue, value))
		}
		if !changed {
			return reflect.Value{}
		}
		return result
	}
}
