package cases

import (
	"maps"
	"slices"
	"strings"

	"github.com/acrec/acrec/cases/agents"
)

// usage is how a piece of a case's text will be read.
type usage uint8

const (
	asValue   usage = iota // by acrec, so each variable must be known
	asScript               // by a shell, which has variables of its own
	asContent              // by some other program
)

// A place is where a piece of text stands in a case.
type place struct {
	key   string
	line  int // of an expectation; otherwise 0
	usage usage
}

type rewriter func(text string, at place) string

// rewrite returns a copy of the case in which each text that may hold variables
// has been through change.
func (c *Case) rewrite(change rewriter) *Case {
	out := *c
	out.Files = change.entries(c.Files, "files", asContent)
	out.Env = change.entries(c.Env, "env", asValue)
	out.Run = change.command(c.Run, "run")
	out.Setup = nil
	for _, command := range c.Setup {
		out.Setup = append(out.Setup, change.command(command, "setup"))
	}
	out.AuditLogs = change.list(c.AuditLogs, "audit_logs")
	out.Sandbox.Mounts = change.list(c.Sandbox.Mounts, "sandbox")
	out.Expect = nil
	for _, e := range c.Expect {
		out.Expect = append(out.Expect, change.expectation(e))
	}
	out.rewriteSections(change)
	return &out
}

func (c *Case) rewriteSections(change rewriter) {
	if c.Service != nil {
		service := *c.Service
		service.Run, service.Ready = change.command(service.Run, "service"), change.value(service.Ready, "service")
		c.Service = &service
	}
	if c.Request != nil {
		request := *c.Request
		request.Path, request.Body = change.value(request.Path, "request"), change(request.Body, place{key: "request", usage: asContent})
		request.Headers = change.entries(request.Headers, "request", asValue)
		c.Request = &request
	}
	if c.Token != nil {
		token, value := *c.Token, func(text string) string { return change.value(text, "token") }
		token.Subject, token.Role, token.Secret, token.Key = value(token.Subject), value(token.Role), value(token.Secret), value(token.Key)
		token.Claims = *token.Claims.Replace(value)
		c.Token = &token
	}
	if c.Agent != nil {
		c.Agent = change.agent(*c.Agent)
	}
}

func (change rewriter) agent(spec agents.Spec) *agents.Spec {
	spec.AddDirs, spec.Args = change.list(spec.AddDirs, "agent"), change.list(spec.Args, "agent")
	spec.Prompt = change(spec.Prompt, place{key: "agent", usage: asContent})
	spec.Calls = slices.Clone(spec.Calls)
	for i, call := range spec.Calls {
		spec.Calls[i].Sh, spec.Calls[i].Input = change(call.Sh, place{key: "agent", usage: asScript}), change.input(call.Input)
	}
	if spec.Cell != nil {
		cell := *spec.Cell
		cell.Subject = change.value(cell.Subject, "agent")
		spec.Cell = &cell
	}
	return &spec
}

// input rewrites the texts in a tool's input, which may be any JSON value.
func (change rewriter) input(value any) any {
	switch value := value.(type) {
	case string:
		return change(value, place{key: "agent", usage: asContent})
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = change.input(item)
		}
		return items
	case map[string]any:
		entries := maps.Clone(value)
		for key, item := range value {
			entries[key] = change.input(item)
		}
		return entries
	}
	return value
}

func (change rewriter) value(text, key string) string { return change(text, place{key: key}) }

func (change rewriter) list(texts []string, key string) []string {
	var out []string
	for _, text := range texts {
		out = append(out, change.value(text, key))
	}
	return out
}

func (change rewriter) entries(entries map[string]string, key string, values usage) map[string]string {
	out := make(map[string]string, len(entries))
	for name, text := range entries {
		out[change.value(name, key)] = change(text, place{key: key, usage: values})
	}
	return out
}

func (change rewriter) command(c Command, key string) Command {
	return Command{Script: change(c.Script, place{key: key, usage: asScript}), Argv: change.list(c.Argv, key)}
}

func (change rewriter) expectation(e Expectation) Expectation {
	texts := []*string{&e.Read, &e.Write, &e.Exec, &e.Connect, &e.Output, &e.Contains}
	if e.Logged != nil {
		logged := *e.Logged
		e.Logged = &logged
		texts = append(texts, &logged.Actor, &logged.Action, &logged.Target, &logged.Tool)
	}
	for _, text := range texts {
		*text = change(*text, place{key: "expect", line: e.Line})
	}
	return e
}

// visit shows each text that may hold variables.
func (c *Case) visit(see func(text string, at place)) {
	c.rewrite(func(text string, at place) string {
		see(text, at)
		return text
	})
}

// Fill returns the case as one run sees it.
func (c *Case) Fill(v Variables) *Case {
	filled := c.rewrite(func(text string, at place) string {
		if at.usage == asScript {
			return v.fillScript(text)
		}
		return v.Fill(text)
	})
	filled.Policy.Text = c.Policy.fill(v)
	return filled
}

// Uses counts the places, outside its expectations, where the case names a variable.
func (c *Case) Uses(name string) int {
	count := 0
	c.visit(func(text string, at place) {
		if at.key != "expect" && slices.Contains(namesIn(text), name) {
			count++
		}
	})
	return count
}

// NeedsWitness reports whether the case names the witness server.
func (c *Case) NeedsWitness() bool {
	needs := strings.Contains(c.Policy.Text, "${witness")
	c.visit(func(text string, _ place) { needs = needs || strings.Contains(text, "${witness") })
	return needs
}
