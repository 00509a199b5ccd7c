package sshclient

import (
	"net"

	"golang.org/x/sys/unix"
)

// loginReads is more reads than a login and the start of its first session take. The server's banner is read byte by byte.
const loginReads = 128

// quickAcks acknowledges at once what arrives during a login. Until a session has started, OpenSSH holds each small packet
// until the one before is acknowledged, which TCP otherwise delays by 40 ms.
type quickAcks struct {
	*net.TCPConn
	reads int
}

func withQuickAcks(conn net.Conn) net.Conn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		return &quickAcks{TCPConn: tcp}
	}
	return conn
}

func (c *quickAcks) Read(buffer []byte) (int, error) {
	n, err := c.TCPConn.Read(buffer)
	if c.reads < loginReads {
		c.reads++
		// The kernel soon forgets the option. A failure costs only time.
		if raw, err := c.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
		}
	}
	return n, err
}
