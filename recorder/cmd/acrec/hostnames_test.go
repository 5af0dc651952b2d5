package main_test

import (
	"testing"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

// hostNamesWorld runs a script in a network with no way out, which has a name
// server, a proxy and a web server.
const hostNamesWorld = `ip link set lo up
for a in 8 10 11 53; do ip address add 192.0.2.$a/32 dev lo; done
echo 'nameserver 192.0.2.53' > resolv.conf
echo 'hosts: files dns' > nsswitch.conf
for f in resolv.conf nsswitch.conf; do mount --bind $f /etc/$f; done
printf 'Port 3128\nListen 192.0.2.8\nConnectPort 80\nLogLevel Critical\n' > proxy.conf
dnsmasq -k -C /dev/null --no-resolv --no-hosts --pid-file= --local=/test/ --bind-interfaces --listen-address=192.0.2.53 \
	--host-record=edge.cdn.test,192.0.2.10 --cname=www.shop.test,edge.cdn.test --host-record=bad.test,192.0.2.11 &
tinyproxy -d -c proxy.conf &
python3 -m http.server 80 > /dev/null 2>&1 &
tries=0
until curl -sp -x 192.0.2.8:3128 www.shop.test > /dev/null; do tries=$((tries + 1)); test $tries -lt 300; sleep 0.1; done

judge() {
	policy=$1; shift
	acrec record --monitor ptrace -- curl -fsS -o /dev/null "$@" 2> /dev/null
	echo "$policy $*:" $(acrec project compliance last --policy $policy --format json | jq -r '.status, .findings[].target, .gaps[].kind')
}
for policy in allow.yaml deny.yaml; do
	for host in www.shop.test bad.test 192.0.2.11; do judge $policy $host; done
	for host in www.shop.test bad.test; do judge $policy -px 192.0.2.8:3128 $host; done
done
`

func TestHostsAreJudgedByName(t *testing.T) {
	u := rig.Root(t)
	for _, program := range []string{"ip", "dnsmasq", "tinyproxy", "python3", "curl", "jq"} {
		need.Program(t, program)
	}
	u.Write("allow.yaml", `network: {allow: ["@dns", "*.shop.test:80", "192.0.2.8:3128"]}`)
	u.Write("deny.yaml", `network: {deny: ["bad.test:80"]}`)
	// The servers end with the process namespace.
	world := u.Command(need.Program(t, "unshare"), "--net", "--pid", "--mount-proc", "--kill-child", "sh", "-ec", hostNamesWorld)
	u.Run(world).Exits(0).Says(
		"allow.yaml www.shop.test: pass\n",
		"allow.yaml bad.test: fail bad.test:80\n",
		"allow.yaml 192.0.2.11: fail 192.0.2.11:80\n",
		"allow.yaml -px 192.0.2.8:3128 www.shop.test: pass\n",
		"allow.yaml -px 192.0.2.8:3128 bad.test: fail bad.test:80\n",
		"deny.yaml www.shop.test: pass\n",
		"deny.yaml bad.test: fail bad.test:80\n",
		"deny.yaml 192.0.2.11: inconclusive name-lookup\n",
		"deny.yaml -px 192.0.2.8:3128 www.shop.test: pass\n",
		"deny.yaml -px 192.0.2.8:3128 bad.test: fail bad.test:80\n",
	)
}
