package redact

import (
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/guard/shell"
)

const (
	// maxDepth bounds scripts within scripts. Deeper ones are masked as free text.
	maxDepth = 8
	// maxScript is twice the longest argument that Linux takes. Longer text is not parsed.
	maxScript = 256 << 10
)

// A word is one argument of a command, without its quotes.
type word struct {
	text string
	hide markSecret
	// inProse means that the word stands in free text, which may be no command at all.
	inProse bool
}

// mayBeProse keeps the last word of "vault login works" from being taken for a secret.
func (w word) mayBeProse() bool { return w.inProse && isWord(strings.TrimRight(w.text, ".,:")) }

func (w word) hideFrom(start int) { w.hide(start, len(w.text)) }

func (w word) isOption() bool { return len(w.text) > 1 && w.text[0] == '-' }

// from returns the rest of the word.
func (w word) from(start int) word { return word{w.text[start:], w.hide.from(start), w.inProse} }

func (f finder) deeper() finder { return finder{f.values, f.depth + 1, f.prompts} }

// withoutWords drops the known values that are ordinary words, as in DB_PASSWORD=postgres.
func (f finder) withoutWords() finder {
	return finder{slices.DeleteFunc(slices.Clone(f.values), isWord), f.depth, f.prompts}
}

// argv returns the masked arguments, which are argv itself if nothing changed, and their secrets.
func (f finder) argv(argv []string) (masked, secrets []string) {
	if !slices.ContainsFunc(argv, f.suspectsArgument) {
		return argv, nil
	}
	found, words := make([]marks, len(argv)), make([]word, len(argv))
	for i, arg := range argv {
		found[i].text = arg
		words[i] = word{text: arg, hide: found[i].hide}
	}
	f.command(words)
	masked = make([]string, len(argv))
	for i, arg := range argv {
		text, own := found[i].split(0, len(arg))
		masked[i], secrets = text, append(secrets, own...)
	}
	if slices.Equal(masked, argv) {
		return argv, secrets
	}
	return masked, secrets
}

func (f finder) suspectsArgument(arg string) bool {
	isShortProgram := len(arg) == 2 || byteAt(arg, len(arg)-3) == '/'
	if isShortProgram && toolsByProgram()[path.Base(arg)] != nil {
		return true
	}
	return isOptionHint(arg) || f.suspects(arg)
}

// suspects reports whether text is worth a closer look. Quotes could split a known value.
func (f finder) suspects(text string) bool {
	if f.prompts != nil && f.prompts.Mentioned(text) {
		return true
	}
	if strings.Contains(text, escape) {
		return true
	}
	return hintsIn(text) != 0 || slices.ContainsFunc(f.values, func(value string) bool {
		return strings.Contains(text, value) || strings.ContainsAny(text, `'"\`)
	})
}

// command finds the secrets in the words of one command.
func (f finder) command(words []word) {
	findByPlace(words)
	f.findPrompts(words)
	scripts := scriptsAmong(words)
	for i, w := range words {
		switch {
		case scripts[i]:
			f.deeper().script(w.text, w.hide)
		case i == 0: // the program, which is compared with the kernel's path
			f.withoutWords().argument(w)
		default:
			f.argument(w)
		}
	}
}

// scriptRunners take a shell command as an argument.
var scriptRunners = strings.Fields("eval ssh su runuser watch trap")

// scriptsAmong says which words are scripts themselves. A shell may be run by
// another program, as in `sudo sh -c SCRIPT`.
func scriptsAmong(words []word) []bool {
	const mostOptions = 16
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.text
	}
	scripts := make([]bool, len(words))
	afterRunner := false
	for i, text := range texts {
		if at, ok := shell.ScriptIndex(texts[i:min(i+mostOptions, len(texts))]); ok {
			scripts[i+at] = true
		}
		if afterRunner && strings.ContainsAny(text, " \n") {
			scripts[i] = true
		}
		afterRunner = afterRunner || slices.Contains(scriptRunners, path.Base(text))
	}
	return scripts
}

// argument finds the secrets within one word. In NAME=VALUE the value is all the
// rest of the word, also after another name, as in --env=PASSWORD=two words.
func (f finder) argument(w word) {
	f.text(w.text, w.hide)
	for i := 0; i < len(w.text) && !isOneOf(w.text[i], " \t\n?&;{"); i++ {
		if w.text[i] != '=' {
			continue
		}
		if pinnedVersion().MatchString(w.text[i:]) {
			return
		}
		name := nameBefore(w.text, i)
		endsPath := byteAt(w.text, i-len(name)-1) == '/'
		if !endsPath && isSecret(name, w.text[i+1:]) {
			w.hideFrom(i + 1)
			return
		}
	}
}

// pinnedVersion ends a requirement such as secretstorage==3.3.3.
var pinnedVersion = lazyregexp.New(`^==\d+\.[\w.*]+$`)

// hideSlashOption hides the secret in /password:X, as programs from Windows take it.
// In a volume such as /secrets:/run/secrets, a path follows the colon.
func hideSlashOption(w word) {
	option, value, _ := strings.Cut(w.text, ":")
	name := nameBefore(option, len(option))
	if option != "/"+name || strings.HasPrefix(value, "/") {
		return
	}
	if isSecret(name, value) {
		w.hideFrom(len(option) + 1)
	}
}

// script finds the secrets in shell text. It hides nothing but literal parts of words,
// so the commands and expansions of a script stay readable.
func (f finder) script(script string, hide markSecret) {
	if !f.suspects(script) {
		return
	}
	if f.depth > maxDepth || len(script) > maxScript {
		f.text(script, hide)
		return
	}
	commands, err := shell.Commands(script)
	if err != nil {
		f.text(script, hide)
		return
	}
	f.withoutWords().knownValues(script, hide)
	defaultValue.find(script, hide)
	var previous []word
	for i, command := range commands {
		words := literalWords(script, command, hide)
		f.command(words)
		end := command[len(command)-1].End
		hideRedirected(words, script[end:], hide.from(end))
		if i > 0 && isPiped(script, commands[i-1], command) {
			hidePiped(previous, words)
		}
		previous = words
	}
	f.betweenWords(script, commands, hide)
}

func literalWords(script string, command []shell.Word, hide markSecret) []word {
	words := make([]word, len(command))
	for i, parsed := range command {
		literal := parsed.Literal(script)
		words[i] = word{text: literal.Text, hide: func(start, end int) {
			for _, source := range literal.Sources[start:end] {
				hide(source.Start, source.End)
			}
		}}
	}
	return words
}

// betweenWords treats the rest of a script, such as here-documents and comments, as free text.
func (f finder) betweenWords(script string, commands [][]shell.Word, hide markSecret) {
	words := slices.Concat(commands...)
	slices.SortFunc(words, func(a, b shell.Word) int { return a.Start - b.Start })
	done := 0
	for _, w := range append(words, shell.Word{Start: len(script)}) {
		if w.Start > done+1 {
			f.text(script[done:w.Start], hide.from(done))
		}
		done = max(done, w.End)
	}
}

func isPiped(script string, from, to []shell.Word) bool {
	end, start := from[len(from)-1].End, to[0].Start
	return end < start && strings.Trim(script[end:start], " \t\n\\") == "|"
}

// findByPlace hides the words that are secrets because of what stands before them.
func findByPlace(words []word) {
	// The name of a setting follows soon, as in `git config --global NAME VALUE`.
	const reach = 3
	lastSetting := -1
	for i, w := range words[:max(0, len(words)-1)] {
		name, next := nameBefore(w.text, len(w.text)), words[i+1]
		isOption := w.isOption() && name == w.text
		isSetting := i <= lastSetting && !strings.HasSuffix(w.text, "/"+name)
		if isOption || isSetting && !next.mayBeProse() {
			hideValueOf(name, next)
		}
		if startsSetting(w.text) {
			lastSetting = i + reach
		}
	}
	for i, w := range words {
		hideSlashOption(w)
		hideSplitHeader(words, i)
	}
	prompts := findToolSecrets(words)
	guessSecrets(words, prompts)
}

// hideSplitHeader hides the secret in `curl -H X-Token: X`, from a log that has lost the quotes.
func hideSplitHeader(words []word, at int) {
	text, hasColon := strings.CutSuffix(words[at].text, ":")
	rest := words[at+1:]
	if !hasColon || len(rest) == 0 {
		return
	}
	name := nameBefore(text, len(text))
	afterOption := at > 0 && slices.Contains([]string{"-H", "--header"}, words[at-1].text)
	hasScheme := len(rest) > 1 && kindOf(name) == header && isScheme(rest[0].text)
	if hasScheme {
		rest = rest[1:]
	}
	isHeader := hasScheme || afterOption || text == "--header="+name
	if isHeader && !rest[0].mayBeProse() && !strings.Contains(rest[0].text, "://") {
		hideValueOf(name, rest[0])
	}
}

// settingWords come before a name and a value, as in `npm config set NAME VALUE`.
var settingWords = strings.Fields("config configure set setx setenv set-env --setenv --arg")

// startsSetting also knows `CONFIG SET` and `netlify env:set`.
func startsSetting(text string) bool {
	verb := text[strings.LastIndexByte(text, ':')+1:]
	return slices.ContainsFunc(settingWords, func(word string) bool { return strings.EqualFold(word, verb) })
}

func hideValueOf(name string, value word) {
	isMount := strings.HasPrefix(value.text, "id=") // docker build --secret id=npm,src=.npmrc
	isOther := isFlag(value.text) || startsSetting(value.text) || isMount
	if !isOther && isSecret(name, value.text) {
		value.hideFrom(0)
	}
}

var flag = lazyregexp.New(`^(?:--[a-z][a-z0-9-]*(?:=|$)|--$|-[A-Za-z]$|-[a-z][a-z_-]*(?:=|$)|-[A-Za-z][/.])`)

// isFlag tells the next option from a secret that starts with a dash, such as -x9K!.
func isFlag(text string) bool { return strings.HasPrefix(text, "-") && flag().MatchString(text) }
