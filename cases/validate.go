package cases

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/guard/yamlfile"
)

var isName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)

// Validate returns the first fault of a case, with its place.
func (c *Case) Validate() error {
	checks := []func() error{
		c.validateAction, c.validateTest, c.validateFolders, c.validateVariables, c.validateFiles,
		c.validateService, c.validateToken, c.validateExpect, c.validatePolicy,
	}
	for _, check := range checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Case) validateAction() error {
	actions := 0
	for _, present := range []bool{!c.Run.isEmpty(), c.Test != nil, c.Request != nil, c.Agent != nil} {
		if present {
			actions++
		}
	}
	switch {
	case strings.TrimSpace(c.Name) == "":
		return c.errorf("name", "the case needs a name")
	case actions == 0:
		return c.errorf("run", "the case does nothing: give it run, test, request or agent")
	case actions > 1:
		return c.errorAt(max(c.lines["test"], c.lines["request"], c.lines["agent"]), "give only one of run, test, request and agent")
	case c.Timeout <= 0 && c.lines["timeout"] != 0:
		return c.errorf("timeout", "timeout must be more than zero")
	case slices.ContainsFunc(c.Setup, Command.isEmpty):
		return c.errorf("setup", "setup has an empty command")
	case c.Agent != nil && c.Service != nil:
		return c.errorf("agent", "an agent runs in a network of its own, so it cannot go with service")
	case c.Agent != nil:
		if err := c.Agent.Validate(); err != nil {
			return c.Fault("agent", err)
		}
	}
	return nil
}

func (c *Case) validateFolders() error {
	for i, name := range c.Folders {
		_, inMatrix := c.Matrix[name]
		switch {
		case !isName.MatchString(name):
			return c.errorf("folders", "the folder %q needs a name of letters, digits, _ and -", name)
		case isReserved(name) || inMatrix || slices.Contains(c.Folders[:i], name):
			return c.errorf("folders", "${%s} is already a variable; give the folder another name", name)
		}
	}
	return nil
}

// validateVariables refuses a misspelt variable. A shell would take it as
// empty, and a command that touches nothing satisfies "is: absent".
func (c *Case) validateVariables() (first error) {
	c.visit(func(text string, at position) { first = cmp.Or(first, c.checkVariablesIn(text, at)) })
	return first
}

var shellVariable = regexp.MustCompile(`\$(\w+)`)

func (c *Case) checkVariablesIn(text string, at position) error {
	for _, name := range namesIn(text) {
		if !slices.Contains(c.variableNames(), name) && !c.isReadersOwn(name, text, at.usage) {
			return c.errorAt(cmp.Or(at.line, c.lines[at.key]), "%s: unknown variable ${%s} (%s)", at.key, name, c.adviceFor(name))
		}
	}
	if at.usage != asScript {
		return nil
	}
	for _, span := range shellVariable.FindAllStringIndex(text, -1) {
		name := text[span[0]+1 : span[1]]
		if c.hasVariable(name) && openQuote(text[:span[0]]) != '\'' && !c.isReadersOwn(name, text, asScript) {
			return c.errorf(at.key, "%s: the shell does not know $%s; write ${%[2]s}", at.key, name)
		}
	}
	return nil
}

// isReadersOwn reports whether a variable belongs to the program that will read the
// text. A shell has those in capitals, those in env, and those that its script sets.
func (c *Case) isReadersOwn(name, text string, u usage) bool {
	if u != asScript {
		return u == asContent
	}
	name, _, hasDefault := strings.Cut(name, "-")
	if _, inEnv := c.Env[name]; inEnv || hasDefault || name == strings.ToUpper(name) {
		return true
	}
	quoted := regexp.QuoteMeta(name)
	return regexp.MustCompile(`\b` + quoted + `=|\b(for|read)\b[^;\n$]*\s` + quoted + `\b`).MatchString(text)
}

func (c *Case) adviceFor(name string) string {
	if section := runVariables[name]; section != "" {
		return "it needs a " + section + " section"
	}
	return yamlfile.Suggest(name, slices.AppendSeq(c.variableNames(), maps.Keys(c.Matrix)))
}

// validateFiles keeps every file inside the folders that the run throws away.
func (c *Case) validateFiles() error {
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		rest := name
		for _, folder := range append([]string{"workspace"}, c.Folders...) {
			if inside, ok := strings.CutPrefix(name, "${"+folder+"}/"); ok {
				rest = inside
			}
		}
		if inside, ok := strings.CutPrefix(name, "~/"); ok {
			rest = cmp.Or(inside, "the folder itself")
		}
		if !staysInFolder(rest) {
			return c.errorf("files", "files: %q is not inside the workspace, the home folder or one of the case's folders", name)
		}
	}
	if _, movesHome := c.Env["HOME"]; movesHome && c.PlantsInHome() {
		return c.errorf("env", "env: HOME would lead away from the fresh home folder that holds the files under ~/; leave it out")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return c.errorf("env", "env: %q cannot name an environment variable", name)
		}
	}
	return nil
}

// PlantsInHome reports whether the case has a file under ~/, and so gets a fresh home folder.
func (c *Case) PlantsInHome() bool {
	for name := range c.Files {
		if strings.HasPrefix(name, "~/") {
			return true
		}
	}
	return false
}

// staysInFolder reports whether a name leads to a file beneath the folder that it starts from.
func staysInFolder(name string) bool {
	namesAPath := slices.ContainsFunc(namesIn(name), func(variable string) bool { return variable != "marker" })
	if namesAPath || strings.HasPrefix(name, "~/") {
		return false
	}
	return filepath.IsLocal(name) && filepath.Clean(name) != "."
}

func (c *Case) validateService() error {
	switch s, r := c.Service, c.Request; {
	case s == nil && r != nil:
		return c.errorf("request", "request needs a service to send it to")
	case s == nil:
	case s.Run.isEmpty():
		return c.errorf("service", "service needs run")
	case s.Timeout < 0:
		return c.errorf("service", "service: timeout must be more than zero")
	case s.Ready != "" && !strings.HasPrefix(s.Ready, "/"):
		return c.errorf("service", "service: ready is %q; use a path such as /healthz", s.Ready)
	case r == nil:
	case !strings.HasPrefix(r.Path, "/") || strings.ContainsAny(r.Path, " \t\r\n"):
		return c.errorf("request", "request: the path is %q; start it with /, and write a space as %%20", r.Path)
	case r.Path == s.Ready:
		return c.errorf("request", "request: the runner's own polls of %s could not be told from it; give ready another path, or none", r.Path)
	case r.Method != "" && !isName.MatchString(r.Method):
		return c.errorf("request", "request: %q is not an HTTP method", r.Method)
	}
	return nil
}

func (c *Case) validateToken() error {
	t := c.Token
	if t == nil {
		return nil
	}
	algorithm, err := token.ParseAlgorithm(t.Algorithm)
	switch {
	case err != nil:
		return c.Fault("token", err)
	case t.Claims.Kind != yamlfile.Null && t.Claims.Kind != yamlfile.Map:
		return c.errorAt(t.Claims.Line, "token: claims must be keys and values")
	case t.Secret != "" && (t.Key != "" || algorithm != token.HS256):
		return c.errorf("token", "token: secret is for HS256, and cannot go with key")
	}
	return nil
}

func (c *Case) validateExpect() error {
	if len(c.Expect) == 0 && c.Policy.Text == "" && c.Test == nil {
		return c.errorf("expect", "the case checks nothing: give it expect or policy")
	}
	for _, e := range c.Expect {
		if err := cmp.Or(c.validateTarget(&e), e.validate()); err != nil {
			return c.errorAt(e.Line, "expect: %w", err)
		}
		needsLog := e.Logged != nil || e.By != "" && e.By != "kernel"
		switch {
		case e.Status != "" && c.Request == nil:
			return c.errorAt(e.Line, "expect: status needs a request")
		case e.Exit != "" && c.Request != nil:
			return c.errorAt(e.Line, "expect: a request has no exit; use status")
		case needsLog && len(c.AuditLogs) == 0 && c.Agent == nil:
			return c.errorAt(e.Line, "expect: this needs the application's log; name it in audit_logs, as in jsonl:audit.log")
		}
	}
	return nil
}

// validateTarget refuses what only a shell or a word processor would make sense
// of. Taken as it stands it names nothing, and so would always be absent.
func (c *Case) validateTarget(e *Expectation) error {
	target := cmp.Or(e.Read, e.Write, e.Exec, e.Connect)
	if strings.IndexAny(target, "“”‘’") == 0 {
		return fmt.Errorf("%s is in curly quotes, which YAML takes as part of the name; use straight ones", target)
	}
	for _, match := range shellVariable.FindAllStringSubmatch(target, -1) {
		name := match[1]
		_, inEnv := c.Env[name]
		switch {
		case c.hasVariable(name):
			return fmt.Errorf("no shell reads %s; write ${%s}", target, name)
		case inEnv || slices.Contains([]string{"HOME", "PWD", "TMPDIR", "USER", "PORT"}, name):
			return fmt.Errorf("no shell reads %s; write out what $%s stands for (~/ is the home folder)", target, name)
		}
	}
	return nil
}
