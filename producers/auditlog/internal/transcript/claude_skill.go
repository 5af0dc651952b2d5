package transcript

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/guard/shell"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

// A skill or slash command can hold inline commands, as in !`git status`. Claude
// Code runs them as it loads the file, with no tool call, and logs only their
// output. So they are read from the file when the log says that it was loaded.

// An invocation is one use of a skill or slash command.
type invocation struct {
	id, name, args string
	at             event.Time
	// found means that its file has been read.
	found bool
	// commands holds the ids of the claims that were made for it.
	commands []string
}

var (
	inlineCommand = lazyregexp.New("(?m)```!\\s*\\n?((?s:.*?))\\n?```|(?:^|\\s)!`([^`]+)`")
	placeholder   = lazyregexp.New(`\$ARGUMENTS\[(\d+)\]|\$(\d+)\b|\$ARGUMENTS|\$\{CLAUDE_\w+\}`)
	slashCommand  = lazyregexp.New(`(?s)^(?:<command-message>[^<]*</command-message>\s*)?<command-name>/?([^<]+)</command-name>(?:.*<command-args>(.*)</command-args>)?`)
	skillName     = lazyregexp.New(`^[\w@][\w.@:-]*$`)
)

// invoke makes claims of a skill's inline commands, if its file is in a usual place.
func (p *claudeParser) invoke(use invocation, e *record.Entry) {
	if p.skill = use; p.origin.Files == nil || !skillName().MatchString(use.name) {
		return
	}
	for _, file := range p.skillFiles(use.name) {
		if p.readSkill(file, e); p.skill.found {
			return
		}
	}
}

// userText looks at what stands in the place of a user's message.
func (p *claudeParser) userText(value gjson.Result, text string, e *record.Entry) {
	if groups := slashCommand().FindStringSubmatch(text); groups != nil {
		// The record is written after the commands have run.
		at := stamp(record.First(value, "sentAtMs", "timestamp"))
		p.invoke(invocation{id: value.Get("uuid").Str, name: groups[1], args: groups[2], at: at}, e)
	}
	// This names the folder of a skill that is in no usual place.
	if rest, ok := strings.CutPrefix(text, "Base directory for this skill: "); ok && p.skill.id != "" && !p.skill.found {
		dir, _, _ := strings.Cut(rest, "\n")
		p.readSkill(path.Join(dir, "SKILL.md"), e)
	}
}

// skillFiles lists where a skill may be, in the order in which Claude Code prefers them.
func (p *claudeParser) skillFiles(name string) (files []string) {
	config, _, isSessionFile := strings.Cut(p.origin.Path, "/projects/-")
	if !isSessionFile {
		config = path.Join(p.origin.Home, ".claude")
	}
	roots := []string{config}
	for dir := p.cwd; path.IsAbs(dir) && dir != "/"; dir = path.Dir(dir) {
		roots = append(roots, path.Join(dir, ".claude"))
	}
	for _, root := range roots {
		files = append(files, path.Join(root, "skills", name, "SKILL.md"))
	}
	for _, root := range roots {
		files = append(files, path.Join(root, "commands", strings.ReplaceAll(name, ":", "/")+".md"))
	}
	if plugin, own, ok := strings.Cut(name, ":"); ok {
		cache := path.Join(config, "plugins/cache")
		if plugins, err := fs.Sub(p.origin.Files, strings.TrimPrefix(cache, "/")); err == nil {
			found, _ := doublestar.Glob(plugins, "*/"+plugin+"/*/{skills/"+own+"/SKILL.md,commands/"+own+".md}") // the name has no special characters
			for _, file := range slices.Backward(found) {
				files = append(files, path.Join(cache, file))
			}
		}
	}
	return files
}

func (p *claudeParser) readSkill(file string, e *record.Entry) {
	const maxSkill = 1 << 20
	if p.origin.Files == nil {
		return
	}
	name := strings.TrimPrefix(path.Clean(file), "/")
	if info, err := fs.Stat(p.origin.Files, name); err != nil || !info.Mode().IsRegular() || info.Size() > maxSkill {
		return
	}
	text, err := fs.ReadFile(p.origin.Files, name)
	if p.skill.found = err == nil; err != nil {
		return
	}
	for _, groups := range inlineCommand().FindAllStringSubmatch(string(text), -1) {
		command := strings.TrimSpace(p.fillIn(groups[1]+groups[2], path.Dir(file)))
		if command == "" {
			continue
		}
		id := p.skill.id + "/" + strconv.Itoa(len(p.skill.commands)+1)
		p.skill.commands = append(p.skill.commands, id)
		e.Add(event.Claim{ID: id, Logged: p.skill.at, Tool: "/" + p.skill.name, Action: event.ActionExec, Target: command, Outcome: event.Unknown})
	}
}

// fillIn replaces the placeholders as Claude Code does. One with no value stays as it is.
func (p *claudeParser) fillIn(command, dir string) string {
	words, ok := shell.Split("skill " + p.skill.args)
	if !ok {
		words = strings.Fields("skill " + p.skill.args)
	}
	pluginRoot := path.Dir(dir)
	if path.Base(pluginRoot) == "skills" {
		pluginRoot = path.Dir(pluginRoot)
	}
	values := map[string]string{
		"$ARGUMENTS": p.skill.args, "${CLAUDE_SKILL_DIR}": dir, "${CLAUDE_SESSION_ID}": p.session,
		"${CLAUDE_PROJECT_DIR}": p.project, "${CLAUDE_PLUGIN_ROOT}": pluginRoot,
	}
	return placeholder().ReplaceAllStringFunc(command, func(written string) string {
		groups := placeholder().FindStringSubmatch(written)
		if n, err := strconv.Atoi(groups[1] + groups[2]); err == nil && n < len(words)-1 {
			return words[n+1]
		}
		if value, ok := values[written]; ok {
			return value
		}
		return written
	})
}
