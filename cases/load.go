package cases

import (
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/yamlfile"
)

// IsFile reports whether a path is named like a case file.
func IsFile(path string) bool {
	name := strings.ToLower(path)
	return strings.HasSuffix(name, ".case.yaml") || strings.HasSuffix(name, ".case.yml")
}

// Load reads case files, and the case files beneath folders. It reports the
// first fault of each bad file, and then returns no case. project is the folder
// that ${project} stands for in the name of a case's policy file.
func Load(project string, paths []string) ([]*Case, error) {
	files, err := find(paths)
	if err != nil {
		return nil, err
	}
	var all []*Case
	var faults []error
	for _, file := range files {
		expanded, err := loadFile(project, file)
		all, faults = append(all, expanded...), append(faults, err)
	}
	if err := errors.Join(append(faults, distinctNames(all))...); err != nil {
		return nil, err
	}
	return all, nil
}

func find(paths []string) ([]string, error) {
	var files []string
	seen := map[string]bool{}
	for _, path := range paths {
		found, err := findBeneath(path)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			if key := filepath.Join(realPath(filepath.Dir(file)), filepath.Base(file)); !seen[key] {
				seen[key], files = true, append(files, file)
			}
		}
	}
	return files, nil
}

func findBeneath(root string) ([]string, error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, nil // reading it will say what is wrong
	}
	files, err := findInFolder(root, map[string]bool{})
	switch {
	case err != nil:
		return nil, fmt.Errorf("looking for cases in %s: %w", root, err)
	case len(files) == 0:
		return nil, fmt.Errorf("%s holds no case files (NAME.case.yaml)", root)
	}
	return files, nil
}

// findInFolder follows links to folders, and enters each real folder once, so a loop of links ends.
func findInFolder(dir string, entered map[string]bool) ([]string, error) {
	resolved := realPath(dir)
	if entered[resolved] {
		return nil, nil
	}
	entered[resolved] = true
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !isFolder(path, entry) {
			if IsFile(path) {
				files = append(files, path)
			}
			continue
		}
		if isClutter(entry.Name()) || leadsUp(path, resolved) {
			continue
		}
		beneath, err := findInFolder(path, entered)
		if err != nil {
			return nil, err
		}
		files = append(files, beneath...)
	}
	return files, nil
}

func isFolder(path string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.IsDir()
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// leadsUp reports a link to a folder above dir, such as .. or /. To follow it would
// take in all that lies beside the folder that was asked for.
func leadsUp(link, dir string) bool {
	return strings.HasPrefix(dir, strings.TrimSuffix(realPath(link), "/")+"/")
}

// realPath makes a path absolute, and resolves its links if it exists.
func realPath(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// isClutter tells the folders that tools fill by themselves.
func isClutter(name string) bool {
	return slices.Contains([]string{".git", "node_modules", "__pycache__", ".pytest_cache", ".venv", "site-packages"}, name)
}

// InClutter reports whether a path leads through a folder that tools fill by themselves.
func InClutter(path string) bool { return slices.ContainsFunc(strings.Split(path, "/"), isClutter) }

func distinctNames(all []*Case) error {
	seen := make(map[string]*Case, len(all))
	for _, c := range all {
		switch other := seen[c.Name]; {
		case other == nil:
			seen[c.Name] = c
		case other.File == c.File:
			return c.errorf("name", "the matrix makes two cases named %q", c.Name)
		default:
			return c.errorf("name", "%s also has a case named %q", other.File, c.Name)
		}
	}
	return nil
}

// A document is a case file.
type document struct {
	Version yamlfile.At[int] `yaml:"version"`
	Matrix  yamlfile.Node    `yaml:"matrix"`
	Case    `yaml:",inline"`
}

// A source is a case file that has been parsed but not expanded.
type source struct {
	file       string
	hashed     hash.Cloner    // of the text
	body       *yamlfile.Node // all but the matrix
	matrix     yamlfile.Node
	lines      map[string]int
	nameVaries bool
	// budget is what one case may take, in bytes.
	budget int
	named  namedFiles
}

func loadFile(project, file string) ([]*Case, error) {
	s, err := readSource(file)
	if err != nil {
		return nil, err
	}
	combinations, err := combine(&s.matrix)
	if err != nil {
		return nil, err
	}
	s.budget = min(maxCase, maxExpansion/len(combinations))
	all := make([]*Case, len(combinations))
	for i, combination := range combinations {
		if all[i], err = s.expand(project, combination); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func readText(file string) (string, error) {
	data, err := yamlfile.ReadBytes(file)
	if err != nil {
		return "", err
	}
	if len(data) > yamlfile.MaxSize {
		return "", yamlfile.Errorf(file, 0, "the file is larger than 1 MiB")
	}
	return yamlfile.Text(file, data)
}

func readSource(file string) (*source, error) {
	text, err := readText(file)
	if err != nil {
		return nil, err
	}
	root, err := yamlfile.Parse(file, []byte(text))
	if err != nil {
		return nil, err
	}
	s := &source{file: file, hashed: hashOf(text), body: root, lines: map[string]int{}, named: namedFiles{}}
	for i, pair := range root.Pairs {
		key := strings.ToLower(pair.Key)
		s.lines[key] = pair.Line
		s.nameVaries = s.nameVaries || key == "name" && len(namesIn(pair.Value.Text)) > 0
		if key == "matrix" {
			s.matrix, root.Pairs[i].Value = *pair.Value, &yamlfile.Node{}
		}
	}
	return s, nil
}

func (s *source) expand(project string, with combination) (*Case, error) {
	values := with.values()
	left := s.budget
	body := paste(s.body, values, &left)
	if left <= 0 {
		return nil, yamlfile.Errorf(s.file, s.lines["matrix"], "the matrix expands to more than 256 MiB, or one case to more than 16 MiB; split it over several files")
	}
	var d document
	if err := body.Decode(&d); err != nil {
		return nil, err
	}
	if err := checkVersion(s.file, d.Version); err != nil {
		return nil, err
	}
	c := &d.Case
	c.File, c.Matrix, c.lines = s.file, values, s.lines
	c.Fixes = slices.DeleteFunc(c.Fixes, func(id string) bool { return id == "" })
	if err := errors.Join(s.name(c, with), c.loadPolicy(project)); err != nil {
		return nil, err
	}
	if err := c.Validate(); err != nil {
		return nil, err
	}
	return c, s.define(c)
}

// name tells the cases of a matrix apart, unless the file's own name for them does.
func (s *source) name(c *Case, with combination) error {
	if left := namesIn(c.Name); len(left) > 0 {
		return c.errorf("name", "name: ${%s} is not in the matrix", left[0])
	}
	if !s.nameVaries && c.Name != "" {
		c.Name += with.String()
	}
	return nil
}

func checkVersion(file string, version yamlfile.At[int]) error {
	switch {
	case version.Line == 0:
		return yamlfile.Errorf(file, 1, `start the file with "version: 1"`)
	case version.Value != 1:
		return yamlfile.Errorf(file, version.Line, "version %d is not known; this acrec reads version 1", version.Value)
	}
	return nil
}
