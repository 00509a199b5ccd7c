package sshclient

import (
	"testing"
	"time"

	"goplay/internal/testenv"
)

func TestSmoke(t *testing.T) {
	s := testenv.SSHD(t)
	c, err := new(Dialer).Dial(t.Context(), Target{Name: "web1", Args: "-F " + s.Config, HostKeyChecking: true, Timeout: 10 * time.Second})
	if err != nil {
		t.Fatal(err)
	}
	c.Close()
}
