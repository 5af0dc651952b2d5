package scan

import (
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	maxChoices      = 12   // values kept for one variable, the worst first
	maxCombinations = 64   // of the values of one command's variables
	maxFields       = 4096 // words of one command
)

// variables holds every value that each variable may have.
type variables map[string][]expand.Variable

func scalar(text string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: limitLength(text)}
}

func array(items []string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.Indexed, List: items}
}

func (sh *shellWalker) set(name string, values ...expand.Variable) {
	if n := len(sh.undo); n > 0 {
		if _, noted := sh.undo[n-1][name]; !noted {
			sh.undo[n-1][name] = sh.vars[name]
		}
	}
	if len(values) > maxChoices {
		values = sh.worstFirst(values)
	}
	var distinct []expand.Variable
	for _, v := range values {
		same := func(w expand.Variable) bool { return v.Str == w.Str && slices.Equal(v.List, w.List) }
		if len(distinct) < maxChoices && !slices.ContainsFunc(distinct, same) {
			distinct = append(distinct, v)
		}
	}
	sh.vars[name] = distinct
	sh.cwd = sh.workingFolders()[0].Str
}

func (sh *shellWalker) worstFirst(values []expand.Variable) []expand.Variable {
	var worst, rest []expand.Variable
	for _, v := range values {
		if sh.isHazard(v) {
			worst = append(worst, v)
		} else {
			rest = append(rest, v)
		}
	}
	return append(worst, rest...)
}

func (sh *shellWalker) isHazard(v expand.Variable) bool {
	isTainted := strings.ContainsAny(v.Str, secret+downloaded)
	return isTainted || isRemote(v.Str) || v.Str != "" && protectedFolder(sh.resolve(v.Str)) != ""
}

func (sh *shellWalker) assign(a *syntax.Assign) {
	befores := []expand.Variable{{}}
	if old := sh.valuesOf(sh.referent(a.Name.Value)); (a.Append || a.Index != nil) && len(old) > 0 {
		befores = old
	}
	var values []expand.Variable
	for _, added := range sh.assigned(a) {
		for _, before := range befores {
			switch {
			case a.Array != nil:
				values = append(values, array(slices.Concat(before.List, added.List)))
			case a.Index != nil && len(before.List) > 0: // the other items stay
				values = append(values, before, scalar(added.Str))
			case a.Index != nil:
				values = append(values, scalar(added.Str))
			default:
				values = append(values, scalar(before.Str+added.Str))
			}
		}
	}
	sh.assignments++
	if sh.exportsAll {
		sh.exported[a.Name.Value] = true
	}
	sh.store(a.Name.Value, values...)
}

// assigned returns what the right side of an assignment may be.
func (sh *shellWalker) assigned(a *syntax.Assign) (values []expand.Variable) {
	if a.Array == nil {
		for _, text := range sh.texts(a.Value, expand.Literal) {
			values = append(values, scalar(text))
		}
		return values
	}
	var words []*syntax.Word
	for _, element := range a.Array.Elems {
		if element.Value != nil {
			words = append(words, element.Value)
		}
	}
	for _, items := range sh.fields(words) {
		values = append(values, array(items))
	}
	return values
}

func (sh *shellWalker) declare(c *syntax.DeclClause) string {
	out := secret // with no name, it prints the environment
	var options []string
	for _, a := range c.Args {
		if a.Name == nil {
			options = append(options, sh.text(a.Value))
		} else {
			out = ""
			sh.declareOne(c.Variant.Value, options, a)
		}
	}
	return out
}

func (sh *shellWalker) declareOne(builtin string, options []string, a *syntax.Assign) {
	name, declares := a.Name.Value, among(builtin, "local declare typeset")
	isLocal := declares && sh.calls > 0 && !hasOption(options, "gp", "")
	if isLocal {
		sh.locals = append(sh.locals, sh.restoring(name, referenceKey+name, readonlyKey+name))
	}
	if builtin == "export" || hasOption(options, "x", "") {
		sh.exported[name] = true
	}
	switch outer := sh.valuesOf(name); {
	case declares && hasOption(options, "n", "") && !a.Naked:
		sh.set(referenceKey+name, sh.assigned(a)...)
	case !a.Naked:
		sh.assign(a)
	case isLocal && len(outer) > 0:
		sh.set(name, slices.Concat(unset(name), outer)...) // bash hides the outer value, and dash does not
	}
	if builtin == "readonly" || hasOption(options, "r", "") {
		sh.set(readonlyKey+name, scalar(name))
	}
}

// readInto gives the variable of a "read" each line of an input that is known.
func (sh *shellWalker) readInto(builtin string, names []string, in string) {
	values := []expand.Variable{scalar(derived(in))}
	readsWholeLines := builtin == "read" && len(names) == 1
	if readsWholeLines && in != "" && isKnown(in) {
		values = nil
		for line := range strings.Lines(in) {
			values = append(values, loopItem(strings.TrimSpace(line)))
		}
	}
	for _, name := range names {
		sh.store(name, values...)
	}
}

// loopItem makes a loop's variable. In `for f in *`, $f is one file, so `rm $f` must not read as `rm *`.
func loopItem(item string) expand.Variable {
	if path.Base(item) == "*" {
		item += "*"
	}
	return scalar(item)
}

func (sh *shellWalker) loopVariable(loop syntax.Loop) {
	if over, ok := loop.(*syntax.WordIter); ok {
		var values []expand.Variable
		var items []string
		for _, params := range sh.vars[paramsKey] {
			items = append(items, params.List...)
		}
		if over.InPos.IsValid() {
			items = slices.Concat(sh.fields(over.Items)...)
		}
		for _, item := range items {
			values = append(values, loopItem(item))
		}
		sh.set(over.Name.Value, values...)
	}
}

// fields returns each list of arguments that words may become.
func (sh *shellWalker) fields(words []*syntax.Word) [][]string {
	var all [][]string
	sh.expansions(words, func(config *expand.Config) {
		argv := []string{}
		for _, word := range words {
			argv = appendFields(argv, config, word)
		}
		all = append(all, argv)
	})
	return all
}

// appendFields takes a word that cannot be expanded as unknown. The expander
// panics on some, such as a pattern cut in the middle of a character.
func appendFields(argv []string, config *expand.Config, word *syntax.Word) (all []string) {
	defer func() {
		if recover() != nil {
			all = append(argv, unknown)
		}
	}()
	for field, err := range expand.FieldsSeq(config, word) {
		if err != nil || len(argv) >= maxFields {
			return append(argv, unknown)
		}
		argv = append(argv, field)
	}
	return argv
}

// texts returns each text that a word may become.
func (sh *shellWalker) texts(word *syntax.Word, how func(*expand.Config, *syntax.Word) (string, error)) []string {
	if word == nil {
		return []string{""}
	}
	var all []string
	sh.expansions([]*syntax.Word{word}, func(config *expand.Config) {
		defer func() { _ = recover() }() // as in appendFields
		all = append(all, unknown)
		if text, err := how(config, word); err == nil {
			all[len(all)-1] = text
		}
	})
	return all
}

func (sh *shellWalker) text(word *syntax.Word) string { return sh.texts(word, expand.Literal)[0] }

func (sh *shellWalker) document(r *syntax.Redirect) string {
	if delimiter := r.Word.Lit(); r.Hdoc != nil && (delimiter == "" || strings.Contains(delimiter, `\`)) {
		return r.Hdoc.Lit() // a quoted delimiter turns expansion off
	}
	return limitLength(strings.Join(sh.texts(r.Hdoc, expand.Document), "\n"))
}

// expansions calls use once for each choice of the values of the words' variables.
func (sh *shellWalker) expansions(words []*syntax.Word, use func(*expand.Config)) {
	view := &view{shellWalker: sh, outputs: map[syntax.Node]string{}, defaulted: map[string]bool{}, strides: map[string]int{}, choices: 1}
	for _, word := range words {
		syntax.Walk(word, view.prepare)
	}
	for ; view.choice < view.choices; view.choice++ {
		use(&expand.Config{Env: view, CmdSubst: view.output, ProcSubst: view.pipe})
	}
}

// A view is the environment for one expansion: it picks one of the values that each variable may have.
type view struct {
	*shellWalker
	outputs         map[syntax.Node]string
	defaulted       map[string]bool
	choice, choices int
	// strides says after how many choices each variable takes its next value, so that all combinations come up.
	strides map[string]int
}

// vary has a variable take each of its values. Past maxCombinations, it does so in step with the first.
func (v *view) vary(name string) {
	name = v.keyOf(name)
	switch n := len(v.vars[name]); {
	case n < 2, v.strides[name] > 0:
	case v.choices*n <= maxCombinations:
		v.strides[name], v.choices = v.choices, v.choices*n
	default:
		v.strides[name], v.choices = 1, max(v.choices, n)
	}
}

// prepare walks each substitution once, whether or not the expander comes to it.
func (v *view) prepare(node syntax.Node) bool {
	defer func(line int) { v.line = line }(v.line)
	switch n := node.(type) {
	case *syntax.CmdSubst:
		v.outputs[n] = v.subshell(n.Stmts, unknown)
		return false
	case *syntax.ProcSubst:
		v.outputs[n] = v.subshell(n.Stmts, unknown)
		return false
	case *syntax.Lit:
		if strings.HasPrefix(n.Value, "~") {
			v.vary("HOME")
		}
	case *syntax.ParamExp:
		if n.Param != nil {
			v.vary(n.Param.Value)
			v.defaulted[n.Param.Value] = n.Exp != nil && among(n.Exp.Op.String(), "- :- = :=")
		}
	}
	return true
}

func (v *view) output(w io.Writer, n *syntax.CmdSubst) error {
	_, err := io.WriteString(w, v.outputs[n])
	return err
}

func (v *view) pipe(n *syntax.ProcSubst) (string, error) {
	name := "/dev/fd/" + strconv.Itoa(len(v.files))
	v.files[name] = v.outputs[n]
	return name, nil
}

// Get implements expand.Environ.
func (v *view) Get(name string) expand.Variable {
	key := v.keyOf(name)
	var chosen expand.Variable
	values := v.vars[key]
	if len(values) > 0 {
		chosen = values[v.choice/max(v.strides[key], 1)%len(values)]
	}
	position, _ := strconv.Atoi(name)
	switch text := v.environment(v.referent(name)); {
	case len(values) > 0 && key != paramsKey:
		return chosen
	case name == "IFS":
		return scalar(" \t\n")
	case strings.HasPrefix(name, "HOME "): // ~user, which would be looked up on this host
		return scalar(home)
	case (name == "@" || name == "*") && chosen.Kind == expand.Indexed:
		return chosen
	case position > 0 && position <= len(chosen.List):
		return scalar(chosen.List[position-1])
	case v.defaulted[name] && text == unknown:
		return expand.Variable{}
	default:
		return scalar(text)
	}
}

// Each implements expand.Environ.
func (*view) Each(func(string, expand.Variable) bool) {}

// Set implements expand.WriteEnviron, for ${name:=default}.
func (v *view) Set(name string, value expand.Variable) error {
	v.store(name, value)
	return nil
}
