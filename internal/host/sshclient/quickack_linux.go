package sshclient

import (
	"bufio"
	"net"

	"golang.org/x/sys/unix"
)

// loginReads is more reads than a login and the start of its first session take.
const loginReads = 40

// quickAcks acknowledges at once what arrives during a login. Until a session has started, OpenSSH holds each small packet
// until the one before is acknowledged, which TCP otherwise delays by 40 ms.
type quickAcks struct {
	*net.TCPConn
	reads int
}

func withQuickAcks(conn net.Conn) net.Conn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		return bufferedConn{conn, bufio.NewReader(&quickAcks{TCPConn: tcp})}
	}
	return conn
}

// bufferedConn saves a system call for each byte of the server's banner, which the library reads one by one.
type bufferedConn struct {
	net.Conn
	buffered *bufio.Reader
}

func (c bufferedConn) Read(buffer []byte) (int, error) { return c.buffered.Read(buffer) }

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
