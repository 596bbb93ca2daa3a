package wire

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The socket never blocks, so the scheduler need not hear of these calls. Telling it wakes other threads.

func readNow(fd uintptr, p []byte) (int, error) { return transfer(unix.SYS_RECVFROM, fd, p, 0) }

func writeNow(fd uintptr, p []byte) (int, error) {
	return transfer(unix.SYS_SENDTO, fd, p, unix.MSG_NOSIGNAL)
}

func peekNow(fd uintptr) (int, error) {
	var first [1]byte
	return transfer(unix.SYS_RECVFROM, fd, first[:], unix.MSG_PEEK)
}

// setLowWater ignores failure, after which we only wake sooner.
func setLowWater(fd uintptr, bytes int32) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_SETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_RCVLOWAT, uintptr(unsafe.Pointer(&bytes)), unsafe.Sizeof(bytes), 0)
}

func transfer(call, fd uintptr, p []byte, flags uintptr) (int, error) {
	n, _, errno := syscall.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// hungUp tells whether the peer has closed, although its last bytes are still unread.
func hungUp(fd uintptr) bool {
	n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, 0)
	return err == nil && n > 0
}
