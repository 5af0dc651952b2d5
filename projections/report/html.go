package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/acrec/acrec/projections/render"
)

//go:embed assets
var assets embed.FS

// scripts are joined into one, in this order.
var scripts = []string{"model.js", "address.js", "list.js", "calls.js", "timeline.js", "tree.js", "events.js", "main.js"}

// maxText is the length past which a piece of recorded text loses its middle.
const maxText = 500

// plain makes recorded text short, and its invisible characters visible. The
// copy frees the frame that the text was read from.
func plain(text string) string { return strings.Clone(render.Text(render.Shorten(text, maxText))) }

func plainLines(lines []string) (safe []string) {
	for _, line := range lines {
		safe = append(safe, plain(line))
	}
	return safe
}

// A page is what the template is given.
type page struct {
	*content
	Policy string
	Style  template.CSS
	Script template.JS
	Traces []*trace
}

// Document is the page. The same report gives the same bytes.
func (r *Report) Document() render.Document {
	return render.Document{Status: r.Status, Raw: r.writeHTML}
}

func (r *Report) writeHTML(w io.Writer) error {
	layout, err := template.New("page.html").Funcs(template.FuncMap{
		"text":  func(v any) string { return plain(fmt.Sprint(v)) },
		"count": render.Count[uint64],
	}).ParseFS(assets, "assets/*.html")
	if err != nil {
		return err
	}
	style, script := concatenate("page.css", "explorer.css"), concatenate(scripts...)
	p := page{content: r.content, Policy: securityPolicy(style, script), Style: template.CSS(style), Script: template.JS(script), Traces: []*trace{}}
	for _, run := range r.content.Runs {
		p.Traces = append(p.Traces, run.trace)
	}
	return layout.Execute(w, p)
}

// concatenate drops carriage returns, as a browser does before it checks a digest.
func concatenate(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		data, _ := assets.ReadFile("assets/" + name) // it is part of the binary
		all.Write(data)
	}
	return strings.ReplaceAll(all.String(), "\r", "")
}

// securityPolicy allows the page's own style and script, and nothing else: no
// request of any kind, and no way for the script to turn a string into markup.
func securityPolicy(style, script string) string {
	return fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; base-uri 'none'; form-action 'none'; "+
		"require-trusted-types-for 'script'; trusted-types 'none'", digest(style), digest(script))
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
