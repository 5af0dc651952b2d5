package redact

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"strings"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/lazyregexp"
)

// fingerprintKey lives only in this process's memory.
var fingerprintKey = sync.OnceValue(func() []byte { return []byte(rand.Text()) })

var keyID = sync.OnceValue(func() uint32 { return uint32(digest("\x00")) })

func fingerprint(arguments string, secrets []string) *event.Fingerprint {
	f := &event.Fingerprint{KeyID: keyID(), Arguments: digest(arguments)}
	for _, secret := range secrets {
		if !isPlaceholder(secret) {
			f.Secrets = append(f.Secrets, digest(quoting.Replace(secret)))
		}
	}
	return f
}

// quoting is what changes in a secret when its command is quoted once more.
var quoting = strings.NewReplacer(`'`, "", `"`, "", `\`, "")

func digest(text string) uint64 {
	mac := hmac.New(sha256.New, fingerprintKey())
	mac.Write([]byte(text))
	return binary.BigEndian.Uint64(mac.Sum(nil))
}

var placeholder = lazyregexp.New(`(?i)^(?:\*{3,}|x{3,}|[\[<(*]*(?:masked|redacted|filtered|hidden)[\]>)*]*)$`)

// isPlaceholder recognises what a log puts in the place of a secret that it hides itself.
func isPlaceholder(secret string) bool { return placeholder().MatchString(secret) }
