package daemon

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/acrec/acrec/recorder/daemon/folder"
)

// claimSocket locks a socket's name, and removes the socket that a crash left there. It returns the real path.
func claimSocket(socket string) (string, io.Closer, error) {
	dir, err := folder.MakeSafe(filepath.Dir(socket))
	if err != nil {
		return "", nil, err
	}
	socket = filepath.Join(dir, filepath.Base(socket))
	if info, err := os.Lstat(socket); err == nil && info.Mode().Type() != fs.ModeSocket {
		return "", nil, fmt.Errorf("%s is there already, and is no socket; choose another --socket", socket)
	}
	lock, err := folder.Lock(socket + ".lock")
	if errors.Is(err, folder.ErrLocked) {
		err = fmt.Errorf("another daemon is listening at %s; stop it, or give this one its own --socket and --dir", socket)
	}
	if err != nil {
		return "", nil, err
	}
	if err := removeStale(socket); err != nil {
		lock.Close()
		return "", nil, err
	}
	return socket, lock, nil
}

func removeStale(socket string) error {
	conn, err := net.Dial("unix", socket)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, syscall.ECONNREFUSED):
		return os.Remove(socket)
	case err == nil:
		conn.Close()
	}
	return fmt.Errorf("another program is listening at %s; choose another --socket", socket)
}

func listen(socket string) (*net.UnixListener, error) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: socket})
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(socket, 0o666); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

// notify tells systemd of the daemon's state, as sd_notify(3) describes.
func notify(state string) {
	if conn, err := net.Dial("unixgram", os.Getenv("NOTIFY_SOCKET")); err == nil {
		_, _ = conn.Write([]byte(state)) // systemd reports a daemon that it does not hear from
		conn.Close()
	}
}
