//go:build !linux

package wire

import (
	"syscall"

	"golang.org/x/sys/unix"
)

func readNow(fd uintptr, p []byte) (int, error) { return syscall.Read(int(fd), p) }

func writeNow(fd uintptr, p []byte) (int, error) { return syscall.Write(int(fd), p) }

// hungUp tells whether the peer has closed, although its last bytes are still unread.
func hungUp(fd uintptr) bool {
	events := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	_, err := unix.Poll(events, 0)
	return err == nil && events[0].Revents&unix.POLLHUP != 0
}

func peekNow(fd uintptr) (int, error) {
	var first [1]byte
	n, _, err := syscall.Recvfrom(int(fd), first[:], syscall.MSG_PEEK)
	return n, err
}

// setLowWater does nothing, since lowering the mark again need not wake a reader here.
func setLowWater(uintptr, int32) {}
