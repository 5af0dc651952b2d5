package redact

import (
	"strings"

	"github.com/acrec/acrec/guard/lazyregexp"
)

const escape = "\x1b"

// colourCode matches what `jq -C`, `grep --color` and loggers put around a name or a value.
var colourCode = lazyregexp.New(escape + `(?:\[[\d;:]*[mK]|\(B)`)

// withoutColours returns text as a terminal shows it, and the hide for that text.
func withoutColours(text string, hide markSecret) (string, markSecret) {
	if !strings.Contains(text, escape) {
		return text, hide
	}
	var plain []byte
	var offsets []int
	done := 0
	for _, code := range append(colourCode().FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		for i := done; i < code[0]; i++ {
			plain, offsets = append(plain, text[i]), append(offsets, i)
		}
		done = code[1]
	}
	return string(plain), func(start, end int) {
		if start < end {
			hide(offsets[start], offsets[end-1]+1)
		}
	}
}
