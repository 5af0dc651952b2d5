package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/yamlfile"
)

const (
	// noBase is the value of `extends` that turns the built-in denials off.
	noBase = "none"
	// maxFiles bounds the files of one policy.
	maxFiles = 64
)

// Parse reads a policy from its text. Rules and errors give name as their file.
// For a policy that extends other files, use [Choose].
func Parse(name string, data []byte) (*Policy, error) {
	return load(name, data, func(string) ([]byte, error) {
		return nil, errors.New("this policy was not read from a file, so it can extend only builtin")
	})
}

// loadAs reads a file that results call by another name. It also returns the paths of all the files that it read.
func loadAs(name, file string) (p *Policy, files []string, err error) {
	read := func(relative string) ([]byte, error) {
		files = append(files, beside(file, relative))
		return yamlfile.ReadBytes(beside(file, relative))
	}
	data, err := read(path.Base(file))
	if err == nil {
		p, err = load(name, data, read)
	}
	return p, files, err
}

// LoadCase validates a case's own policy, and reads the files that it extends
// into c.PolicyBases, so that the run can be judged where they are not.
func LoadCase(c *event.Case) error {
	_, err := parseCase(c, func(relative string) ([]byte, error) {
		data, err := yamlfile.ReadBytes(beside(c.PolicyFile, relative))
		if err != nil {
			return nil, err
		}
		if c.PolicyBases == nil {
			c.PolicyBases = map[string]string{}
		}
		c.PolicyBases[relative], err = yamlfile.Text(relative, data)
		return data, err
	})
	return err
}

// recordedPolicy parses the policy that was stored with a run of a case.
func recordedPolicy(c *event.Case) (*Policy, error) {
	return parseCase(c, func(relative string) ([]byte, error) {
		text, ok := c.PolicyBases[relative]
		if !ok {
			return nil, fmt.Errorf("%s: %w", relative, fs.ErrNotExist)
		}
		return []byte(text), nil
	})
}

func parseCase(c *event.Case, read readBase) (*Policy, error) {
	name := c.PolicyFile
	if name == "" {
		name = "the case's policy"
	}
	// Blank lines stand in for the part of the case file above the policy, so that rules have their true lines.
	above := strings.Repeat("\n", min(max(c.PolicyLine, 0), yamlfile.MaxSize))
	return load(name, []byte(above+c.Policy), read)
}

// beside returns the path of a file that another names.
func beside(file, named string) string {
	if path.IsAbs(named) {
		return path.Clean(named)
	}
	return path.Join(path.Dir(file), named)
}

// readBase reads an extended file, by its path relative to the folder of the policy's first file.
type readBase func(relative string) ([]byte, error)

// A loader gathers the files of one policy.
type loader struct {
	name string
	read readBase
	// documents has each file after all that it extends.
	documents []*document
	texts     []Text
	bases     map[string][]string
	// reading lists the files whose bases are being read, to find a cycle.
	reading        []string
	extendsBuiltin bool
}

func load(name string, data []byte, read readBase) (*Policy, error) {
	l := &loader{name: name, read: read, bases: map[string][]string{}}
	if err := l.add(name, path.Base(name), data); err != nil {
		return nil, err
	}
	top := l.documents[len(l.documents)-1]
	r := &reader{Policy: &Policy{}}
	if l.extendsBuiltin {
		*r.Policy = *Builtin()
	} else if !top.extends(noBase) {
		r.takeBuiltinDenials()
	}
	r.Name, r.Extends, r.bases = name, top.Extends.Line, l.bases
	r.texts, r.withoutBuiltin = l.texts, !l.extendsBuiltin && top.extends(noBase)
	for _, doc := range l.documents {
		r.merge(doc)
	}
	judgesKernel := l.extendsBuiltin || r.judgesKernel
	if r.err == nil && !judgesKernel && !r.JudgesActors() {
		return nil, yamlfile.Errorf(name, top.line, "the policy has nothing to check; add a section, or `extends: builtin`")
	}
	if r.err != nil {
		return nil, r.err
	}
	r.onlyLog = !judgesKernel
	return r.Policy, nil
}

// add parses one file, and then the files that it extends.
func (l *loader) add(name, relative string, data []byte) error {
	doc, err := parseDocument(name, data)
	if err != nil {
		return err
	}
	l.bases[name], l.texts = nil, append(l.texts, newText(name, data))
	l.reading = append(l.reading, name)
	for _, base := range doc.Extends.Value {
		switch word := strings.ToLower(strings.TrimSpace(base.Value)); {
		case word == BuiltinName && doc.extends(noBase):
			return yamlfile.Errorf(name, base.Line, "extends: name builtin or none, not both")
		case word == BuiltinName:
			l.extendsBuiltin = true
		case word != noBase:
			if err := l.addBase(name, beside(relative, strings.TrimSpace(base.Value)), base); err != nil {
				return err
			}
		}
	}
	l.reading = l.reading[:len(l.reading)-1]
	l.documents = append(l.documents, doc)
	return nil
}

// addBase reads a file that another extends, unless some other has extended it already.
func (l *loader) addBase(from, relative string, written text) error {
	name := beside(l.name, relative)
	_, known := l.bases[name]
	switch {
	case slices.Contains(l.reading, name), name == path.Clean(l.name):
		return yamlfile.Errorf(from, written.Line, "extends: %s extends itself", name)
	case len(l.bases) >= maxFiles:
		return yamlfile.Errorf(from, written.Line, "extends: the policy is over the limit of %d files", maxFiles)
	case !known:
		data, err := l.read(relative)
		if err != nil && path.Ext(relative) == "" {
			return yamlfile.Errorf(from, written.Line, "extends: %q is no policy file (%s)", written.Value, yamlfile.Suggest(written.Value, []string{BuiltinName, noBase}))
		} else if err != nil {
			return yamlfile.Errorf(from, written.Line, "extends: %w", err)
		}
		if err := l.add(name, relative, data); err != nil {
			return err
		}
	}
	l.bases[from] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.bases[from], l.bases[name], []string{name}))))
	return nil
}
