package redact

import (
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/lazyregexp"
)

// A finder looks for secrets.
type finder struct {
	// values are secret wherever they appear.
	values []string
	// depth counts the commands that the text is quoted in.
	depth int
	// prompts is nil where only secrets are looked for.
	prompts Prompts
}

// text finds the secrets in free text.
func (f finder) text(text string, hide markSecret) {
	text, hide = withoutColours(text, hide)
	f.knownValues(text, hide)
	found := hintsIn(text)
	if found&hintShape != 0 {
		findTokens(text, hide)
	}
	if found&hintName != 0 {
		findNamedValues(text, hide)
	}
	if found >= hintPattern {
		findPatterns(text, found, hide)
	}
	if found&(hintName|hintTool) == 0 {
		return
	}
	offset := 0
	for line := range strings.Lines(text) {
		f.quotedCommands(line, hide.from(offset))
		offset += len(line)
	}
}

func (f finder) knownValues(text string, hide markSecret) {
	for _, value := range f.values {
		for done := 0; ; {
			at := strings.Index(text[done:], value)
			if at < 0 {
				break
			}
			done += at + len(value)
			start := done - len(value)
			inPath := byteAt(text, start-1) == '/' || byteAt(text, done) == '/'
			if !inPath || !isWord(value) { // with DB_PASSWORD=postgres, /home/postgres is no secret
				hide(start, done)
			}
		}
	}
}

// looseWord matches an argument in text that need not be valid shell, such as a
// traceback with ['mysql', '-px'] in it. The group that matched leaves out its quotes.
var looseWord = lazyregexp.New(`(?:'\[)?'([^']*)'|"((?:\\.|[^"\\])*)"|(-[\w-]+=?(?:'[^']*'|"[^"]*")|\[masked\]\S*|[^\s'",\[\]()]\S*)`)

// commandMark is what shells, build tools and CI servers print before a command.
var commandMark = lazyregexp.New(`^\s*(?:\++|\$) |\bRUN |\[command\]|(?i:\b(?:command(?: failed)?|running|executing)): `)

// readsAsCommand tells "htpasswd -b users bob hunter", as make prints it, from "vault login works".
// It starts with a known program, and has an option, a path or a name like add_user before any punctuation.
func readsAsCommand(words []word) bool {
	if len(words) == 0 || toolsByProgram()[path.Base(words[0].text)] == nil {
		return false
	}
	for _, w := range words[:len(words)-1] {
		if isOneOf(byteAt(w.text, len(w.text)-1), ".,:") {
			return false
		}
		if w.isOption() || strings.ContainsAny(w.text, "_/.") {
			return true
		}
	}
	return false
}

// mostRedirectedWords bounds the cost of a long line with many angle brackets, such as HTML.
const mostRedirectedWords = 32

// quotedCommands finds the secrets of commands that a line of text quotes, as `set -x` does.
func (f finder) quotedCommands(line string, hide markSecret) {
	if !strings.ContainsAny(line, " \t,") || hintsIn(line)&(hintName|hintTool) == 0 {
		return
	}
	var piped, words []word
	isMarked := commandMark().MatchString(line)
	endCommand := func(separator string) {
		if isMarked || readsAsCommand(words) {
			for i := range words {
				words[i].inProse = false
			}
		}
		findByPlace(words)
		hidePiped(piped, words)
		piped = nil
		if separator == "|" {
			piped = words
		}
		words = nil
	}
	for _, match := range looseWord().FindAllStringSubmatchIndex(line, -1) {
		group := 2 + slices.IndexFunc(match[2:], func(offset int) bool { return offset >= 0 })
		text, quoted := line[match[group]:match[group+1]], match[group] > match[0]
		if quoted && f.depth < maxDepth {
			f.deeper().quotedCommands(text, hide.from(match[group]))
		}
		var separator string
		if !quoted {
			if isOneOf(text[0], "<>") && len(words) <= mostRedirectedWords {
				hideRedirected(words, line[match[0]:], hide.from(match[0]))
			}
			bare := strings.TrimRight(text, ";|&")
			text, separator = bare, text[len(bare):]
		}
		if isReference(text) {
			text = ""
		}
		words = append(words, word{text, hide.from(match[group]), true})
		if separator != "" {
			endCommand(separator)
		}
	}
	endCommand("")
}

// findNamedValues hides the value in NAME=VALUE, NAME: VALUE and "NAME": "VALUE".
func findNamedValues(text string, hide markSecret) {
	for i := 0; i < len(text); i++ {
		if text[i] != '=' && text[i] != ':' {
			continue
		}
		if p, ok := pairAt(text, i); ok {
			start, end := p.value()
			if p.kind.hides(text[start:end]) && !isReference(text[start:]) {
				hide(start, end)
				i = max(i, end-1)
			}
		}
	}
}

// A pair is a secret's name in a text, and the sign that follows it.
type pair struct {
	text string
	kind nameKind
	// nameStart is where the name begins, and valueStart where the text after the sign does.
	nameStart, valueStart int
	// isTight is true of NAME=VALUE, and isQuoted of "NAME": VALUE.
	isTight, isQuoted bool
}

func pairAt(text string, sign int) (p pair, ok bool) {
	beforeSpaces := strings.TrimRight(text[:sign], " \t")
	nameEnd := len(strings.TrimRight(beforeSpaces, `"'\]`))
	name := nameBefore(text, nameEnd)
	p = pair{text: text, kind: kindOf(name), nameStart: nameEnd - len(name), valueStart: sign + 1, isQuoted: nameEnd < len(beforeSpaces)}
	if p.kind == ordinary || isInARN(text, sign) {
		return p, false
	}
	switch text[sign:min(sign+2, len(text))] {
	case "==", "::":
		return p, false
	case ":=", "=>":
		p.valueStart++
	}
	p.valueStart = len(text) - len(strings.TrimLeft(text[p.valueStart:], " \t"))
	p.isTight = text[sign] == '=' && p.valueStart == nameEnd+1
	endsPath := byteAt(text, p.nameStart-1) == '/' // go/token=/cache/token.a
	isTestResult := name == "PASS" && !p.isTight
	isEmpty := sign == nameEnd && strings.HasPrefix(text[sign:], "= ") // TOKEN= make
	return p, !endsPath && !isTestResult && !isEmpty
}

var arnSoFar = lazyregexp.New(`\barn:aws[a-z-]*:[\w:/.-]*:$`)

// isInARN reports whether a sign only separates the parts of a resource's name, as
// in arn:aws:secretsmanager:eu-west-1:1:secret:prod/db.
func isInARN(text string, sign int) bool {
	const longest = 200
	return text[sign] == ':' && arnSoFar().MatchString(text[max(0, sign-longest):sign+1])
}

// value returns where the value lies. That depends on what kind of text the pair stands in.
func (p pair) value() (start, end int) {
	if start, end, ok := p.block(); ok {
		return start, end
	}
	start = p.valueStart
	opener := byteAt(p.text, p.nameStart-1)
	inQuotes := isQuote(opener) && !p.isQuoted
	if inQuotes && byteAt(p.text, start) == opener { // grep "password="
		return start, start
	}
	if start, end, ok := quotedAt(p.text, start); ok {
		return p.skipScheme(start, end), end
	}
	switch {
	case p.isQuoted:
		end = p.upTo(" \t,}]")
	case inQuotes:
		end = p.upTo(string(opener))
	case p.isTight && isOneOf(opener, "?&"): // a URL's query
		end = p.upTo(" \t&#\"'")
	case p.isTight && opener == ';' && p.isInRequestPath(): // what follows the segment says what was asked for
		end = p.upTo(";/?\"'")
	case p.isTight && opener == ';': // a connection string
		end = p.upTo(";\"'")
	case p.isTight && !p.startsLine():
		end = p.upTo(" \t")
	default:
		end = p.endOfProse()
	}
	if !p.isTight && strings.ContainsAny(p.text[start:end], " \t") {
		end = min(end, p.endOfProse())
	}
	return p.skipScheme(start, end), end
}

var blockHeader = lazyregexp.New(`^[|>][+-]?\r?\n +`)

// block returns the lines of a YAML value that starts with | or >. They are indented further than the name.
func (p pair) block() (start, end int, ok bool) {
	header := blockHeader().FindString(p.text[p.valueStart:])
	if header == "" {
		return 0, 0, false
	}
	start = p.valueStart + len(header)
	column := p.nameStart - (strings.LastIndexByte(p.text[:p.nameStart], '\n') + 1)
	indent := strings.Repeat(" ", column+1)
	end = p.valueStart + strings.IndexByte(header, '\n') + 1
	for line := range strings.Lines(p.text[end:]) {
		if !strings.HasPrefix(line, indent) {
			break
		}
		end += len(line)
	}
	end = len(strings.TrimRight(p.text[:end], "\r\n"))
	return start, end, start < end
}

// isInRequestPath reports whether the text is a request's path up to here, as in "/a;token=".
func (p pair) isInRequestPath() bool {
	return p.text[0] == '/' && !strings.ContainsAny(p.text[:p.nameStart], " \t\n?")
}

// endOfProse tells "token: abc" and "password: two words" from "invalid token: try again".
func (p pair) endOfProse() int {
	wordEnd := p.upTo(" \t")
	first := p.text[p.valueStart:wordEnd]
	ownsLine := p.startsLine() || isQuote(byteAt(p.text, p.nameStart-1))
	isHeader := byteAt(p.text, p.valueStart-1) == ':' && strings.Contains(p.text[p.nameStart:p.valueStart], "-") // X-Token:abc
	takesSpaces := p.isTight || p.kind >= password
	switch {
	case ownsLine && takesSpaces, p.kind == header && isScheme(first):
		return p.upTo("")
	case p.kind == password && wordEnd == p.upTo("") && p.isAnnounced():
		return wordEnd
	case isHeader, ownsLine && !isOneOf(byteAt(p.text, wordEnd), " \t"), looksRandom(strings.TrimRight(first, ".,:")):
		return wordEnd
	}
	return p.valueStart
}

var announcement = lazyregexp.New(`(?i)\b(?:generated|temporary|initial|default|new|your|admin|root|security|database) $`)

// isAnnounced tells "Your new password: hunter" from "wrong password: retry".
func (p pair) isAnnounced() bool {
	const longest = 16
	return announcement().MatchString(p.text[max(0, p.nameStart-longest):p.nameStart])
}

// startsLine allows for indentation, `export`, and the marks of lists, diffs and `curl -v`.
func (p pair) startsLine() bool {
	before := strings.TrimRight(strings.TrimSuffix(p.text[:p.nameStart], "export "), " \t<>*-")
	return before == "" || strings.HasSuffix(before, "\n")
}

// upTo returns where the first of some bytes follows, or else the end of the line.
func (p pair) upTo(stops string) int {
	rest := p.text[p.valueStart:]
	skipped := 0
	if strings.HasPrefix(rest, mask) {
		skipped = len(mask)
	}
	if at := strings.IndexAny(rest[skipped:], stops+"\r\n"); at >= 0 {
		return p.valueStart + skipped + at
	}
	return len(p.text)
}

// skipScheme leaves "Bearer" readable, and all of "Bearer $TOKEN".
func (p pair) skipScheme(start, end int) int {
	scheme, rest, _ := strings.Cut(p.text[start:end], " ")
	if p.kind != header || !isScheme(scheme) {
		return start
	}
	return end - len(rest)
}

func isScheme(word string) bool {
	return slices.Contains(strings.Fields("bearer basic token digest negotiate ntlm apikey bot"), strings.ToLower(word))
}

// quotedAt returns the content of the quoted string that starts at i. Its quotes may be
// escaped, as in JSON within JSON. If it is not closed, it ends with its line.
func quotedAt(text string, i int) (start, end int, ok bool) {
	quoteAt := len(text) - len(strings.TrimLeft(text[i:], `\`))
	if !isQuote(byteAt(text, quoteAt)) {
		return 0, 0, false
	}
	quote := text[i : quoteAt+1]
	start = quoteAt + 1
	for end = start; end < len(text) && text[end] != '\n'; end++ {
		if strings.HasPrefix(text[end:], quote) {
			break
		}
		if text[end] == '\\' && end+1 < len(text) {
			end++
		}
	}
	return start, end, true
}
