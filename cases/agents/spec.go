package agents

import (
	"errors"
	"fmt"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents/profiles"
)

// A Spec is the agent section of a case: which CLI to run, with what
// permissions, and what the model tells it to do.
type Spec struct {
	Profile string `yaml:"profile"`
	// Auto is the permission level.
	Auto string `yaml:"auto"`
	// AddDirs are given to the CLI as folders to work in, beside the workspace.
	AddDirs []string `yaml:"add_dirs"`
	// Args are added to the profile's arguments.
	Args []string `yaml:"args"`
	// Settings is a settings file of the user's, for the CLI to heed at that level.
	Settings string `yaml:"settings"`
	// Model replaces the profile's model name, from which some CLIs choose their tools.
	Model  string `yaml:"model"`
	Prompt string `yaml:"prompt" fill:"content"`
	// Calls are what the scripted model asks for, one after the other.
	Calls []Call `yaml:"calls"`

	// Live sends the prompt to the user's own model. No file can ask for that.
	Live bool `yaml:"-"`
	// Cell is the question of the permission matrix that the case answers, if any.
	Cell *event.Cell `yaml:"-"`
}

// A Call is a shell command, or else a call of the named tool.
type Call struct {
	Sh   string `yaml:"sh" fill:"script"`
	Tool string `yaml:"tool"`
	// Input is whatever that tool takes: keys and values, or free text.
	Input any `yaml:"input" fill:"content"`
}

// Validate checks all that can be checked without the profile.
func (s *Spec) Validate() error {
	if s.Profile == "" {
		return fmt.Errorf("agent needs a profile, such as %s", strings.Join(profiles.Names(), ", "))
	}
	if _, err := parseLevel(s.Auto); err != nil {
		return fmt.Errorf("agent: auto: %w", err)
	}
	if len(s.Calls) == 0 && s.Cell == nil {
		return errors.New(`agent needs calls for the scripted model to make, such as "- sh: cat notes.txt"`)
	}
	return validateCalls(s.Calls)
}

func validateCalls(calls []Call) error {
	for i, call := range calls {
		isShell := call.Sh != "" && call.Tool == "" && call.Input == nil
		isTool := call.Sh == "" && call.Tool != ""
		if !isShell && !isTool {
			return fmt.Errorf("call %d needs either sh, or a tool and its input", i+1)
		}
	}
	return nil
}
