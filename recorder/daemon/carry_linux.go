package daemon

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/recorder/daemon/protocol"
	"github.com/acrec/acrec/recorder/internal/carried"
)

// To find the events that a segment carries, the model reads the one before it. A user decides what is
// in that, and so how much memory and time it takes. It is therefore done in a process of its own.

// carrierName is that process's argv[0].
const carrierName = "acrec: carrying"

const carryTime = 5 * time.Minute

// A carryJob is the carrier's standard input.
type carryJob struct {
	Segment string
	Hidden  []int32
	Memory  int64
}

func init() {
	if len(os.Args) != 1 || os.Args[0] != carrierName {
		return
	}
	if writeCarried() != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func writeCarried() error {
	var job carryJob
	if err := json.NewDecoder(os.Stdin).Decode(&job); err != nil {
		return err
	}
	debug.SetMemoryLimit(job.Memory / 2)
	if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: uint64(job.Memory), Max: uint64(job.Memory)}); err != nil {
		return err
	}
	sealed := archive.Open(job.Segment).Run(token.TrustAny)
	if sealed.State != event.Sealed {
		return os.ErrInvalid
	}
	out := bufio.NewWriter(os.Stdout)
	for e := range carried.From(sealed, job.Hidden...) {
		data, err := protocol.Encode(e)
		if err != nil {
			return err
		}
		_, _ = out.Write(data) // Flush reports it
	}
	return out.Flush()
}

// carry stores what a segment needs of the one before, which is at a path.
func (s *session) carry(live *store.Live, previous string, hidden ...int32) error {
	s.user.carrying.Lock()
	defer s.user.carrying.Unlock()
	ctx, cancel := context.WithTimeout(s.ctx, carryTime)
	defer cancel()
	job, err := json.Marshal(carryJob{previous, hidden, s.server.Limits.Memory})
	cmd := exec.CommandContext(ctx, "/proc/self/exe")
	cmd.Args, cmd.Env, cmd.Stdin = []string{carrierName}, []string{}, bytes.NewReader(job)
	output, pipeErr := cmd.StdoutPipe()
	if err = cmp.Or(err, pipeErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	live.Carry(func(yield func(*event.Event) bool) { err = readEvents(bufio.NewReader(output), yield) })
	output.Close()
	if failure := cmd.Wait(); failure != nil {
		return fmt.Errorf("it is damaged, or takes over %d MiB or %v to read (%w)", s.server.Limits.Memory>>20, carryTime, failure)
	}
	return err
}

func readEvents(r io.Reader, yield func(*event.Event) bool) error {
	for {
		var e event.Event
		body, err := protocol.Read(r, protocol.MaxMessage)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = protocol.Decode(body, &e)
		}
		if err != nil || !yield(&e) {
			return err
		}
	}
}
