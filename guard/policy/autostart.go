package policy

import "github.com/acrec/acrec/bus/event"

// StartupFiles returns a section that denies the files which a shell, git or the system runs later.
func StartupFiles(run *event.RunStart) *Paths {
	p, err := Parse("start-up files", []byte(`{extends: none, files: {write: {deny: ["@autostart", "@git-hooks"]}}}`))
	if err != nil {
		panic(err) // the text is compiled in
	}
	return p.Bind(run).Write
}
