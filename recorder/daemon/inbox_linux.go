package daemon

import (
	"errors"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// An inbox reads a connection, and keeps the descriptors that come with a request.
type inbox struct {
	socket *net.UnixConn
	// sender is the only process that may write: a run is no other's, even if it gets hold of the socket.
	sender int
	// isFresh is set until the hello is read, which may have been sent before the kernel was told to name senders.
	isFresh bool
	// descriptors are bare numbers, since even os.NewFile can wait on a stranger's file.
	descriptors []int
	control     []byte
}

const maxDescriptors = 2

func newInbox(socket *net.UnixConn, sender int) *inbox {
	return &inbox{socket: socket, sender: sender, isFresh: true, control: make([]byte, unix.CmsgSpace(unix.SizeofUcred)+unix.CmsgSpace(4*maxDescriptors))}
}

func (in *inbox) Read(data []byte) (int, error) {
	n, controlSize, flags, _, err := in.socket.ReadMsgUnix(data, in.control)
	if err != nil {
		return 0, err
	}
	messages, _ := unix.ParseSocketControlMessage(in.control[:controlSize]) // the kernel wrote them
	isFromSender := false
	for i := range messages {
		if descriptors, err := unix.ParseUnixRights(&messages[i]); err == nil {
			in.descriptors = append(in.descriptors, descriptors...)
		} else if from, err := unix.ParseUnixCredentials(&messages[i]); err == nil {
			isFromSender = int(from.Pid) == in.sender
		}
	}
	switch {
	case n == 0:
		return 0, io.EOF
	case flags&unix.MSG_CTRUNC != 0 || len(in.descriptors) > maxDescriptors:
		return 0, errors.New("a request came with too many descriptors")
	case !isFromSender && !in.isFresh:
		return 0, errors.New("another process than the caller wrote to its connection")
	}
	return n, nil
}

// pidfd returns a copy of the request's first descriptor, which must be a pidfd, and one of so many.
func (in *inbox) pidfd(descriptors int) (*os.File, error) {
	if len(in.descriptors) != descriptors {
		return nil, errors.New("the request lacks its descriptors")
	}
	if _, err := protocol.PID(in.descriptors[0]); err != nil {
		return nil, err
	}
	fd, err := unix.FcntlInt(uintptr(in.descriptors[0]), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "pidfd"), nil
}

func (in *inbox) closeDescriptors() {
	for _, fd := range in.descriptors {
		withoutLingering(func() { unix.Close(fd) })
	}
	in.descriptors = nil
}
