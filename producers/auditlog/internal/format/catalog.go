// Package format turns the records of a log into claims.
//
// A format is a syntax, which is Go code, and a Mapping, which is data. To add
// one for a program that logs JSON or lines of text, add a file to the builtin folder.
package format

import (
	"cmp"
	"embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/acrec/acrec/guard/yamlfile"
	"github.com/acrec/acrec/producers/auditlog/internal/logtime"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
	"github.com/acrec/acrec/producers/auditlog/internal/transcript"
)

// Auto is the format that stands for whichever a log turns out to have.
const Auto = "auto"

// A syntax is a way to take records apart.
type syntax struct {
	name string
	open func(*Format, record.Origin, *logtime.Parser) record.Parser
	// recognises reports whether a record is firm evidence of the syntax.
	recognises func(*Format, record.Record) bool
	// json means that the log may also be one JSON document.
	json bool
	// agent means that the claims are an agent's tool calls.
	agent  bool
	remote bool
	// general means that the syntax says nothing about which program wrote the log.
	general bool
}

// syntaxes are the formats that are written in Go. The manual shows the comment on each.
var syntaxes = []*syntax{
	// Any other format but `regex`, chosen for each file.
	{name: Auto, json: true},
	// A Kubernetes audit log. Actor, action and target are the user, the verb and the request URI.
	{name: "k8s-audit", open: newK8s, recognises: isK8s, json: true, remote: true},
	// PostgreSQL's `csvlog` and `jsonlog`, with or without pgAudit. Actor, action and target are the user,
	// `sql-VERB` and the table. Housekeeping is passed over.
	{name: "postgres", open: newPostgres, recognises: isPostgres, json: true, remote: true},
	// The tool calls in Gemini CLI's JSON stream or session files.
	agentSyntax("gemini-cli", transcript.NewGemini, transcript.IsGemini),
	// The tool calls in Qwen Code's session files.
	agentSyntax("qwen-code", transcript.NewQwen, transcript.IsQwen),
	// The tool calls in Codex's JSON stream or session files.
	agentSyntax("codex", transcript.NewCodex, transcript.IsCodex),
	// The tool calls in Claude Code's JSON stream or session files.
	agentSyntax("claude-code", transcript.NewClaude, transcript.IsClaude),
	// One JSON object a line, an array of them, or indented ones. Comments are passed over.
	{name: "jsonl", open: newMapper, recognises: namesAnAct, json: true, general: true},
	// The common and combined formats of nginx and Apache, with or without a virtual host. Actor, action and target are
	// the user, the method and the URL. Error-log lines, and refused input that is no request, are passed over.
	{name: "access", open: newAccess, recognises: isAccess, general: true},
	// `key=value` pairs, with single or double quotes. Comments are passed over.
	{name: "logfmt", open: newMapper, recognises: namesAnAct, general: true},
	// Rows under a header, with `,` `;` `|` or a tab between cells, and PostgreSQL's `csvlog`.
	// A title, comments and empty rows are passed over.
	{name: "csv", open: newCSV, recognises: isHeader, general: true},
	// Lines that match your own patterns, whose named groups are the fields.
	{name: "regex", open: newMapper, general: true},
}

func agentSyntax(name string, open func(record.Origin) record.Parser, recognises func(gjson.Result) bool) *syntax {
	return &syntax{
		name: name, json: true, agent: true,
		open: func(_ *Format, origin record.Origin, _ *logtime.Parser) record.Parser { return open(origin) },
		recognises: func(_ *Format, r record.Record) bool {
			object, _ := record.Object(r.Text) // what is no object has no fields
			return recognises(object)
		},
	}
}

func syntaxNamed(name string) *syntax {
	if i := slices.IndexFunc(syntaxes, func(s *syntax) bool { return s.name == name }); i >= 0 {
		return syntaxes[i]
	}
	return nil
}

//go:embed builtin/*.yaml
var builtin embed.FS

// DataNames lists the built-in formats that are mappings.
func DataNames() []string {
	var names []string
	entries, _ := builtin.ReadDir("builtin") // it is embedded
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".yaml"))
	}
	return names
}

// Names lists the built-in formats.
func Names() []string {
	names := DataNames()
	for _, s := range syntaxes {
		names = append(names, s.name)
	}
	slices.Sort(names)
	return names
}

// Source returns the YAML of a built-in format, if it is a mapping.
func Source(name string) (string, bool) {
	data, err := builtin.ReadFile("builtin/" + name + ".yaml")
	return string(data), err == nil
}

// A Catalog holds the formats that a run may name: the user's own, and the built-in ones.
type Catalog struct {
	zone   string
	window time.Duration
	own    map[string]*Format
}

// NewCatalog checks the user's formats. zone and window are for those that set none.
func NewCatalog(own map[string]Mapping, zone string, window time.Duration) (*Catalog, error) {
	c := &Catalog{zone: zone, window: window, own: map[string]*Format{}}
	if _, err := c.compile(Mapping{Format: Auto}); err != nil {
		return nil, fmt.Errorf("audit settings: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		m, key := own[name], strings.ToLower(name)
		if slices.Contains(Names(), key) {
			m.Format = cmp.Or(m.Format, key)
		}
		f, err := c.compile(m)
		if err != nil {
			return nil, fmt.Errorf("audit log format %q: %w", name, err)
		}
		c.own[key] = f
	}
	return c, nil
}

// Named returns the format that FORMAT:GLOB calls by this name.
func (c *Catalog) Named(name string) (*Format, error) {
	key := strings.ToLower(name)
	if f := c.own[key]; f != nil {
		return f, nil
	}
	if !slices.Contains(Names(), key) {
		return nil, unknownName("format", name, slices.AppendSeq(Names(), maps.Keys(c.own)))
	}
	return c.compile(Mapping{Format: key})
}

// candidates lists the formats that `auto` tries, the most particular first. Each
// has what the user set for `auto` itself, such as a zone or prefixes.
func (c *Catalog) candidates(auto Mapping) []*Format {
	var all []*Format
	for _, name := range slices.Sorted(maps.Keys(c.own)) {
		if f := c.own[name]; len(f.given.Detect) > 0 && f.syntax.open != nil {
			all = append(all, f)
		}
	}
	var particular, general []string
	for _, s := range syntaxes {
		if s.general {
			general = append(general, s.name)
		} else if s.open != nil {
			particular = append(particular, s.name)
		}
	}
	for _, auto.Format = range slices.Concat(particular, DataNames(), general) {
		// Only regex fails, for want of a pattern.
		if f, err := c.compile(auto); err == nil {
			all = append(all, f)
		}
	}
	return all
}

// expand adds the built-in mappings that m starts from or includes, and leaves Format naming a syntax.
func expand(m Mapping) (Mapping, error) {
	names := m.Include
	if syntaxNamed(m.Format) == nil {
		names = slices.Concat([]string{m.Format}, names)
	}
	for _, name := range names {
		source, ok := Source(strings.ToLower(name))
		if !ok && name == m.Format {
			return m, unknownName("format", name, Names())
		} else if !ok {
			return m, unknownName("format to include", name, DataNames())
		}
		var base Mapping
		if err := yamlfile.Decode(name, []byte(source), &base); err != nil {
			return m, err
		}
		base, err := expand(base)
		if err != nil {
			return m, err
		}
		if m = m.over(base); name == m.Format {
			m.Format = base.Format
		}
	}
	return m, nil
}

func unknownName(what, name string, known []string) error {
	return fmt.Errorf("unknown %s %q (%s)", what, name, yamlfile.Suggest(name, known))
}
