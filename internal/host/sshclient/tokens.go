package sshclient

import (
	"cmp"
	"context"
	"crypto/sha1"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"os/user"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"goplay/internal/lazy"
)

// localUser comes from the user database, which is also where ssh finds the home folder. In a container the user may
// have no entry.
var localUser = sync.OnceValue(func() *user.User {
	if me, err := user.Current(); err == nil {
		return me
	}
	return &user.User{Uid: strconv.Itoa(os.Getuid()), Username: os.Getenv("USER"), HomeDir: os.Getenv("HOME")}
})

func (d *Dialer) homeFolder() string { return cmp.Or(d.home, localUser().HomeDir) }

var (
	tokenPattern           = lazy.Regexp(`%.?`)
	tokenOrVariablePattern = lazy.Regexp(`%.?|\$\{[^}]*\}`)
)

// expandPath replaces a leading "~", tokens such as %h, and ${VARIABLES}.
func (c *config) expandPath(path string) (string, error) {
	path, err := c.expand(path, tokenOrVariablePattern(), nil)
	return c.expandHome(path), err
}

// expandCommand replaces the tokens in a shell command. It refuses a name that the shell would interpret as code,
// because names in an inventory may come from cloud tags or from a host's facts.
func (c *config) expandCommand(command string) (string, error) {
	return c.expand(command, tokenPattern(), isInert)
}

// isInert reports whether a shell would pass text on as one argument that is not a flag.
func isInert(text string) bool {
	return !strings.HasPrefix(text, "-") && !strings.ContainsAny(text, "'`\"$\\;&<>|(){}*?") &&
		!strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
}

func (c *config) expand(text string, pattern *regexp.Regexp, safe func(string) bool) (string, error) {
	var err error
	expanded := pattern.ReplaceAllStringFunc(text, func(token string) string {
		replacement, ok := c.token(token)
		if !ok {
			err = fmt.Errorf("%s has no value", token)
		} else if safe != nil && strings.ContainsAny(token, "hknr") && !safe(replacement) {
			err = fmt.Errorf("%s would put %q into a shell command", token, replacement)
		}
		return replacement
	})
	return expanded, err
}

func (c *config) token(token string) (string, bool) {
	if name, ok := strings.CutPrefix(token, "${"); ok {
		return os.LookupEnv(strings.TrimSuffix(name, "}"))
	}
	port := cmp.Or(c.text("port"), "22")
	machine, _ := os.Hostname()
	shortMachine, _, _ := strings.Cut(machine, ".")
	text, ok := map[string]string{
		"%%": "%", "%d": c.dialer.homeFolder(), "%h": c.hostName(), "%i": localUser().Uid, "%j": c.text("proxyjump"),
		"%k": cmp.Or(c.text("hostkeyalias"), c.alias), "%L": shortMachine, "%l": machine, "%n": c.alias, "%p": port,
		"%r": c.user(), "%u": localUser().Username,
		"%C": fmt.Sprintf("%x", sha1.Sum([]byte(machine+c.hostName()+port+c.user()+c.text("proxyjump")))),
	}[token]
	return text, ok
}

func (c *config) expandHome(path string) string {
	if !strings.HasPrefix(path, "~") {
		return path
	}
	end := strings.IndexByte(path+"/", '/')
	if end == 1 {
		return c.dialer.homeFolder() + path[end:]
	}
	if owner, err := user.Lookup(path[1:end]); err == nil {
		return owner.HomeDir + path[end:]
	}
	return path
}

func shellCommand(ctx context.Context, command string) *exec.Cmd {
	return exec.CommandContext(ctx, cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", command)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// onLocalNetwork reports whether this machine has an address in one of the networks.
func onLocalNetwork(networks []string) (bool, error) {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return false, err
	}
	for _, network := range networks {
		if single, err := netip.ParseAddr(network); err == nil {
			network = netip.PrefixFrom(single, single.BitLen()).String()
		}
		prefix, err := netip.ParsePrefix(network)
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(addresses, func(address net.Addr) bool {
			own, err := netip.ParsePrefix(address.String())
			return err == nil && prefix.Contains(own.Addr())
		}) {
			return true, nil
		}
	}
	return false, nil
}
