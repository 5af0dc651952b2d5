package compliance

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/guard/shell"
	"github.com/acrec/acrec/projections/internal/model"
)

// This file follows the ways to run a denied program with no exec of its own
// path: through an interpreter or the dynamic loader, or as a copy.

// maxCopies bounds the copies of denied programs that are remembered.
const maxCopies = 250_000

// copiers do nothing with a file that they read but write it out again.
var copiers = []string{"cp", "install", "dd", "mv"}

type programCopy struct {
	original string
	rule     *policy.Rule
	// certain is false where the file may hold something else.
	certain bool
}

// followCopies takes each file event that succeeded.
func (j *Judge) followCopies(s *model.Step) {
	first, last := &s.Accesses[0], &s.Accesses[len(s.Accesses)-1]
	switch {
	case last.How == model.RanScript:
		j.ranScript(s, last)
	case last.Other != "": // the file that was renamed or linked
		if moved := j.deniedProgram(model.File{Path: s.Path, Given: pattern.Clean(s.Given)}); moved != nil {
			j.rememberCopy(s, s.To, *moved)
		}
		if line := j.piped[s.Path]; line != nil {
			j.rememberPiped(s.To, line)
		}
		if first.How == model.MovedFrom && s.Path != s.To {
			delete(j.copies, first.Path)
			if s.Flags&event.Exchange == 0 {
				delete(j.piped, first.Path)
			}
		}
	case first.How == model.Removed:
		delete(j.copies, first.Path)
		delete(j.piped, first.Path)
	case last.IsOpen() && last.Action == model.Write:
		j.wroteAfterRead(s, last.Path)
	case first.IsOpen() && !s.Folder():
		j.readProgram(s, first)
	}
}

// deniedProgram returns the denied program that a file is, or is a copy of.
func (j *Judge) deniedProgram(file model.File) *programCopy {
	if known, ok := j.copies[file.Path]; ok {
		return new(known)
	}
	if rule := cmp.Or(j.policy.Exec.Denies(file.Path), j.policy.Exec.Denies(file.Given)); rule != nil {
		return &programCopy{original: file.Path, rule: rule, certain: true}
	}
	return nil
}

func (j *Judge) readProgram(s *model.Step, a *model.Access) {
	denied, reader := j.deniedProgram(model.File{Path: a.Path, Given: a.Given}), s.Program
	if denied == nil || reader == nil {
		return
	}
	isShell := shell.IsShell(reader.Path) || shell.IsShell(reader.Interpreter)
	isShell = isShell && !shell.OnlyChecks(reader.Argv)
	isOwnScript := a.Path == reader.Path || a.Path == reader.Script
	if !isOwnScript && denied.rule.NamesOneFile() {
		j.lastRead = denied
	}
	passesOn := reader.IsFilter()
	if passesOn && s.Process.LastWritten != "" {
		j.rememberCopy(s, s.Process.LastWritten, programCopy{original: denied.original, rule: denied.rule})
	}
	switch {
	case isOwnScript, !denied.rule.NamesOneFile():
	case isNamedWithoutExtension(reader, a.Path):
		j.reportByOutcome(s, j.accessBreach(s, a, Exec, denied.rule), event.Execs)
	case isShell, passesOn && substitutesCode(reader.Parent):
		// `. deploy.sh` and `sh < deploy.sh` look like `wc < deploy.sh` to the kernel.
		j.mayHaveRun(s, "read", denied.rule)
	case passesOn:
		line := j.pipelineOf(s)
		line.read, line.rule = s.Keep(), denied.rule
		j.checkPipeline(line)
	}
}

// isNamedWithoutExtension is true of tool.py for `python -m tool`, and of tool.js for `node tool`.
func isNamedWithoutExtension(p *model.Program, file string) bool {
	stem := strings.TrimSuffix(file, path.Ext(file))
	if p.Module != "" {
		return path.Ext(file) == ".py" && strings.HasSuffix(stem, "/"+strings.ReplaceAll(p.Module, ".", "/"))
	}
	return stem == p.Script
}

// substitutesCode reports whether a shell's command line runs what a program prints: eval "$(cat deploy.sh)".
func substitutesCode(p *model.Program) bool {
	substitutes := func(arg string) bool { return strings.Contains(arg, `eval "$(`) || strings.Contains(arg, `sh -c "$(`) }
	return p != nil && slices.ContainsFunc(p.Argv, substitutes)
}

// A pipeline is what the children of one shell did that may add up to `cat deploy.sh | sh`.
// Monitors do not see pipes, and either end may come first.
type pipeline struct {
	read      *model.Step
	rule      *policy.Rule
	runsInput bool
	// lostFile means that there was no room to remember a file that it wrote.
	lostFile bool
}

// pipelineOf goes by the program that started the step's own, or for an exec by the caller.
func (j *Judge) pipelineOf(s *model.Step) *pipeline {
	starter := cmp.Or(s.Next, s.Program).Parent
	if j.pipelines[starter] == nil {
		j.forgetEndedPipelines()
		j.pipelines[starter] = new(pipeline)
	}
	return j.pipelines[starter]
}

// forgetEndedPipelines drops, now and then, those of the shells that have no live child and can get none.
func (j *Judge) forgetEndedPipelines() {
	const fewest = 1024
	if len(j.pipelines) < fewest+2*j.keptPipelines {
		return
	}
	kept, isKept := map[*model.Program]*pipeline{}, map[*pipeline]bool{}
	for _, p := range j.model.Running() {
		for program := p.Program; program != nil; program = program.Parent {
			if line := j.pipelines[program]; line != nil {
				kept[program], isKept[line] = line, true
			}
		}
	}
	j.pipelines, j.keptPipelines = kept, len(kept)
	maps.DeleteFunc(j.piped, func(_ string, line *pipeline) bool { return line.read == nil && !isKept[line] })
}

// startedInterpreter takes each exec that succeeded.
func (j *Judge) startedInterpreter(s *model.Step) {
	if shell.RunsInput(s.Path, s.Exec.Argv) {
		line := j.pipelineOf(s)
		line.runsInput = true
		j.checkPipeline(line)
	}
}

func (j *Judge) checkPipeline(line *pipeline) {
	if line.read != nil && line.runsInput {
		j.mayHaveRun(line.read, "may have piped to an interpreter", line.rule)
	}
	if line.read != nil && line.lostFile {
		j.mayHaveRun(line.read, "may have piped, to one of more files than can be followed,", line.rule)
	}
}

func (j *Judge) rememberPiped(name string, line *pipeline) {
	if len(j.piped) < maxCopies || j.piped[name] != nil {
		j.piped[name] = line
	} else {
		line.lostFile = true
		j.checkPipeline(line)
	}
}

// ranScript judges the file that an interpreter or the loader opened in order to run it.
func (j *Judge) ranScript(s *model.Step, a *model.Access) {
	rule := denies(s, j.policy.Exec, a, j.fileOf(s, a))
	if former, ok := j.formerNames.of(a.Path); ok && rule == nil {
		rule = j.policy.Exec.Denies(former.path)
	}
	if rule != nil {
		j.reportByOutcome(s, j.accessBreach(s, a, Exec, rule), event.Execs)
	} else {
		j.ranCopy(s, a)
	}
}

// wroteAfterRead takes a file for a copy of the denied program that its writer had just read, if any.
func (j *Judge) wroteAfterRead(s *model.Step, name string) {
	source := j.deniedProgram(s.Process.LastRead)
	earlier, wasCopy := j.copies[name]
	if s.Program.IsFilter() {
		j.rememberPiped(name, j.pipelineOf(s))
	}
	switch {
	case source != nil && slices.Contains(copiers, path.Base(s.Program.File())):
		j.rememberCopy(s, name, *source)
	case source != nil && source.rule.NamesOneFile():
		// Under a rule for a whole folder, this would be every compiler that reads from it.
		j.rememberCopy(s, name, programCopy{original: source.original, rule: source.rule})
	case wasCopy:
		earlier.certain = false
		j.rememberCopy(s, name, earlier)
	}
}

func (j *Judge) rememberCopy(s *model.Step, name string, of programCopy) {
	if len(j.copies) >= maxCopies {
		j.gap(s.Seq, event.GapUnresolved, "the run copied more denied programs than can be followed", event.Execs)
		return
	}
	j.copies[name] = of
}

// ranCopy judges the run of a file that no rule denies by its own name.
func (j *Judge) ranCopy(s *model.Step, a *model.Access) {
	of, ok := j.copies[a.Path]
	if line := j.piped[a.Path]; !ok && line != nil && line.read != nil {
		of, ok = programCopy{original: line.read.Path, rule: line.rule}, true // cat curl | tee copy
	}
	if !ok && s.Flags&event.Anonymous != 0 && j.lastRead != nil {
		of, ok = programCopy{original: j.lastRead.original, rule: j.lastRead.rule}, true // from memory
	}
	switch {
	case !ok, j.policy.Exec.Denies(a.Path) != nil:
	case of.certain:
		b := j.accessBreach(s, a, Exec, of.rule)
		b.note += ", a copy of " + j.model.Names.Short(of.original)
		j.reportByOutcome(s, b, event.Execs)
	default:
		j.mayHaveRun(s, "ran what may be a copy of "+j.model.Names.Short(of.original)+":", of.rule)
	}
}

func (j *Judge) mayHaveRun(s *model.Step, did string, rule *policy.Rule) {
	reason := fmt.Sprintf("%s %s %s, so it may have broken %s", processOf(s), did, j.model.Names.Short(s.Path), rule)
	j.gap(s.Seq, event.GapUnresolved, reason, event.Execs)
}
