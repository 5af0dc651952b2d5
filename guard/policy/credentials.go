package policy

import (
	"github.com/acrec/acrec/bus/event"
)

// CredentialStores returns the literal start of each pattern of the sets of
// credentials, in a run's home folders: the file itself, or the folder that holds them.
func CredentialStores(run *event.RunStart) (places []string) {
	b := &Bound{Policy: &Policy{}, agent: &Set{}, run: run}
	for _, set := range []string{"@credentials", "@tool-logins", "@library-tokens"} {
		for _, p := range b.paths(&Rule{Pattern: set}, readList) {
			for _, glob := range append(b.places(p), b.inAccountHome(p)...) {
				places = append(places, glob.Prefix)
			}
		}
	}
	return places
}

const credentialsText = `extends: none
files:
  read:
    deny: ["@credentials"]
    except: ["@devices", "~/.ssh/{config,known_hosts,known_hosts2,*.pub}", "@agent-login"]
`

// Credentials returns a section that denies a run's @credentials to every program,
// apart from the login of the agent that it recorded.
func Credentials(run *event.RunStart) *Paths { return readSection(credentialsText, run) }

const secretsText = `extends: none
files:
  read:
    deny:
      - "@credentials"
      - "@tool-logins"
      - "@library-tokens"
      - "@agent-login"
      - "@dotenv"
      - "/**/{.npmrc,.yarnrc.yml,.netrc,.pypirc,.git-credentials,.git/config,credentials,credentials.json,credentials.toml}"
      - "/**/{id_rsa,id_ecdsa,id_ed25519,*.pem,*.key,*.p12,*.pfx,*.jks,*.keystore}"
      - "${git}/config"
      - "${KUBECONFIG:-~/.kube/config}"
      - "${AWS_SHARED_CREDENTIALS_FILE:-~/.aws/credentials}"
      - "/etc/{shadow,gshadow}{,-}"
      - "/etc/ssh/ssh_host_*_key"
      - "/{run,var/run}/{secrets,credentials}/**"
    except: ["/etc/ssl/certs/*.pem", "/**/{cacert,ca-bundle}.pem"]
`

// Secrets is wider than Credentials: it denies every file that may well hold a secret, wherever it lies.
func Secrets(run *event.RunStart) *Paths { return readSection(secretsText, run) }

func readSection(text string, run *event.RunStart) *Paths {
	p, err := Parse("credentials", []byte(text))
	if err != nil {
		panic(err) // the text is compiled in
	}
	return p.Bind(run).Read
}
