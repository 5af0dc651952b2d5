package cases

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Retired returns a function that tells whether a case has left its file, or
// the file has left the project. A file that cannot be read retires nothing.
func Retired(project string) func(file, name string) bool {
	type loaded struct {
		cases []*Case
		err   error
	}
	files := map[string]loaded{}
	return func(file, name string) bool {
		if !filepath.IsLocal(file) {
			return false
		}
		l, known := files[file]
		if !known {
			l.cases, l.err = loadFile(project, filepath.Join(project, file))
			files[file] = l
		}
		if l.err != nil {
			return !exists(filepath.Join(project, file))
		}
		return !slices.ContainsFunc(l.cases, func(c *Case) bool { return c.Name == name || c.RecordedName() == name })
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
