package scan

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

const pathObject = "pathlib.Path()"

// A call is a function or a method with its arguments.
type call struct {
	name     string
	receiver value
	args     []value
	keywords map[string]value
}

func (c call) find(position int, keyword string) (value, bool) {
	if position >= 0 && position < len(c.args) {
		return c.args[position], true
	}
	v, ok := c.keywords[keyword]
	return v, ok
}

func (c call) arg(position int, keyword string) value {
	if v, ok := c.find(position, keyword); ok {
		return v
	}
	return plain(unknown)
}

func (c call) inputs() []string {
	return texts(slices.Concat(c.args, slices.Collect(maps.Values(c.keywords))))
}

func (p *program) call(n *node) value {
	var c call
	var callee value
	if target := n.kid("func"); target.Kind == "Attribute" {
		c.receiver = p.eval(target.kid("value"))
		callee = p.attribute(c.receiver, target.Text)
	} else {
		callee = p.eval(target)
	}
	c.name, c.args, c.keywords = callee.name, p.sequence(n.all("args")), p.keywords(n.all("keywords"))
	p.at(n.Line)
	p.grow(n.kid("func").kid("value"), c)
	return p.invoke(callee, c)
}

func (p *program) invoke(callee value, c call) value {
	if c.name = callee.name; !p.step() {
		return plain(unknown)
	}
	if f := callee.function; f != nil && p.calls < maxDepth {
		if f.calls++; f.calls <= maxCalls {
			defer p.at(p.line)
			return p.follow(f, c)
		}
	}
	if callee.fields != nil { // a class
		p.invoke(value{function: callee.fields["__init__"].function}, c)
		return value{text: derived(c.inputs()...), fields: callee.fields}
	}
	if r, ok := p.ruleFor(c.name); ok {
		line := p.line
		return value{text: r.judge(p, c), name: c.name + "()", line: line}
	}
	p.callback(c)
	if v, ok := p.entries(c); ok {
		return v
	}
	if v, ok := contents(c); ok {
		return v
	}
	return p.compute(c)
}

// compute stands for the result of a harmless call.
func (p *program) compute(c call) value {
	switch first := c.arg(0, ""); {
	case among(c.name, "__import__ importlib.import_module"):
		return value{text: unknown, name: first.text}
	case c.name == "getattr":
		return p.attribute(first, c.arg(1, "").text)
	case among(c.name, "str os.fspath"):
		return plain(first.text)
	case among(c.name, "os.getenv os.environ.get os.Getenv"):
		if fallback, ok := c.find(1, "default"); ok && p.environment(first.text) == unknown {
			return fallback
		}
		return plain(p.environment(first.text))
	case c.name == "os.Environ":
		return plain(secret)
	case among(c.name, "open os.ReadFile os.Open"):
		p.overwritten(c)
		return value{text: derived(p.content(first.text)), fields: map[string]value{"name": first}}
	case c.name == "dict":
		return value{text: derived(c.inputs()...), fields: c.keywords}
	case among(c.name, "ctypes.CDLL ctypes.cdll.LoadLibrary urllib.request.build_opener paramiko.SSHClient httplib2.Http"):
		return value{text: unknown, name: c.name + "()"}
	case c.name == "shlex.split":
		return split(first.text)
	case c.name == "fmt.Sprintf" && len(c.args) > 0:
		return plain(fill(first.text, "%s %d %v", c.args[1:]))
	case c.name == "os.chdir", c.name == "os.Chdir":
		p.cwd = p.resolve(first.text)
	}
	if text, ok := p.location(c); ok {
		return value{text: text, name: pathObject}
	}
	return p.method(c)
}

func (p *program) overwritten(c call) {
	if mode, _ := c.find(1, "mode"); strings.ContainsAny(mode.text, "wa+") {
		p.overwrites(c.arg(0, "file").text)
	}
}

// location stands for the result of a call that makes a path.
func (p *program) location(c call) (string, bool) {
	switch first := c.arg(0, "").text; {
	case among(c.name, "pathlib.Path os.path.join path/filepath.Join"):
		return cmp.Or(joinPath(texts(c.args)...), "."), true
	case among(c.name, "pathlib.Path.home os.UserHomeDir"):
		return home, true
	case among(c.name, "pathlib.Path.cwd os.getcwd os.Getwd"):
		return p.cwd, true
	case among(c.name, "os.path.abspath os.path.realpath"):
		return p.resolve(first), true
	case c.name == "os.path.normpath", c.name == "path/filepath.Clean":
		return first, true
	case c.name == pathObject+".joinpath", c.name == pathObject+".as_posix":
		return joinPath(append([]string{c.receiver.text}, texts(c.args)...)...), true
	case c.name == "os.path.dirname" && isKnown(first):
		return path.Dir(first), true
	case among(c.name, "os.path.expanduser os.path.expandvars"):
		return expandHome(first), true
	case c.name == pathObject+".expanduser":
		return expandHome(c.receiver.text), true
	case c.name == pathObject+".resolve", c.name == pathObject+".absolute":
		return p.resolve(c.receiver.text), true
	case among(c.name, "tempfile.gettempdir os.TempDir"):
		return "/tmp", true
	}
	return "", false
}

func expandHome(name string) string {
	if first, rest, _ := strings.Cut(name, "/"); among(first, "~ $HOME ${HOME}") {
		return home + "/" + rest
	}
	return name
}

func (p *program) method(c call) value {
	switch text := c.receiver.text; {
	case c.name == ".split" && len(c.args) == 0:
		return split(text)
	case c.name == ".format" && len(c.keywords) == 0:
		return plain(fill(text, "{}", c.args))
	case c.name == ".join" && c.arg(0, "").items != nil:
		return plain(strings.Join(texts(c.args[0].items), text))
	case c.name == ".write" && c.receiver.fields != nil && strings.Contains(c.arg(0, "").text, downloaded):
		p.write(c.receiver.fields["name"].text, downloaded)
	case among(c.name, ".strip .encode .decode"):
		return plain(text)
	case strings.HasPrefix(c.name, pathObject+".read_"), c.name == pathObject+".open":
		return plain(derived(p.content(text)))
	}
	return plain(derived(append(c.inputs(), c.receiver.text)...))
}

func split(text string) value {
	v := plain(derived(text))
	for word := range strings.FieldsSeq(text) {
		v.items = append(v.items, plain(strings.Trim(word, `"'`)))
	}
	return v
}
