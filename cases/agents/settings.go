package agents

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/BurntSushi/toml"
	"github.com/tidwall/pretty"

	"github.com/acrec/acrec/guard/yamlfile"
)

// A SettingsPart says how a CLI is given a settings file of the user's.
type SettingsPart struct {
	// File is where the CLI reads it.
	File string `yaml:"file"`
	// Part is what else the CLI needs to heed it.
	Part `yaml:",inline"`
}

// ReadSettings returns the text of a settings file for this CLI. It must be well
// formed, since some CLIs pass over a broken one in silence.
func (p *Profile) ReadSettings(file string) (string, error) {
	if p.Settings.File == "" {
		return "", fmt.Errorf("the profile %s does not say where a settings file goes; give it settings.file", p.Name)
	}
	data, err := yamlfile.ReadBytes(file)
	if err != nil {
		return "", err
	}
	if format, known := settingsFormats[path.Ext(p.Settings.File)]; known {
		if _, err := format.decode(string(data)); err != nil {
			return "", yamlfile.Errorf(file, 0, "%s takes its settings as %s: %w", p.Name, format.name, err)
		}
	}
	return string(data), nil
}

// MergeSettings lays one text of the named file over another. Tables are merged and
// lists are joined; otherwise the upper text wins. So it does in a file of an unknown format.
func MergeSettings(name, lower, upper string) (string, error) {
	format, known := settingsFormats[path.Ext(name)]
	if !known {
		return upper, nil
	}
	below, belowErr := format.decode(lower)
	above, aboveErr := format.decode(upper)
	if err := errors.Join(belowErr, aboveErr); err != nil {
		return "", fmt.Errorf("%s is not %s: %w", name, format.name, err)
	}
	merged, err := format.encode(merge(below, above))
	return string(merged), err
}

func merge(lower, upper any) any {
	switch above := upper.(type) {
	case map[string]any:
		if below, ok := lower.(map[string]any); ok && below != nil {
			for key, value := range above {
				below[key] = merge(below[key], value)
			}
			return below
		}
	case []any:
		if below, ok := lower.([]any); ok {
			return append(below, above...)
		}
	}
	return upper
}

var settingsFormats = map[string]struct {
	name   string
	decode func(string) (map[string]any, error)
	encode func(any) ([]byte, error)
}{
	".json": {"JSON", decodeJSON, json.Marshal},
	".toml": {"TOML", decodeTOML, toml.Marshal},
}

// decodeJSON allows comments, as Gemini CLI and Qwen Code do.
func decodeJSON(text string) (table map[string]any, err error) {
	err = json.Unmarshal(pretty.Spec(bytes.TrimPrefix([]byte(text), []byte("\ufeff"))), &table)
	return table, err
}

func decodeTOML(text string) (table map[string]any, err error) {
	err = toml.Unmarshal([]byte(text), &table)
	return table, err
}
