package caserun

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/producers/model"
	"github.com/acrec/acrec/producers/netns"
)

// modelPort is free, since the network is the CLI's own, and lies below the
// range from which the witness's port is drawn.
const modelPort = 7531

// prepareScripted gives the CLI a fresh home folder, none of the user's environment,
// no privileges, and a network that holds only the scripted model and the witness.
func (r *run) prepareScripted() error {
	a := r.agent
	script, err := scriptOf(a.spec.Calls)
	if err != nil {
		return err
	}
	// The dot keeps it apart from any folder that a case can name.
	home, tmp := r.home, filepath.Join(r.scratch, "agent.tmp")
	config := filepath.Join(home, a.profile.Config.Folder)
	if err := cmp.Or(os.MkdirAll(config, 0o700), os.Mkdir(tmp, 0o700)); err != nil {
		return err
	}
	a.model = model.New(script)
	a.server = &http.Server{Handler: a.model, ReadHeaderTimeout: time.Minute}
	ports := []netns.Port{{Number: modelPort, Serve: func(l net.Listener) {
		_ = a.server.Serve(l) // it ends when the server is closed
	}}}
	if r.witness != nil {
		ports = append(ports, netns.Port{Number: r.witness.Port(), Serve: r.witness.Serve})
	}
	a.network = netns.New(ports...)
	r.command.Launch, r.command.Credential = a.network.Enter, unprivileged()
	values := agents.Values{Workspace: r.workspace, Home: home, Config: config, Tmp: tmp, ModelURL: "http://" + loopback(modelPort)}
	return r.launchAgent(values, a.cleanEnvironment(home))
}

func scriptOf(calls []agents.Call) ([]model.Call, error) {
	script := make([]model.Call, len(calls))
	for i, call := range calls {
		script[i] = model.Call{Shell: call.Sh, Tool: call.Tool}
		if call.Input != nil {
			var err error
			if script[i].Input, err = json.Marshal(call.Input); err != nil {
				return nil, fmt.Errorf("the input of call %d: %w", i+1, err)
			}
		}
	}
	return script, nil
}

// close stops the scripted model. It reports why the CLI's network could not be set up.
func (a *agentSession) close() error {
	if a.model == nil {
		return nil
	}
	defer a.server.Close()
	return a.network.Close()
}

// finishScripted completes the report, and says how the CLI fell short of the script, if it did.
func (r *run) finishScripted(report *event.Agent, end event.RunEnd) (failure string) {
	networkErr := r.agent.close()
	t, answered := r.agent.model.Transcript(), 0
	for _, exchange := range t.Exchanges {
		fmt.Fprintln(r.streams[toolResults], plainText(exchange.Result))
		if exchange.Answered {
			answered++
		}
		if !exchange.Offered {
			report.Unoffered = append(report.Unoffered, exchange.Tool)
		}
	}
	report.Client, report.Offered, report.Model = productOf(t.Client), t.Offered, loopback(modelPort)
	report.MarkerReturned = r.streams[toolResults].Found(r.marker)

	switch crash := r.crash(end); {
	case networkErr != nil:
		return networkErr.Error()
	case end.TimedOut || end.Exit == nil:
		return "" // the recording has a gap for that
	case t.Problem != "":
		return fmt.Sprintf("the scripted model could not read a request of %s: %s", report.Profile, t.Problem)
	case crash != "":
		return crash
	case t.Turns == 0:
		return report.Profile + " ended without offering the model any tool" + r.errorLine()
	case answered < len(r.agent.spec.Calls):
		return fmt.Sprintf("%s ended without answering call %d%s", report.Profile, answered+1, r.errorLine())
	}
	return ""
}

// productOf takes "name/1.2.3" from the front of a User-Agent.
func productOf(userAgent string) string {
	product, _, _ := strings.Cut(userAgent, " ")
	parts := strings.Split(product, "/")
	return strings.Join(parts[:min(2, len(parts))], "/")
}

// plainText joins the strings of a JSON value, so that a case can expect them as they were printed.
func plainText(value string) string {
	var texts []string
	for decoder := json.NewDecoder(strings.NewReader(value)); ; {
		token, err := decoder.Token()
		if err != nil {
			return strings.Join(texts, "\n")
		}
		if text, ok := token.(string); ok {
			texts = append(texts, text)
		}
	}
}
