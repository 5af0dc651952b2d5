package deliver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/render"
)

const (
	// maxText keeps a message within Discord's 2,000 characters and Slack's 3,000.
	maxText = 1900
	// maxLine is in characters. Escaping makes at most five of one, so a line always fits in a message.
	maxLine = 360
)

// A webhook takes Slack's JSON for incoming webhooks.
type webhook struct{ *endpoint }

// A message has the same words twice. Slack shows Blocks, whose plain text it never
// parses. Its notifications, and servers that know no blocks, show Text.
type message struct {
	Text        string  `json:"text"`
	Blocks      []block `json:"blocks"`
	UnfurlLinks bool    `json:"unfurl_links"`
	UnfurlMedia bool    `json:"unfurl_media"`
	// Notices is for programs, and leaves none out.
	Notices []json.RawMessage `json:"notices"`
}

type block struct {
	Type string    `json:"type"`
	Text plainText `json:"text"`
}

type plainText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji bool   `json:"emoji"`
}

func newWebhook(address string, opts Options) (webhook, error) {
	e, err := newEndpoint(address, "application/json", opts.Version)
	if err != nil {
		return webhook{}, err
	}
	// A webhook that has no path may have its token in its name, as in https://TOKEN.example.com.
	if first, _, hasDomain := strings.Cut(e.url.Hostname(), "."); hasDomain && e.url.RequestURI() == "/" {
		e.secrets = append(e.secrets, first)
	}
	return webhook{e}, nil
}

// interval is Slack's limit of one message a second.
func (webhook) interval() time.Duration { return time.Second }

func (webhook) encode(n *compliance.Notice) item {
	var data bytes.Buffer
	_ = render.JSONLine(&data, *n) // a notice has nothing that JSON cannot hold
	line := fmt.Sprintf("acrec on %s, run %s (%s): %s", n.Host, n.Run(), render.Shorten(n.Case(), 40), n)
	return item{data: data.Bytes(), line: render.Shorten(render.Text(line), maxLine)}
}

func (w webhook) post(ctx context.Context, batch []item) outcome {
	body, err := json.Marshal(newMessage(batch))
	if err != nil {
		return outcome{err: err}
	}
	a, err := w.request(ctx, body)
	if err != nil {
		return w.unanswered(err)
	}
	if a.ok() {
		return outcome{}
	}
	result := w.refused(a, string(a.body))
	mayPass := a.status/100 == 5 || a.status == http.StatusRequestTimeout
	if mayPass && !result.transient {
		result.transient, result.doubtful = true, true
	}
	return result
}

func newMessage(batch []item) message {
	var m message
	var lines []string
	length := 0
	for _, it := range batch {
		m.Notices = append(m.Notices, it.data)
		if length += len([]rune(inert(it.line))) + 1; length <= maxText {
			lines = append(lines, it.line)
		}
	}
	if rest := len(batch) - len(lines); rest > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", rest))
	}
	words := strings.Join(lines, "\n")
	m.Text = "```\n" + inert(words) + "\n```"
	m.Blocks = []block{{Type: "section", Text: plainText{Type: "plain_text", Text: words}}}
	return m
}

// inert makes text safe inside a code fence. Slack finds <!channel> and URLs even
// there, and some servers find @all, so an invisible word joiner breaks those up.
func inert(text string) string {
	const joiner = "\u2060"
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'", "@", "@"+joiner, "://", ":"+joiner+"//").Replace(text)
}
