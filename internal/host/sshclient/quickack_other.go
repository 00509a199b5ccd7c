//go:build !linux

package sshclient

import "net"

// withQuickAcks changes nothing, since only Linux has the option.
func withQuickAcks(conn net.Conn) net.Conn { return conn }
