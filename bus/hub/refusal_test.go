package hub

import (
	"bytes"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/guard/token"
)

// reissue signs a changed token with the hub's own key.
func (h *testHub) reissue(m machine, change func(*wire.Enrolment)) machine {
	e := wire.NewEnrolment(h.public, m.name, m.Key.Public(), time.Hour)
	change(e)
	var err error
	m.Credentials, err = h.issue(e)
	check(h.t, err)
	return m
}

func (m machine) tryDial() error {
	client, err := Dial(m.t.Context(), m.Target)
	if err == nil {
		client.Close()
	}
	return err
}

func TestBadCredentialsAreRefusedInWords(t *testing.T) {
	h := newHub(t, ServeOptions{})
	a := h.enroll("a")

	foreign := newHub(t, ServeOptions{}).enroll("a")
	foreign.Addresses = a.Addresses
	refused(t, foreign.tryDial(), "not the hub that issued these credentials")
	foreign.Credentials.certificate = h.certificate
	refused(t, foreign.tryDial(), "did not issue it")

	expired := h.reissue(a, func(e *wire.Enrolment) { e.ExpiresAt.Time = time.Now().Add(-time.Hour) })
	refused(t, expired.tryDial(), "the token of a expired at")

	borrowed := a
	borrowed.Key = token.NewKey()
	refused(t, borrowed.tryDial(), "but this machine's key is")
	_, err := (&Client{target: borrowed.Target}).dial(t.Context(), h.address) // past the client's own check
	refused(t, err, "refused the token")

	writer := h.grant("writer", token.NewKey(), false)
	refused(t, writer.send(wire.Request{Verb: wire.List}), "enroll it with --read")
	refused(t, writer.send(wire.Request{Verb: wire.Read, Run: wire.Name{Host: "a", ID: "000000000001"}}), "enroll it with --read")
	refused(t, a.send(wire.Request{Verb: wire.Revoke, Revocation: wire.Revocation{Machine: "writer", Until: 1 << 62}}), "only the holder of the hub's key")
}

func TestRevoking(t *testing.T) {
	h := newHub(t, ServeOptions{})
	a, reader := h.enroll("a"), h.enroll("reader")
	a.mustPush(newRun("a", "1"))
	connected := a.dial()
	if told, err := h.Revoke(t.Context(), "a", "", nil); !told || err != nil {
		t.Fatal(told, err)
	}
	_, err := connected.Push(t.Context(), newRun("a", "2").file(t, a.Key), nil)
	refused(t, err, "the token of a has been revoked")
	if runs := reader.runs(); len(runs) != 1 || !slices.Equal(gapsOf(runs[0]), []event.GapKind{event.GapUntrusted}) {
		t.Errorf("got %+v, want the earlier run, kept but untrusted", runs)
	}

	again := h.grant("a", a.Key, true)
	again.mustPush(newRun("a", "2"))
	refused(t, a.tryDial(), "revoked")

	h.stop()
	if told, err := h.Revoke(t.Context(), "a", "", nil); told || err != nil {
		t.Fatal(told, err)
	}
	if _, err := h.Revoke(t.Context(), "a", "", a.Addresses); err == nil {
		t.Error("a revocation that reached no hub is reported as done")
	}
	h.start(ServeOptions{})
	refused(t, again.tryDial(), "revoked")
	if _, err := h.Revoke(t.Context(), "A", "", nil); err == nil {
		t.Error("a misspelt name is reported as revoked")
	}
}

func TestAMachineAddsOnlyItsOwnRuns(t *testing.T) {
	h := newHub(t, ServeOptions{})
	a, theirs := h.enroll("a"), newRun("b", "1", 10)
	_, err := a.push(theirs)
	refused(t, err, `recorded on "b", and these credentials are for the machine "a"`)
	refused(t, a.send(theirs.append(t, 0, 2)), `recorded on "b"`)
	refused(t, a.send(theirs.finish(t, a.Key)), `recorded on "b"`)
	disguised := theirs.append(t, 0, 2)
	disguised.Run.Host = "a"
	refused(t, a.send(disguised), "first frame is that of run")

	own := newRun("a", "2", 10)
	_, err = a.dial().Push(t.Context(), own.file(t, token.NewKey()), nil)
	refused(t, err, "only its signer can push it")
	if runs := a.runs(); len(runs) != 0 {
		t.Errorf("refused runs were stored: %+v", runs)
	}
	refused(t, a.send(own.append(t, 0, 2), own.finish(t, token.NewKey())), "not the key that a is enrolled with")
	refused(t, h.enroll("a").send(own.append(t, 0, 2)), "sent with another key")
}

func TestEvidenceCannotBeChanged(t *testing.T) {
	a := newHub(t, ServeOptions{}).enroll("a")
	r, rewritten := newRun("a", "1", 100, 100), newRun("a", "1", 100, 100)

	altered := r.append(t, 0, 2)
	altered.Frames = [][]byte{r.frames[0], bytes.Clone(r.frames[1])}
	altered.Frames[1][50] ^= 1
	refused(t, a.send(altered), "a frame was altered")
	refused(t, a.send(r.append(t, 1, 2)), "frame 2 cannot be next")

	check(t, a.send(r.append(t, 0, 3)))
	refused(t, a.send(rewritten.append(t, 0, 3)), "evidence cannot be changed")
	refused(t, a.send(rewritten.finish(t, a.Key)), "its frames are not the ones that were sealed")
	_, err := a.push(rewritten)
	refused(t, err, "one copy was altered")
	_, err = a.push(testRun{r.start, r.frames[:2]})
	refused(t, err, "it has 3 frames, and 2 were sealed")
	renamed := r
	renamed.start.Workspace = "/"
	refused(t, a.send(renamed.finish(t, a.Key)), "describe it differently")

	a.mustPush(r)
	refused(t, a.send(renamed.finish(t, a.Key)), "under another seal")
	longer := testRun{r.start, append(slices.Clone(r.frames), newRun("a", "1", 1, 1, 1).frames[3])}
	refused(t, a.send(longer.append(t, 3, 4)), "nothing can be added")
	a.has(r)
}

// JetStream's message ids are shared by a whole stream, so with them the first to use one would silence the second.
func TestOneMachineCannotTakeAnothersID(t *testing.T) {
	h := newHub(t, ServeOptions{})
	a, b := h.enroll("a"), h.enroll("b")
	first, second := newRun("a", "same", 10), newRun("b", "same", 10)
	request := first.append(t, 0, 2)
	client := a.dial()
	message := rawRequest(t, client, request)
	message.Header = nats.Header{nats.MsgIdHdr: {"b." + second.start.ID + ".1"}, "Nats-Rollup": {"all"}}
	_, err := client.conn.RequestMsg(message, time.Minute)
	check(t, err)
	a.mustPush(first)
	b.mustPush(second)
	a.has(first)
	b.has(second)
}

func rawRequest(t *testing.T, c *Client, request wire.Request) *nats.Msg {
	request.Version, request.Token = wire.Version, c.target.Credentials.token
	data, err := wire.Encode(request)
	check(t, err)
	return &nats.Msg{Subject: wire.Subject(c.conn.ConnectedServerId(), c.target.Credentials.enrolment.ID), Data: data}
}

// NATS does not check the reply subject of a message, and a server that answers there writes wherever the sender likes.
func TestAReplyGoesOnlyToItsSender(t *testing.T) {
	h := newHub(t, ServeOptions{})
	a, b := h.enroll("a"), h.enroll("b")
	sender, victim := a.dial(), b.dial()
	inbox := wire.Inbox(b.Credentials.enrolment.ID) + ".x"
	heard, err := victim.conn.SubscribeSync(inbox)
	check(t, errors.Join(err, victim.conn.Flush()))
	r := newRun("b", "1")
	for _, reply := range []string{inbox, rawRequest(t, victim, wire.Request{}).Subject, "acrec.frames.b." + r.start.ID, "acrec.catalog.seal.b." + r.start.ID} {
		message := rawRequest(t, sender, newRun("a", "1").append(t, 0, 1))
		message.Reply = reply
		check(t, sender.conn.PublishMsg(message))
	}
	check(t, sender.conn.Flush())
	b.mustPush(r)
	b.has(r)
	check(t, victim.conn.Flush())
	if n, _, _ := heard.Pending(); n != 0 || len(b.runs()) != 1 {
		t.Errorf("another machine heard %d replies, and the hub has %d runs", n, len(b.runs()))
	}
}

func TestANameIsNeverAWildcard(t *testing.T) {
	h := newHub(t, ServeOptions{})
	a := h.enroll("a")
	for _, name := range []string{"*", ">", "a.*", "a.>", "a b", "", "../a", "a~b"} {
		if _, err := h.Enroll(Grant{Machine: name, Key: a.Key.Public(), Lifetime: time.Hour}); err == nil || !strings.Contains(err.Error(), "no wildcards") {
			t.Errorf("enrolling %q gave %v", name, err)
		}
		refused(t, h.reissue(a, func(e *wire.Enrolment) { e.Subject = name }).tryDial(), "refused the token")
		refused(t, a.send(wire.Request{Verb: wire.Read, Run: wire.Name{Host: name, ID: "000000000001"}}), "no wildcards")
	}
	refused(t, a.send(wire.Request{Verb: wire.Status, Run: wire.Name{Host: "a", ID: ">"}}), "not a run id")
}

func TestAMachineReachesNothingButItsOwnSubjects(t *testing.T) {
	h := newHub(t, ServeOptions{})
	a, b, r := h.enroll("a"), h.enroll("b"), newRun("b", "1", 10)
	b.mustPush(r)
	client := a.dial()
	denied := func(subject string, err error) {
		check(t, errors.Join(err, client.conn.Flush()))
		if err := client.conn.LastError(); !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), subject) {
			t.Errorf("%s gave %v", subject, err)
		}
	}
	for _, subject := range []string{"$JS.API.STREAM.DELETE.ACREC_RUNS", "$JS.API.STREAM.UPDATE.ACREC_RUNS", "acrec.frames.b." + r.start.ID, rawRequest(t, b.dial(), wire.Request{}).Subject} {
		denied(subject, client.conn.Publish(subject, nil))
	}
	for _, subject := range []string{"acrec.>", wire.Inbox(b.Credentials.enrolment.ID) + ".>"} {
		_, err := client.conn.SubscribeSync(subject)
		denied(subject, err)
	}
	// A reader is shown the other machines' tokens.
	theirs := rawRequest(t, b.dial(), newRun("b", "2").append(t, 0, 1))
	answer, err := client.conn.Request(rawRequest(t, client, wire.Request{}).Subject, theirs.Data, time.Minute)
	check(t, err)
	if !bytes.Contains(answer.Data, []byte("not the one that this connection was made with")) {
		t.Errorf("another's token gave %q", answer.Data)
	}
	b.has(r)
}

func TestThereIsNoWayInWithoutTLS(t *testing.T) {
	h := newHub(t, ServeOptions{})
	raw, err := net.Dial("tcp", h.address)
	check(t, err)
	defer raw.Close()
	check(t, raw.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(raw, "CONNECT {}\r\nPING\r\n")
	check(t, err)
	if said, _ := io.ReadAll(raw); !bytes.Contains(said, []byte(`"tls_required":true`)) || bytes.Contains(said, []byte("PONG")) {
		t.Errorf("in the clear, the hub said %q", said)
	}
	if _, err := nats.Connect(h.address, nats.Secure(pinnedTLS(h.certificate))); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("connecting with no token gave %v", err)
	}
}
