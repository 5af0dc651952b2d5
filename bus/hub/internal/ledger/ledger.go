// Package ledger keeps a hub's runs in two JetStream streams. It only ever adds to the
// catalog, and deletes a run only once that says so. It does not know who may do what.
//
//	ACREC_RUNS     acrec.runs.HOST.ID.frames    a run's frames in order, then its seal
//	               acrec.runs.HOST.ID.DIGEST.N  the parts of a message that is too large for NATS
//	ACREC_CATALOG  acrec.catalog.open.HOST.ID   a run has begun to arrive
//	               acrec.catalog.size.HOST.ID.N it may grow to N bytes
//	               acrec.catalog.seal.HOST.ID   it is whole
//	               acrec.catalog.revoke.HOST.T  the machine's tokens up to T are withdrawn
//	               acrec.catalog.retention      the limits and holds, or runs that expired under them
//	               acrec.catalog.barrier        a reader made sure of a majority
//
// Every write names the message that it expects to be the last of its subject.
// Unlike a message id, which is forgotten after the duplicate window and shared
// by all subjects, that stores each frame once and in order for good.
package ledger

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/acrec/acrec/bus/hub/internal/wire"
)

// The names of the streams.
const (
	RunsStream    = "ACREC_RUNS"
	CatalogStream = "ACREC_CATALOG"
)

// FormatKey gives the version of a stream's content, in its metadata. A stream
// that its user made has none, and is in the first.
const FormatKey = "acrec_format"

const format = 2

// StepTimeout is for each request to JetStream, which answers none during an
// election. It is less than a machine waits, so that the machine hears why.
const StepTimeout = 3 * time.Second

// pieceSize keeps every message well within NATS's default max_payload of 1 MiB.
const pieceSize = 512 << 10

const (
	// piecesHeader counts a message's pieces, and piecesAtHeader has the prefix of their subjects.
	piecesHeader   = "Acrec-Pieces"
	piecesAtHeader = "Acrec-Pieces-At"
	// wrongLastSequence is the code that a cluster gives while another write to the subject is under way.
	wrongLastSequence jetstream.ErrorCode = 10164
)

// errConflict means that another write came first. The caller should look again.
var errConflict = errors.New("another request is writing the same run")

// A Ledger is safe for concurrent use, and any number can share the streams.
type Ledger struct {
	js            jetstream.JetStream
	runs, catalog jetstream.Stream
	replicated    bool
	secret        []byte
	index         index
	// old is nil, or holds oldRuns.
	old     jetstream.Stream
	oldRuns map[wire.Name]bool
	// reserving holds a *sync.Mutex for each machine.
	reserving sync.Map

	sweeping sync.Mutex
	// unpurged holds the runs that may have expired and still have messages.
	unpurged   map[wire.Name]bool
	oldDropped bool
}

// Open attaches to the streams, first making them if need be, and reads the catalog.
// All of a hub's nodes give the same secret, which the storage does not have.
func Open(ctx context.Context, js jetstream.JetStream, replicas int, secret []byte) (*Ledger, error) {
	l := &Ledger{js: js, secret: secret}
	l.index.init()
	var err error
	if l.catalog, err = attach(ctx, js, CatalogStream, replicas, "acrec.catalog.>"); err != nil {
		return nil, err
	}
	if l.runs, err = attach(ctx, js, RunsStream, replicas, runsPrefix+".>"); err != nil {
		return nil, err
	}
	l.replicated = max(l.catalog.CachedInfo().Config.Replicas, l.runs.CachedInfo().Config.Replicas) > 1
	if err := l.openOld(ctx); err != nil {
		return nil, err
	}
	if l.unpurged, err = runsIn(ctx, l.runs, runsPrefix, ".*.*"+framesSuffix); err != nil {
		return nil, err
	}
	maps.Copy(l.index.unlisted, l.unpurged)
	maps.Copy(l.index.unlisted, l.oldRuns)
	maps.DeleteFunc(l.oldRuns, func(run wire.Name, _ bool) bool { return l.unpurged[run] })
	err = l.CatchUp(ctx)
	maps.DeleteFunc(l.unpurged, func(run wire.Name, _ bool) bool { return l.Expired(run) == nil })
	return l, err
}

func attach(ctx context.Context, js jetstream.JetStream, name string, replicas int, subjects ...string) (jetstream.Stream, error) {
	stream, err := js.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		// Without AllowDirect the leader answers every read.
		stream, err = js.CreateStream(ctx, jetstream.StreamConfig{
			Name: name, Subjects: subjects, Storage: jetstream.FileStorage, Replicas: replicas,
			Discard: jetstream.DiscardNew, DenyDelete: true, DenyPurge: name == CatalogStream,
			Metadata: map[string]string{FormatKey: strconv.Itoa(format)},
		})
	}
	if isMisconfigured(err) {
		return nil, wire.Refuse("cannot use the stream %s: %v", name, err)
	}
	if err != nil {
		return nil, err
	}
	return stream, checkConfig(stream.CachedInfo().Config)
}

func checkConfig(c jetstream.StreamConfig) error {
	if theirs, _ := strconv.Atoi(c.Metadata[FormatKey]); theirs > format {
		return wire.Refuse("the stream %s is in format %d, and this acrec reads format %d: upgrade acrec", c.Name, theirs, format)
	}
	if c.Name == RunsStream && c.DenyPurge {
		return wire.Refuse("the stream %s denies purging, which a hub needs", c.Name)
	}
	dropsWhenFull := c.Discard == jetstream.DiscardOld && (c.MaxMsgs > 0 || c.MaxBytes > 0)
	expires := c.MaxAge > 0 || c.MaxMsgsPerSubject > 0 || c.Retention != jetstream.LimitsPolicy
	if dropsWhenFull || expires || c.Storage != jetstream.FileStorage {
		return wire.Refuse("the stream %s is set to discard messages, and would lose evidence; give it file storage and no limit on age or count", c.Name)
	}
	return nil
}

// isMisconfigured tells a server that is set up wrongly from a cluster that is not ready.
func isMisconfigured(err error) bool {
	const noPeers, replicasNotSupported = 10005, 10074
	api := apiError(err)
	badRequest := api.Code == 400 && api.ErrorCode != noPeers
	return badRequest || api.ErrorCode == replicasNotSupported || api.ErrorCode == jetstream.JSErrCodeJetStreamNotEnabledForAccount
}

// IsOutOfSpace reports whether a write failed for want of storage.
func IsOutOfSpace(err error) bool {
	const accountLimit, serverLimit, storeFailed = 10002, 10023, 10077
	api := apiError(err)
	if api.ErrorCode == storeFailed {
		return strings.Contains(api.Description, "maximum") || strings.Contains(api.Description, "space")
	}
	return api.ErrorCode == accountLimit || api.ErrorCode == serverLimit
}

// apiError returns JetStream's own account of a failure, which is zero if it gave none.
func apiError(err error) jetstream.APIError {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return *api
	}
	return jetstream.APIError{}
}

// subjectOf puts a run's name after a prefix. The name must have been checked.
func subjectOf(prefix string, run wire.Name) string {
	return prefix + "." + strings.ReplaceAll(run.Host, ".", "~") + "." + run.ID
}

// nameIn reverses subjectOf, whatever follows the name.
func nameIn(subject, prefix string) wire.Name {
	host, rest, _ := strings.Cut(strings.TrimPrefix(subject, prefix+"."), ".")
	id, _, _ := strings.Cut(rest, ".")
	return wire.Name{Host: strings.ReplaceAll(host, "~", "."), ID: id}
}

// put stores a message if after is still the last of its subject, and returns its sequence number.
// The pieces of a large one are kept with the run.
func (l *Ledger) put(ctx context.Context, run wire.Name, subject string, header nats.Header, body []byte, after uint64) (uint64, error) {
	if len(body) > pieceSize {
		digest, count := fmt.Sprintf("%x", sha256.Sum256(body)), 0
		for piece := range slices.Chunk(body, pieceSize) {
			if err := l.putOnce(ctx, l.runs, run, pieceSubject(subjectOf(runsPrefix, run), digest, count), piece); err != nil {
				return 0, err
			}
			count++
		}
		header.Set(piecesHeader, strconv.Itoa(count))
		header.Set(piecesAtHeader, subjectOf(runsPrefix, run))
		body = []byte(digest)
	}
	ack, err := l.js.PublishMsg(ctx, &nats.Msg{Subject: subject, Header: header, Data: body}, jetstream.WithExpectLastSequencePerSubject(after))
	if code := apiError(err).ErrorCode; code == jetstream.JSErrCodeStreamWrongLastSequence || code == wrongLastSequence {
		return 0, errConflict
	}
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// putOnce stores a subject's only message, unless it has one.
func (l *Ledger) putOnce(ctx context.Context, stream jetstream.Stream, run wire.Name, subject string, body []byte) error {
	_, err := l.put(ctx, run, subject, nats.Header{}, body, 0)
	if errors.Is(err, errConflict) { // the other write may yet fail
		_, err = stream.GetLastMsgForSubject(ctx, subject)
	}
	return err
}

func pieceSubject(prefix, digest string, n int) string {
	return fmt.Sprintf("%s.%s.%d", prefix, digest, n)
}

// decode reads the body that was given to put.
func (l *Ledger) decode(ctx context.Context, message *jetstream.RawStreamMsg, v any) error {
	body := message.Data
	if count, _ := strconv.Atoi(message.Header.Get(piecesHeader)); count > 0 {
		stream, prefix := l.runs, message.Header.Get(piecesAtHeader)
		if prefix == "" {
			stream, prefix = l.old, oldPiecesPrefix
		}
		if stream == nil {
			return damaged(message)
		}
		body = nil
		for n := range count {
			piece, err := stream.GetLastMsgForSubject(ctx, pieceSubject(prefix, string(message.Data), n))
			if errors.Is(err, jetstream.ErrMsgNotFound) || errors.Is(err, jetstream.ErrStreamNotFound) {
				return damaged(message)
			}
			if err != nil {
				return err
			}
			body = append(body, piece.Data...)
		}
	}
	if wire.Decode(body, v) != nil {
		return damaged(message)
	}
	return nil
}

func damaged(message *jetstream.RawStreamMsg) error {
	return wire.Refuse("the hub's storage is damaged at message %d (%s)", message.Sequence, message.Subject)
}

// next returns a subject's first message after a sequence number, or nil.
func next(ctx context.Context, stream jetstream.Stream, subject string, after uint64) (*jetstream.RawStreamMsg, error) {
	message, err := stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(subject))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return message, err
}
