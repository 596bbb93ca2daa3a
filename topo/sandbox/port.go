package sandbox

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// Ports come from below the kernel's ephemeral range, so that no outgoing
// connection takes one while its server restarts.
const firstPort, portCount = 20000, 12000

// claims holds a UDP socket for each TCP port handed out. It keeps other
// processes that use this package off the port until we exit.
var claims sync.Map

// FreeAddr returns a loopback host:port that nothing listens on.
func FreeAddr() (string, error) {
	var err error
	for range 100 {
		addr := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(portCount))
		if err = claim(addr); err == nil {
			return addr, nil
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

func claim(addr string) error {
	udp, err := net.ListenPacket("udp", addr)
	if err != nil {
		return err
	}
	tcp, err := net.Listen("tcp", addr)
	if err != nil {
		return errors.Join(err, udp.Close())
	}
	claims.Store(addr, udp)
	return tcp.Close()
}
