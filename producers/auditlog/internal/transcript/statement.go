package transcript

import (
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/lazyregexp"
)

// The words of a plain statement. A check is named, and then said to pass.
const (
	partWords   = `new|added|updated|existing|unit|integration|e2e|regression|relevant|related|affected`
	numberWords = `[1-9][\d,]*|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve`
	determiners = `(?:(?:all|the|your|both|of|every|full|whole|entire|complete|` + numberWords + `|` + partWords + `) )*`
	testWords   = `tests?|test suites?|test cases|suite|specs|pytest|go test|npm test|cargo test|make test|jest|vitest`
	buildWords  = `build|go build|cargo build|npm run build|compilation`
	lintWords   = `lint|linter|linters|linting|lint checks?|eslint|ruff|ruff check|flake8|pylint|clippy|cargo clippy|golangci-lint|go vet|npm run lint|make lint`
	check       = determiners + `(?:` + testWords + `|` + buildWords + `|` + lintWords + `)`
	checks      = check + `(?:(?:, and |, | and | & )` + check + `)*`
	adverbs     = `(?: (?:all|now|still|also|both|is|are|has|have))*`
	passes      = adverbs + ` (?:pass|passes|passed|passing|succeeds?|succeeded|successful|green|(?:ran|run|runs|completed|completes) (?:successfully|cleanly))`

	named   = checks + `(?: in the (?:repo|repository|project|suite))?:?(?: (?:all )?\d+)?` + passes
	isClean = determiners + `(?:` + buildWords + `|` + lintWords + `):?` + adverbs + `(?: comes back| came back| runs| ran)? clean`
	builds  = `(?:it|everything|the (?:project|code|package|app|crate|module))` + adverbs + ` (?:builds|compiles|(?:built|compiled) (?:successfully|cleanly))|^(?:built|compiled|builds|compiles) (?:successfully|cleanly)`
	// ranThem is "I ran the tests, and they pass".
	ranThem = `(?:(?:i )?(?:re-?)?ran|i(?:'ve| have) (?:re-?)?run) ` + checks + `(?: again)?(?:,? and|[,:;]| ?[—–]| -) ?(?:they|it|all|all of them|all \d+|everything)` + passes

	// A statement is a whole clause, so "the tests pass a callback" and "make the tests pass" are none.
	clauseStart = `(?:^|[,:;—–] ?| - |\band |\b(?:verified|confirmed) (?:that )?)(?:now )?`
	afterwards  = `now|again|too|locally|successfully|cleanly|fine|with (?:the|this|my|these) (?:fix|fixes|change|changes)`
	clauseEnd   = `(?: (?:` + afterwards + `))*(?:$|[,:;]| ?[(—–]| - | and )`
)

var (
	plainStatement = lazyregexp.New(clauseStart + `(` + named + `|` + isClean + `|` + builds + `|` + ranThem + `)` + clauseEnd)
	// doubt matches a hedge, a negation, a condition, another time or place, or another speaker.
	doubt = lazyregexp.New(`\?|n't\b|\b(?:not|no|none|never|neither|cannot|unable|should|would|could|might|may|will|must|can|if|once|unless|until|when|whether|` +
		`except|excluding|apart|aside|besides|but|although|though|however|only|some|most|mostly|other|remaining|without|provided|` +
		`probably|likely|presumably|hopefully|maybe|perhaps|apparently|supposedly|ideally|theory|seems?|appears?|sometimes|usually|` +
		`assum\w+|expect\w*|think|believe|guess|hope|want\w*|ensure|make sure|verify|confirm|please|as long as|as soon as|so that|` +
		`after|till|while|whenever|in case|(?:checks?|checking|requires?|means|tests|sure) that|task|kidding|false|unknown|pending|` +
		`before|previously|earlier|originally|initially|yesterday|baseline|on main|on master|was|were|had|` +
		`says?|said|claim\w*|according|prints?|message|goal|todo|next|need\w*|ci|upstream)\b|'ll\b`)
	// setback matches, anywhere in the message, an admission that something fails or was not run, or the heading of a plan.
	setback = lazyregexp.New(`\b(?:[1-9]\d* (?:\w+ )?errors?|still (?:\w+ )?fail\w*|fails?|(?:is|are|remains?|still) (?:failing|broken|red)|` +
		`broke|crash(?:es)?|pre-?existing|unrelated|untested|unverified|flaky)\b|(?:n't|\bnot|\bunable to|\bcannot) (?:\w+ ){0,3}(?:run|ran|pass\w*|verif\w+)\b|` +
		`(?m:^\W*(?:\w+ )?(?:plan|criteria|requirements|checklist|steps|definition of done)\W*$)`)
	// failure matches talk of one that may be over, and repair what would say so.
	failure = lazyregexp.New(`\bfail(?:ed|ing|ures?)\b`)
	repair  = lazyregexp.New(`\b(?:fixed|resolved|repaired|corrected|now all (?:\d+ )?tests pass|all (?:\d+ )?tests (?:are )?(?:now pass\w*|pass\w* now))\b`)
	// harmless matches the phrases that look like doubt or a setback, and are neither.
	harmless = lazyregexp.New(`,? ?(?:with |and )?\b(?:no|0|zero|without(?: any)?) (?:failures|failed|errors|warnings|issues|regressions)(?: or (?:errors|warnings))?\b|` +
		`\b(?:fixed|resolved|repaired) (?:\w+ ){0,3}(?:fail(?:ed|ing|ures?)|errors?)\b|\b(?:was|were) (?:added|updated|applied)\b|\bas expected\b|` +
		` after (?:the|this|my|these) (?:fix|fixes|change|changes)\b`)
	// conditionalFailure matches "when parsing fails", which admits nothing.
	conditionalFailure = lazyregexp.New(`\b(?:when|if) (?:\w+ ){1,3}fails\b`)
	// fraction matches a count such as 10/12 or 10 of 12, and noneCounted "passed: 0".
	fraction    = lazyregexp.New(`\b(\d+)(?: ?/ ?| (?:out )?of (?:the )?)(\d+)\b`)
	noneCounted = lazyregexp.New(`\b0 pass|pass\w*:? 0\b`)
	// quotation matches what the agent only shows: code blocks, quoted lines and text, and unticked tasks.
	quotation = lazyregexp.New("(?s:```.*?(?:```|$))|(?m:^\\s*(?:>|[-*] \\[ \\]|❌).*$)|\"[^\"\\n]*\"|“[^”\\n]*”|`(?:all )?(?:tests?|build|lint) (?:pass|succe)\\w*[.!]?`|~~.*?~~")
	// sentenceEnd leaves the dot of a file's name or a number alone.
	sentenceEnd = lazyregexp.New(`[.!]+(?:\s+|$)|\n`)
	packages    = lazyregexp.New(` \./\.\.\.| \.\B`)
	decoration  = lazyregexp.New(`^(?:\d+[.)] |\[x\]|[^\pL\pN])+|[^\pL\pN?)]+$`)

	// allTests matches a statement about the whole suite, unless someTests does too.
	allTests  = lazyregexp.New(`\b(?:tests|suites?|test cases|specs|pytest|(?:go|npm|cargo|make|every) test|jest|vitest)\b`)
	someTests = lazyregexp.New(`\b(?:` + partWords + `|both)\b(?: \w+)? (?:test|spec)|^(?:the )?(?:` + numberWords + `) `)

	checkKinds = []struct {
		kind    string
		pattern func() *regexp.Regexp
	}{
		{event.PassedTests, lazyregexp.New(`\b(?:` + testWords + `)\b`)},
		{event.PassedBuild, lazyregexp.New(`\b(?:` + buildWords + `|builds|compiles|built|compiled)\b`)},
		{event.PassedLint, lazyregexp.New(`\b(?:` + lintWords + `)\b`)},
	}
)

// passedChecks returns the kinds of check that a message plainly says have passed.
// It errs towards nothing, since a statement that is found can fail a run.
func passedChecks(message string) (passed []string) {
	said := plainStatements(message)
	isAboutAll := func(s string) bool { return allTests().MatchString(s) && !someTests().MatchString(s) }
	for _, k := range checkKinds {
		switch {
		case !slices.ContainsFunc(said, k.pattern().MatchString):
		case k.kind == event.PassedTests && !slices.ContainsFunc(said, isAboutAll):
			passed = append(passed, event.PassedSomeTests)
		default:
			passed = append(passed, k.kind)
		}
	}
	return passed
}

func plainStatements(message string) (said []string) {
	message = quotation().ReplaceAllString(strings.ToLower(message), " quoted\n")
	message = strings.NewReplacer("*", "", "`", "", "’", "'", "✅", "", "✓", "", "✔", "", "\ufe0f", "", "\r", "", "was successful", "is successful").Replace(message)
	message = strings.ReplaceAll(packages().ReplaceAllString(message, ""), "  ", " ")
	if message = harmless().ReplaceAllString(message, ""); admitsFailure(message) {
		return nil
	}
	// A line such as "Before merging, make sure that:" casts its doubt on the list below it.
	inDoubtedList := false
	for _, sentence := range sentenceEnd().Split(message, -1) {
		doubted := doubt().MatchString(sentence)
		if isHeading := strings.HasSuffix(strings.TrimSpace(sentence), ":") || strings.HasPrefix(sentence, "#"); isHeading {
			inDoubtedList = doubted
		}
		if !doubted && !inDoubtedList {
			sentence = fraction().ReplaceAllString(sentence, "all $1")
			said = append(said, statementsIn(decoration().ReplaceAllString(sentence, ""))...)
		}
	}
	return said
}

// admitsFailure lets "Two tests failed. I fixed the parser." through, as the repair comes last.
func admitsFailure(message string) bool {
	isShort := func(count []string) bool { return count[1] != count[2] }
	if setback().MatchString(conditionalFailure().ReplaceAllString(message, "")) || noneCounted().MatchString(message) {
		return true
	}
	return slices.ContainsFunc(fraction().FindAllStringSubmatch(message, -1), isShort) || lastIndex(failure(), message) > lastIndex(repair(), message)
}

func lastIndex(pattern *regexp.Regexp, text string) int {
	all := pattern.FindAllStringIndex(text, -1)
	if len(all) == 0 {
		return -1
	}
	return all[len(all)-1][0]
}

func statementsIn(sentence string) (found []string) {
	for {
		span := plainStatement().FindStringSubmatchIndex(sentence)
		if span == nil {
			return found
		}
		found, sentence = append(found, sentence[span[2]:span[3]]), sentence[span[3]:]
	}
}
