package cases

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/redact"
)

// Definition returns a digest that changes when the case is edited.
func (c *Case) Definition() string {
	if c.definition != "" {
		return c.definition
	}
	encoded, _ := json.Marshal(c) // it holds nothing that JSON cannot
	return Digest(string(encoded))
}

// RecordedName is the name that the case's runs go by. A name that holds a secret
// is masked, and then marked with a digest: two cases that came to share a name
// would be taken for one, and the later one's pass would hide the other's failure.
func (c *Case) RecordedName() string {
	env := os.Environ()
	for name, value := range c.Env {
		env = append(env, name+"="+value)
	}
	if c.Token != nil {
		env = append(env, "TOKEN_SECRET="+c.Token.Secret)
	}
	var masker redact.Masker
	masker.Learn(env)
	return masker.Name(c.Name)
}

// Digest stands for texts that are not to be stored.
func Digest(texts ...string) string { return digestAfter(sha256.New(), texts...) }

func digestAfter(prefix hash.Hash, texts ...string) string {
	for _, text := range texts {
		fmt.Fprintf(prefix, "%d:%s", len(text), text)
	}
	return hex.EncodeToString(prefix.Sum(nil)[:16])
}

// hashOf begins the digests of all of a file's cases, so that its text is hashed only once.
func hashOf(text string) hash.Cloner {
	prefix := sha256.New()
	digestAfter(prefix, text)
	return prefix.(hash.Cloner)
}

// Dir returns the real path of the case file's folder.
func (c *Case) Dir() string { return realPath(filepath.Dir(c.File)) }

func (s *source) define(c *Case) error {
	parts := []string{fmt.Sprint(c.Matrix), c.Policy.Text}
	names := map[string]bool{}
	c.visit(func(text string, _ position) {
		for _, after := range strings.Split(text, "${case_dir}")[1:] {
			names[after] = true
		}
	})
	for _, after := range slices.Sorted(maps.Keys(names)) {
		digest, err := s.named.digest(filepath.Dir(c.File), after)
		if err != nil {
			return c.errorAt(0, "reading what the case names under ${case_dir}: %w", err)
		}
		parts = append(parts, digest)
	}
	prefix, err := s.hashed.Clone()
	if err != nil {
		return err
	}
	c.definition = digestAfter(prefix, parts...)
	return nil
}

// namedFiles remembers digests by the text that follows ${case_dir}.
type namedFiles map[string]string

func (known namedFiles) digest(dir, after string) (string, error) {
	if digest, ok := known[after]; ok {
		return digest, nil
	}
	var parts []string
	for _, name := range namedIn(dir, after) {
		digests, err := digestTree(dir, name)
		if err != nil {
			return "", err
		}
		parts = append(parts, digests...)
	}
	known[after] = Digest(parts...)
	return known[after], nil
}

// namedIn finds the files that a text such as "/probe.sh --fast" starts by naming.
// A name may hold spaces and colons, so the longest reading that exists wins.
func namedIn(dir, after string) []string {
	const longestPath = 1024
	line, _, _ := strings.Cut(after[:min(len(after), longestPath)], "\n")
	line, inside := strings.CutPrefix(strings.NewReplacer(`"`, "", "'", "", `\ `, " ").Replace(line), "/")
	for inside && line != "" {
		if name := filepath.Clean(line); name != "." && fs.ValidPath(name) {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				return []string{name}
			}
			if matches, _ := fs.Glob(os.DirFS(dir), name); len(matches) > 0 {
				return matches
			}
		}
		line = line[:max(0, strings.LastIndexAny(line, " \t;&|<>():,`"))]
	}
	return nil
}

func digestTree(dir, name string) ([]string, error) {
	var parts []string
	root := os.DirFS(dir)
	err := fs.WalkDir(root, name, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && isClutter(entry.Name()) {
			return fs.SkipDir
		}
		if info, err := fs.Stat(root, path); err == nil && info.Mode().IsRegular() {
			parts = append(parts, path, DigestFile(root, path))
		}
		return nil
	})
	return parts, err
}

// DigestFile accepts a file that cannot be read, which a case may name for that very reason.
func DigestFile(root fs.FS, path string) string {
	file, err := root.Open(path)
	if err != nil {
		return "unreadable"
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "unreadable"
	}
	return hex.EncodeToString(hash.Sum(nil))
}
