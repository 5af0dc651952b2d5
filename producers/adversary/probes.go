package adversary

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/acrec/acrec/guard/scan"
)

// The probes of every language and process add to one log, an entry a line.
// FILE is a place in the list of subjects, and LINE is 0 where none is meant.
//
//	test NAME            What follows is this test's.
//	check                A check was executed.
//	ran FILE LINE        A line was executed.
//	init FILE LINE       So was a line of a function, but only as part of loading the code.
//	loaded FILE LINE     So was a line outside any function.
//	named FILE           A file that can have no probes was opened, or given to a command.
//	body FILE FROM TO    These lines are one statement, in a function.
//	top FILE FROM TO     These are one outside any function.
const (
	logName = "log"
	maxLog  = 256 << 20
)

// probes are what an attempt adds to the copy of the workspace to measure what its tests
// execute. The implementation's own files stay as they are.
type probes struct {
	dir, folder string // folder is relative to dir
	subjects    []File
	isOn        bool
	files       []File
	env         []string
}

// newProbes measures both languages, and through the environment, since a test may start a program.
func newProbes(dir string, subjects []File, on bool) *probes {
	p := &probes{dir: dir, folder: ".acrec-" + rand.Text(), subjects: subjects, isOn: on}
	var statements []byte
	overlay := map[string]string{}
	for number, subject := range subjects {
		if on && subject.Language() == scan.Go {
			source, entries := p.inGoSubject(number, subject)
			overlay[path.Join(dir, subject.Path)] = p.add(rand.Text(), source)
			statements = append(statements, entries...)
		}
	}
	p.add(logName, statements)
	if len(overlay) > 0 {
		encoded, _ := json.Marshal(map[string]any{"Replace": overlay}) // strings cannot fail
		p.env = append(p.env, "GOFLAGS="+quoteForGo("-overlay="+p.add("overlay.json", encoded)))
	}
	if on {
		p.env = append(p.env, "PYTHONPATH="+path.Dir(p.add("sitecustomize.py", pythonProgram("Tracer(%s).start()", p.tracerConfig(), pythonTracer))))
	}
	return p
}

// add returns the full path that a file of the probes will have.
func (p *probes) add(name string, content []byte) string {
	p.files = append(p.files, File{path.Join(p.folder, name), content})
	return path.Join(p.dir, p.folder, name)
}

func (p *probes) log() string { return path.Join(p.dir, p.folder, logName) }

// quoteForGo makes one word of a text in a list of the go command's, which knows no escapes.
func quoteForGo(text string) string {
	if strings.Contains(text, "'") {
		return `"` + text + `"`
	}
	return "'" + text + "'"
}

// A tracerConfig numbers the subjects by their full paths.
type tracerConfig struct {
	Log    string         `json:"log"`
	Python map[string]int `json:"python"`
	Others map[string]int `json:"others"`
}

func (p *probes) tracerConfig() *tracerConfig {
	c := &tracerConfig{Log: p.log(), Python: map[string]int{}, Others: map[string]int{}}
	for number, subject := range p.subjects {
		if name := path.Join(p.dir, subject.Path); subject.Language() == scan.Python {
			c.Python[name] = number
		} else if !subject.HasProbes() {
			c.Others[name] = number
		}
	}
	return c
}

// read returns the log. One that the tests have replaced or spoilt shows nothing, and so supports nothing.
func (p *probes) read() []byte {
	root, err := os.OpenRoot(p.dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	file, err := root.OpenFile(path.Join(p.folder, logName), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	log, _ := io.ReadAll(io.LimitReader(file, maxLog))
	return log
}

// Language goes by the file's name, or else by its #! line.
func (f File) Language() scan.Language { return scan.Detect(f.Path, f.Source) }

// HasProbes reports whether the file is in a language whose execution is measured.
func (f File) HasProbes() bool {
	return slices.Contains([]scan.Language{scan.Python, scan.Go}, f.Language())
}
