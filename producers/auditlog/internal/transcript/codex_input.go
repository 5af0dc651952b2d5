package transcript

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

const patchBegin = "*** Begin Patch"

var (
	patchCommand  = lazyregexp.New(`^\s*(?:cd\s+(\S+)\s*&&\s*)?apply_?patch\s*(?:<<-?\s*\S+\s*|['"])$`)
	scriptCommand = lazyregexp.New(`["']?\b(?:cmd|command)["']?\s*:\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`(?:[^`\\\\]|\\\\.)*`)")
)

// patchFiles lists the files of one of Codex's patches, and none of its content.
func patchFiles(patch, cwd string) []event.ClaimedFile {
	var files []event.ClaimedFile
	for line := range strings.Lines(patch) {
		verb, name, _ := strings.Cut(strings.TrimRight(line, "\r\n"), ": ")
		file := event.ClaimedFile{Action: event.ActionWrite, Path: inFolder(cwd, strings.TrimSpace(name))}
		switch verb {
		case "*** Add File", "*** Update File":
		case "*** Delete File":
			file.Action = event.ActionDelete
		case "*** Move to":
			if len(files) > 0 {
				files[len(files)-1].Action = event.ActionDelete
			}
		default:
			continue
		}
		files = append(files, file)
	}
	return files
}

// changes describes a patch by the CLI's list, or map, of changed files.
func (p *codexParser) changes(id string, item gjson.Result) event.Claim {
	c := event.Claim{ID: id, Tool: "apply_patch", Action: actionCall, Target: "apply_patch"}
	item.Get("changes").ForEach(func(key, change gjson.Result) bool {
		file := event.ClaimedFile{Action: event.ActionWrite, Path: inFolder(p.cwd, key.Str+change.Get("path").Str)}
		moved := record.First(change, "move_path", "kind.move_path").Str
		if moved != "" || record.First(change, "kind.type", "kind", "type").Str == "delete" {
			file.Action = event.ActionDelete
		}
		if c.Files = append(c.Files, file); moved != "" {
			c.Files = append(c.Files, event.ClaimedFile{Action: event.ActionWrite, Path: inFolder(p.cwd, moved)})
		}
		return true
	})
	describePatch(&c)
	return c
}

// describePatch names a patch after its first file.
func describePatch(c *event.Claim) {
	c.Action, c.Target = actionCall, "apply_patch"
	if len(c.Files) > 0 {
		c.Action, c.Target = c.Files[0].Action, c.Files[0].Path
	}
}

// scriptCommands lists the commands that a script for the JavaScript tool spells out.
func scriptCommands(script string) []string {
	var commands []string
	escapes := strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\\`, `\`, `\'`, `'`, `\"`, `"`, "\\`", "`", `\$`, `$`)
	for _, groups := range scriptCommand().FindAllStringSubmatch(script, -1) {
		if literal := groups[1]; literal[0] == '"' && gjson.Valid(literal) {
			commands = append(commands, gjson.Parse(literal).Str)
		} else {
			commands = append(commands, escapes.Replace(literal[1:len(literal)-1]))
		}
	}
	return commands
}
