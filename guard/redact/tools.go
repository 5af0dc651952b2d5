package redact

import (
	"path"
	"slices"
	"strings"
	"sync"
)

// A tool says where some programs take a secret that its option's name does not give
// away. Each field is a list with spaces between its items.
type tool struct {
	// programs may stand anywhere in a command, so that `sudo` or `docker exec db` can come first.
	programs string
	// after are words that must come first, in order. Each is a list of globs with | between them.
	after string
	// options take a secret: -p X, -pX, --body X, --body=X.
	options string
	// attached take one only in the same word: `mysql -p db` asks for the password.
	attached string
	// prefixes start an operand whose rest is a secret: /p:X.
	prefixes string
	// logins take a name, one of separators and a secret: -u USER:PASSWORD.
	logins, separators string
	// switches are the letters that take no value, and can start a group such as -sSu.
	switches string
	// operand is the number, from 1, of the first operand that is a secret, or lastOperand.
	// If there are separators and no logins, only what follows one of them is.
	operand int
	// operands is how many secrets there are in a row, if not all the rest.
	operands int
	// endsAtOperand means that the words after the first operand are not the tool's:
	// in `sshpass -p X ssh -p 22`, the second -p is a port.
	endsAtOperand bool
	// longOptions means that words have one dash, so that -key is not -k with the value "ey".
	longOptions bool
}

const lastOperand = -1

var tools = []tool{
	// HTTP, file transfer and remote access
	{programs: "curl", logins: "-u --user -U --proxy-user -E --cert", separators: ":", options: "--oauth2-bearer", switches: "aBfgGiIjJkLlnNOpqRsSvZ46#"},
	{programs: "curl", logins: "-b", separators: "=", switches: "aBfgGiIjJkLlnNOpqRsSvZ46#"},
	{programs: "http https xh", logins: "-a --auth", separators: ":"},
	{programs: "ab", logins: "-A -P", separators: ":"},
	{programs: "hey", logins: "-a", separators: ":"},
	{programs: "acrec", options: "--notify --otlp"},
	{programs: "xfreerdp xfreerdp3 wlfreerdp", prefixes: "/p: /gp:"},
	{programs: "lftp", logins: "-u", separators: ","},
	{programs: "sshpass", options: "-p", switches: "v", endsAtOperand: true},
	{programs: "smbclient rpcclient smbget smbcacls net samba-tool winexe", logins: "-U --user", separators: "%"},
	{programs: "ipmitool mosquitto_pub mosquitto_sub p4", options: "-P"}, //nolint:misspell // the MQTT broker
	{programs: "rdesktop ncftp ncftpget ncftpput racadm", options: "-p"},
	{programs: "snmpget snmpgetnext snmpwalk snmpbulkget snmpbulkwalk snmpset snmptrap", options: "-c -A -X"},
	{programs: "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd", options: "-w", switches: "xLZvc"},
	{programs: "ldappasswd slappasswd", options: "-s"},
	{programs: "x11vnc", after: "-storepasswd", operand: 1, endsAtOperand: true},
	{programs: "swaks", options: "-ap", longOptions: true},
	{programs: "sendemail sendEmail", options: "-xp", longOptions: true},

	// Databases
	{programs: "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlshow mysqlsh mysqlbinlog mysqlpump mysqlslap mariadb mariadb-dump mariadb-admin", attached: "-p", switches: "ABCfHnNqrstvX"},
	{programs: "mysqladmin mariadb-admin", after: "password", operand: 1},
	{programs: "mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat mongotop mongofiles cqlsh cypher-shell beeline mycli couchbase-cli", options: "-p"},
	{programs: "redis-cli valkey-cli keydb-cli redis-benchmark", options: "-a"},
	{programs: "redis-cli valkey-cli", after: "auth|AUTH", operand: lastOperand},
	{programs: "redis-cli valkey-cli", after: "setuser|SETUSER", prefixes: "> <"},
	{programs: "sqlcmd bcp osql isql tsql", options: "-P"},
	{programs: "db2", after: "connect|CONNECT using|USING", operand: 1, endsAtOperand: true},
	{programs: "drush", after: "upwd|user:password", operand: 2},
	{programs: "influx", options: "-t"},
	{programs: "neo4j-admin", after: "set-initial-password", operand: 1},
	{programs: "sqlplus sqlldr expdp impdp rman", operand: 1, separators: "/"},
	{programs: "etcdctl", logins: "--user", separators: ":"},
	{programs: "rabbitmqctl", after: "add_user|change_password|authenticate_user", operand: 2},

	// Registries. `docker login`, `az login`, `oc login` and many more share the first.
	{programs: "login", options: "-p"},
	{programs: "twine poetry uv vsce ovsx", after: "upload|register|publish", options: "-p"},
	{programs: "mvn mvnw", options: "-ep -emp", longOptions: true},
	{programs: "hatch", after: "publish", options: "-a"},
	{programs: "poetry", after: "config http-basic.*", operand: 2},
	{programs: "poetry", after: "config pypi-token.*", operand: 1},
	{programs: "cargo", after: "login", operand: 1},
	{programs: "nuget choco", after: "push|delete|apikey", options: "-k"},
	{programs: "nuget", after: "setapikey|setApiKey", operand: 1},
	{programs: "nuget", after: "source", options: "-p"},
	{programs: "bundle", after: "config *.*.*", operand: 1, separators: ":"},
	{programs: "composer", after: "config http-basic.*|github-oauth.*|gitlab-token.*|bearer.*", operand: lastOperand},
	{programs: "codecov codecovcli anaconda vercel k3s rke2", options: "-t"},
	{programs: "wandb", after: "login", operand: 1},
	{programs: "gitlab-runner", after: "register", options: "-r -t"},
	{programs: "snyk", after: "auth", operand: 1},

	// Clouds and stores of secrets
	{programs: "gh", after: "secret set", options: "-b --body"},
	{programs: "glab", after: "variable set", options: "-v --value", operand: 2},
	{programs: "glab doctl", after: "auth", options: "-t"},
	{programs: "aws", after: "ssm put-parameter", options: "--value"},
	{programs: "aws", after: "kms encrypt", options: "--plaintext"},
	{programs: "az", after: "secret set", options: "--value"},
	{programs: "az", after: "create|update|reset", options: "-p"},
	{programs: "kubectl oc", after: "secret", logins: "--from-literal", separators: "="},
	{programs: "vault bao", after: "login|unseal|unwrap", operand: 1},
	{programs: "vault bao", after: "token lookup|renew|revoke", operand: 1},
	{programs: "vault bao", after: "put|patch|write", operand: 2, separators: "="},
	{programs: "fly flyctl doppler supabase", after: "secrets set", operand: 1, separators: "="},
	{programs: "dotnet", after: "user-secrets set", operand: 2},
	{programs: "ansible-vault", after: "encrypt_string", operand: 1, endsAtOperand: true},
	{programs: "consul nomad serf", options: "-encrypt", longOptions: true},
	{programs: "bw", after: "unlock", operand: 1},
	{programs: "bw", after: "login", operand: 2},
	{programs: "pulumi", after: "config set --secret", operand: 2},
	{programs: "mc", after: "alias set", operand: 4},
	{programs: "cf", after: "auth", operand: 2},
	{programs: "ngrok", after: "authtoken|add-authtoken", operand: 1},
	{programs: "rclone", after: "obscure", operand: 1},
	{programs: "rclone", after: "config create|update|password pass|*password*|*secret*|key|token", operand: 1, endsAtOperand: true},
	{programs: "travis", after: "encrypt", operand: 1, endsAtOperand: true},

	// Keys, archives and accounts
	{programs: "openssl", options: "-k -K -hmac -macopt", longOptions: true},
	{programs: "openssl", after: "passwd", operand: lastOperand},
	{programs: "ssh-keygen", options: "-N -P", switches: "pqyo"},
	{programs: "security", after: "*-keychain|*-password|import", options: "-p -P -w"},
	{programs: "zip unzip", options: "-P", switches: "ejloqrtuv9"},
	{programs: "7z 7za 7zz rar unrar", attached: "-p"},
	{programs: "htpasswd", after: "-*b*", operand: lastOperand},
	{programs: "mosquitto_passwd", after: "-b", operand: lastOperand}, //nolint:misspell // the MQTT broker
	{programs: "aescrypt mutool", options: "-p"},
	{programs: "ccrypt ccencrypt ccdecrypt", options: "-K --key"},
	{programs: "smbpasswd", options: "-w"},
	{programs: "radtest", operand: 2, operands: 1},
	{programs: "pk12util", options: "-W -K"},
	{programs: "certutil", options: "-p"},
	{programs: "signtool signtool.exe", after: "/p", operand: 1, endsAtOperand: true},
	{programs: "oathtool", after: "--totp*|--hotp|-b|--base32", operand: lastOperand},
	{programs: "iwconfig", after: "key", operand: lastOperand},
	{programs: "qpdf", after: "--encrypt", operand: 1, operands: 2},
	{programs: "pdftk", after: "*_pw", operand: 1, endsAtOperand: true},
	{programs: "ConvertTo-SecureString", operand: 1, endsAtOperand: true},
	{programs: "useradd usermod", options: "-p", switches: "mr"},
	{programs: "wpa_passphrase", operand: 2},
	{programs: "nmcli", after: "password|*.psk", operand: 1, endsAtOperand: true},

	// SQL in a logged command that has lost its quotes
	{programs: "SET", after: "PASSWORD =", operand: 1, endsAtOperand: true},
	{programs: "WITH ENCRYPTED", after: "PASSWORD", operand: 1, endsAtOperand: true},
	{programs: "IDENTIFIED", after: "BY", operand: 1, endsAtOperand: true},
}

var toolsByProgram = sync.OnceValue(func() map[string][]*tool {
	byProgram := map[string][]*tool{}
	for i := range tools {
		for program := range strings.FieldsSeq(tools[i].programs) {
			byProgram[program] = append(byProgram[program], &tools[i])
		}
	}
	return byProgram
})

// findToolSecrets reports whether a program among the words is one for which `-p X` asks for the password.
func findToolSecrets(words []word) (prompts bool) {
	var tried []*tool
	for i, w := range words {
		// In `docker run --name mongo -p 80:80` and `ssh login -p 22` the word is no program.
		if i > 0 && slices.Contains([]string{"--name", "ssh"}, words[i-1].text) {
			continue
		}
		for _, t := range toolsByProgram()[path.Base(w.text)] {
			if !slices.Contains(tried, t) {
				tried = append(tried, t)
				t.find(words[i+1:])
			}
		}
	}
	return slices.ContainsFunc(tried, func(t *tool) bool { return t.attached != "" })
}

// wordsAfter returns the words that follow a sequence such as "config set|add".
func wordsAfter(words []word, sequence string) (rest []word, found bool) {
	for globs := range strings.FieldsSeq(sequence) {
		at := slices.IndexFunc(words, func(w word) bool { return matchesAny(globs, w.text) })
		if at < 0 {
			return nil, false
		}
		words = words[at+1:]
	}
	return words, true
}

func matchesAny(globs, text string) bool {
	for glob := range strings.SplitSeq(globs, "|") {
		if matched, _ := path.Match(glob, text); matched {
			return true
		}
	}
	return false
}

// find takes the words that follow the program.
func (t *tool) find(words []word) {
	words, found := wordsAfter(words, t.after)
	if !found {
		return
	}
	var operands []word
	for len(words) > 0 {
		if words[0].isOption() {
			words = words[t.option(words):]
			continue
		}
		operands, words = append(operands, words[0]), words[1:]
		if t.endsAtOperand {
			break
		}
	}
	t.hideOperands(operands)
}

func (t *tool) hideOperands(operands []word) {
	for prefix := range strings.FieldsSeq(t.prefixes) {
		for _, operand := range operands {
			if strings.HasPrefix(operand.text, prefix) {
				operand.hideFrom(len(prefix))
			}
		}
	}
	first := t.operand - 1
	if t.operand == lastOperand {
		first = len(operands) - 1
	}
	if first < 0 || first >= len(operands) {
		return
	}
	operands = operands[first:]
	if t.operands > 0 {
		operands = operands[:min(t.operands, len(operands))]
	}
	for _, operand := range operands {
		if t.separators != "" {
			t.hideLogin(operand)
		} else if !isAssignment(operand.text) && !operand.mayBeProse() {
			operand.hideFrom(0)
		}
	}
}

// isAssignment recognises an operand that goes by its name, as in `vault login username=bob`.
func isAssignment(text string) bool {
	name, value, _ := strings.Cut(text, "=")
	return isWord(name) && strings.Trim(value, "=") != ""
}

// option hides the secret of the option that the words start with, and returns how many words it takes.
func (t *tool) option(words []word) int {
	if value, taken := t.valueOf(t.options, words); taken > 0 {
		if value.text != "-" {
			value.hideFrom(0)
		}
		return taken
	}
	if value, taken := t.valueOf(t.logins, words); taken > 0 {
		t.hideLogin(value)
		return taken
	}
	if value, taken := t.valueOf(t.attached, words[:1]); taken > 0 {
		value.hideFrom(0)
	}
	return 1
}

func (t *tool) hideLogin(login word) {
	if at := strings.IndexAny(login.text, t.separators); at >= 0 {
		// A service that takes a key as the user's name takes no password: curl -u KEY:
		if at == len(login.text)-1 && looksRandom(login.text[:at]) {
			login.hide(0, at)
		}
		login.hideFrom(at + 1)
	}
}

// valueOf returns the value of the first word if that is one of the options, and
// the number of words that the two take. It is 0 for any other word.
func (t *tool) valueOf(options string, words []word) (value word, taken int) {
	first := words[0]
	for option := range strings.FieldsSeq(options) {
		end := t.endOfOption(option, first.text)
		switch {
		case end == 0:
		case end < len(first.text):
			return first.from(end), 1
		case len(words) > 1 && !isFlag(words[1].text):
			return words[1], 2
		}
	}
	return word{}, 0
}

// endOfOption returns where in text the value of an option would start, or 0 if text is not that option.
func (t *tool) endOfOption(option, text string) int {
	if text == option {
		return len(text)
	}
	if strings.HasPrefix(text, option+"=") {
		return len(option) + 1
	}
	isShort := len(option) == 2 && !t.longOptions
	if rest := strings.TrimLeft(text[1:], t.switches); isShort && strings.HasPrefix(rest, option[1:]) {
		return len(text) - len(rest) + 1
	}
	return 0
}
