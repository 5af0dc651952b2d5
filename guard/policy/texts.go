package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
)

// A Text names one of the files that a policy was read from.
type Text struct {
	Name string
	// SHA256 is the digest of the bytes that were read, in hex.
	SHA256 string
}

func newText(name string, data []byte) Text {
	sum := sha256.Sum256(data)
	return Text{name, hex.EncodeToString(sum[:])}
}

// Texts lists the policy's own file, those that it extends, and the built-in policy if that has a part in it.
func (p *Policy) Texts() []Text {
	if p.withoutBuiltin {
		return p.texts
	}
	return append(slices.Clip(p.texts), newText(BuiltinName, builtinText))
}
