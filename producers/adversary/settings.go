// Package adversary has a second model write tests against an author's claims,
// and reads what happens when they run. It starts no process, and knows nothing
// of the sandbox or of what status a result leads to.
package adversary

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Settings is the adversarial section of acrec.yaml.
type Settings struct {
	Provider Provider `yaml:"provider"`
	Project  string   `yaml:"project"`
	Location string   `yaml:"location"`
	BaseURL  string   `yaml:"base_url"`
	// KeyEnv names the variable that holds the API key, or Vertex AI's access token.
	KeyEnv string `yaml:"key_env"`
	// ZeroDataRetention is the operator's statement that Google keeps no prompt. No client can check it.
	ZeroDataRetention bool `yaml:"zero_data_retention"`
	// AllowOtherEndpoint is needed for any endpoint other than Vertex AI with ZeroDataRetention.
	AllowOtherEndpoint bool `yaml:"allow_other_endpoint"`
	Models             struct {
		Fast string `yaml:"fast"`
		Pro  string `yaml:"pro"`
	} `yaml:"models"`
	Prices map[string]Price `yaml:"prices"`
	// MaxOutputTokens is what each request allows the model to write. Zero goes by the number of tests.
	MaxOutputTokens int64 `yaml:"max_output_tokens"`
	// SendImports, if false, keeps from the model all but the files that were given.
	SendImports *bool `yaml:"send_imports"`
	// Changed holds the globs of the files that --changed takes.
	Changed []string `yaml:"changed"`
}

// A Provider is a kind of endpoint. The zero Provider is Vertex AI.
type Provider string

const (
	vertex Provider = "vertex"
	gemini Provider = "gemini"
	openAI Provider = "openai"
)

// UnmarshalText accepts a provider's name in any letter case.
func (p *Provider) UnmarshalText(text []byte) error {
	*p = Provider(strings.ToLower(string(text)))
	if !slices.Contains([]Provider{vertex, gemini, openAI}, *p) {
		return fmt.Errorf("unknown provider %q (use vertex, gemini or openai)", text)
	}
	return nil
}

// A Price is in US dollars for a million tokens. One that is left out is unknown, not zero.
type Price struct {
	Input  *float64 `yaml:"input"`
	Output *float64 `yaml:"output"`
	AsOf   string   `yaml:"as_of"`
}

const (
	defaultFast = "gemini-3.5-flash"
	defaultPro  = "gemini-3.1-pro-preview"
)

func (s Settings) price(model string) Price {
	if price, ok := s.Prices[model]; ok {
		return price
	}
	switch model {
	case defaultFast:
		return Price{Input: new(1.5), Output: new(9.0), AsOf: "2026-07"}
	case "gemini-3-flash-preview":
		return Price{Input: new(0.5), Output: new(3.0), AsOf: "2026-07"}
	case defaultPro:
		return Price{Input: new(2.0), Output: new(12.0), AsOf: "2026-07"}
	}
	return Price{}
}

// Cost returns nil where the price is unknown.
func (p Price) Cost(u Usage) *float64 {
	known := func(price *float64) bool { return price != nil && *price >= 0 }
	if !known(p.Input) || !known(p.Output) {
		return nil
	}
	return new((float64(u.Input)**p.Input + float64(u.Output)**p.Output) / 1e6)
}

// A Tier chooses between the two models of the settings.
type Tier string

// The tiers.
const (
	Fast Tier = "fast"
	Pro  Tier = "pro"
)

// Model returns the model of a tier. It contacts nothing.
func (s Settings) Model(tier Tier) (*Model, error) {
	name, ok := map[Tier]string{Fast: s.Models.Fast, Pro: s.Models.Pro}[tier]
	switch {
	case !ok:
		return nil, fmt.Errorf("unknown tier %q (use fast or pro)", tier)
	case s.MaxOutputTokens < 0:
		return nil, fmt.Errorf("adversarial.max_output_tokens in acrec.yaml is %d; give a number above 0", s.MaxOutputTokens)
	case name == "" && s.Provider == openAI:
		return nil, fmt.Errorf("set adversarial.models.%s in acrec.yaml: an OpenAI-compatible endpoint has no default model", tier)
	case name == "":
		name = map[Tier]string{Fast: defaultFast, Pro: defaultPro}[tier]
	}
	s.Provider = cmp.Or(s.Provider, vertex)
	return &Model{Name: name, Price: s.price(name), settings: s, firstDelay: firstDelay}, nil
}

// Endpoint returns the base URL. Only the settings choose it, never the environment.
func (m *Model) Endpoint() string {
	switch s := m.settings; {
	case s.BaseURL != "":
		return s.BaseURL
	case s.Provider == openAI:
		return "https://api.openai.com/v1"
	case s.Provider == gemini:
		return "https://generativelanguage.googleapis.com/"
	case s.Location == "" || s.Location == "global":
		return "https://aiplatform.googleapis.com/"
	case s.Location == "us" || s.Location == "eu":
		return "https://aiplatform." + s.Location + ".rep.googleapis.com/"
	default:
		return "https://" + s.Location + "-aiplatform.googleapis.com/"
	}
}

func (m *Model) atVertex() bool {
	u, err := url.Parse(m.Endpoint())
	hosts := regexp.MustCompile(`^([a-z0-9-]+-)?aiplatform\.([a-z]+\.rep\.)?googleapis\.com$`)
	isGoogles := err == nil && u.Scheme == "https" && hosts.MatchString(u.Host)
	return isGoogles && m.settings.Provider == vertex
}

// Attested reports whether the endpoint is Vertex AI with zero data retention attested.
func (m *Model) Attested() bool { return m.atVertex() && m.settings.ZeroDataRetention }

func (m *Model) permitted() error {
	switch {
	case m.Attested() || m.settings.AllowOtherEndpoint:
		return nil
	case m.atVertex():
		return errors.New("no code is sent to Vertex AI until adversarial.zero_data_retention is attested in acrec.yaml; or supply tests with --tests")
	}
	return errors.New("the endpoint is not Vertex AI; to send code there, set adversarial.allow_other_endpoint in acrec.yaml")
}

// Is reports whether name is this model, whatever its provider's prefix, its
// snapshot's suffix or its punctuation.
func (m *Model) Is(name string) bool {
	snapshot := regexp.MustCompile(`(@.*|:latest|-(latest|preview|exp|\d{3,}|\d\d-\d\d|\d{4}-\d\d-\d\d))+$`)
	family := func(name string) string {
		name = strings.NewReplacer(" ", "-", "_", "-", ".", "-").Replace(path.Base(strings.ToLower(strings.TrimSpace(name))))
		return snapshot.ReplaceAllString(name, "")
	}
	return family(name) == family(m.Name)
}
