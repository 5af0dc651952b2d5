// Package stream keeps one live run's frames in an embedded JetStream stream.
// The server listens on no socket, and syncs each frame before it acknowledges
// it. The package takes no lock: the caller must own the folder.
package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/acrec/acrec/bus/internal/durable"
	"github.com/acrec/acrec/bus/internal/frame"
)

const (
	streamName    = "RUN"
	subjectPrefix = "acrec."
	// patience is how long the server may take over one request. Its failures
	// are noticed through its log, so this has only to catch a hang.
	patience = 2 * time.Minute
	// replyLimit is how long the server keeps the route for a reply from JetStream's API. Shutdown
	// does not stop that timer, and it holds the whole server in memory: by default 370 kB for two
	// minutes, for each case of a batch. The timer reads the limit with no lock, so it is set only once.
	replyLimit = 500 * time.Millisecond
)

// A Stream is a running server with one stream.
type Stream struct {
	server *server.Server
	conn   *nats.Conn
	js     jetstream.JetStream
	stream jetstream.Stream
	// failed ends when the server logs an error. After one, such as a full
	// disk, it may run on without ever answering.
	failed context.Context
}

// Create starts an empty stream in dir.
func Create(dir string) (*Stream, error) {
	s, err := start(dir, func(ctx context.Context, js jetstream.JetStream) (jetstream.Stream, error) {
		return js.CreateStream(ctx, jetstream.StreamConfig{
			Name: streamName, Subjects: []string{subjectPrefix + "*"}, Storage: jetstream.FileStorage, AllowDirect: true,
		})
	})
	if err != nil && outOfInodes(filepath.Dir(dir)) {
		return nil, syscall.ENOSPC // the server says only that it cannot write
	}
	if err != nil {
		return nil, err
	}
	// The server syncs its files, but not the folders that it made for them.
	for path := filepath.Join(dir, "jetstream", "$G", "streams", streamName); len(path) >= len(dir); path = filepath.Dir(path) {
		if err := durable.SyncDir(path); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

func outOfInodes(dir string) bool {
	const neededByAStream = 16
	var disk syscall.Statfs_t
	return syscall.Statfs(dir, &disk) == nil && disk.Files > 0 && disk.Ffree < neededByAStream
}

func start(dir string, attach func(context.Context, jetstream.JetStream) (jetstream.Stream, error)) (*Stream, error) {
	embedded, err := server.NewServer(&server.Options{
		ServerName: "acrec", DontListen: true, NoSigs: true, NoSystemAccount: true,
		JetStream: true, StoreDir: dir, SyncAlways: true, DisableJetStreamBanner: true,
		// Left alone, the limit is a share of the disk that is free at the start.
		JetStreamMaxStore: 1 << 60, JetStreamMaxMemory: 1 << 20,
		MaxPayload: frame.MaxSize,
	})
	if err != nil {
		return nil, err
	}
	failed, fail := context.WithCancelCause(context.Background())
	s := &Stream{server: embedded, failed: failed}
	embedded.SetLogger(errorLog(fail), false, false)
	embedded.Start()
	err = s.request(func(context.Context) (err error) {
		if err := embedded.SystemAccount().SetServiceExportResponseThreshold("$JS.API.>", replyLimit); err != nil {
			return err
		}
		if s.conn, err = nats.Connect("", nats.InProcessServer(embedded), nats.Timeout(patience), nats.NoReconnect()); err == nil {
			s.js, err = jetstream.New(s.conn)
		}
		return err
	})
	if err == nil {
		err = s.callAPI(func(ctx context.Context) (err error) {
			s.stream, err = attach(ctx, s.js)
			return err
		})
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// request runs do, and prefers the server's own account of a failure.
func (s *Stream) request(do func(context.Context) error) error {
	if s.failed.Err() != nil {
		return context.Cause(s.failed)
	}
	ctx, cancel := context.WithTimeout(s.failed, patience)
	defer cancel()
	err := do(ctx)
	if err != nil && s.failed.Err() != nil {
		return context.Cause(s.failed)
	}
	return err
}

// callAPI is request for a call to JetStream's API, which must be safe to repeat.
// The server drops a reply that takes longer than replyLimit, so a slow call is made again,
// and then finds its work done. A read of a frame has no such limit, and gets more time at each try.
func (s *Stream) callAPI(do func(context.Context) error) error {
	return s.request(func(ctx context.Context) error {
		for limit := replyLimit; ; limit *= 2 {
			attempt, cancel := context.WithTimeout(ctx, limit)
			err := do(attempt)
			cancel()
			if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
				return err
			}
		}
	})
}

// Append stores a frame under its source's subject, and returns once it is synced.
func (s *Stream) Append(data []byte) error {
	header, err := frame.ReadHeader(data)
	if err != nil {
		return err
	}
	subject := header.Source.String()
	if header.Carried() {
		subject = "carried"
	}
	return s.request(func(ctx context.Context) error {
		_, err := s.js.Publish(ctx, subjectPrefix+subject, data)
		return err
	})
}

// Frames calls visit with each stored frame in order. The server drops a
// damaged message in silence, so the caller must check the frames' numbers.
func (s *Stream) Frames(visit func(data []byte) error) error {
	var info *jetstream.StreamInfo
	err := s.callAPI(func(ctx context.Context) (err error) {
		info, err = s.stream.Info(ctx)
		return err
	})
	for seq := uint64(1); err == nil && seq <= info.State.LastSeq; seq++ {
		var message *jetstream.RawStreamMsg
		err = s.callAPI(func(ctx context.Context) (err error) {
			message, err = s.stream.GetMsg(ctx, seq)
			return err
		})
		if err == nil {
			err = visit(message.Data)
		} else if errors.Is(err, jetstream.ErrMsgNotFound) {
			err = nil
		}
	}
	return err
}

// Close stops the server.
func (s *Stream) Close() {
	if s.conn != nil {
		s.conn.Close()
	}
	s.server.Shutdown()
	s.server.WaitForShutdown()
}

// errorLog is a server logger that hands errors on and drops the rest.
type errorLog func(error)

func (l errorLog) Fatalf(format string, v ...any) { l.Errorf(format, v...) }
func (errorLog) Noticef(string, ...any)           {}
func (errorLog) Debugf(string, ...any)            {}
func (errorLog) Tracef(string, ...any)            {}

func (l errorLog) Errorf(format string, v ...any) {
	l(cmp.Or(diskFault(v), fmt.Errorf(format, v...)))
}

// Warnf takes a full disk for an error. When a stream cannot be made, only a warning says why.
func (l errorLog) Warnf(_ string, v ...any) {
	if err := diskFault(v); err != nil {
		l(err)
	}
}

// diskFault finds a full disk among a message's arguments, where the server may have turned it into text.
func diskFault(arguments []any) error {
	for _, errno := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT} {
		if strings.Contains(fmt.Sprint(arguments...), errno.Error()) {
			return errno
		}
	}
	return nil
}
