package sshclient

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

const maxJumps = 10

// route holds all the settings of a connection, resolved before it is made.
type route struct {
	alias, host, user string
	port              int

	network, bindAddress string
	timeout              time.Duration
	attempts             int
	proxyCommand         string
	// sharedProxy is the ProxyCommand before its tokens were replaced. It is set if the command runs ssh through
	// another server.
	sharedProxy string
	jump        *route
	// id is the same for jump hosts that can share a connection.
	id string

	crypto    ssh.Config
	batchMode bool
	trust     trust
	login     credentials

	aliveInterval        time.Duration
	aliveCount           int
	env                  []string
	forwardedAgent       string
	forwards             []forward
	exitOnForwardFailure bool
}

// trust says which host keys are accepted.
type trust struct {
	// strictness is "ask", "yes", "no" or "accept-new".
	strictness             string
	keyAlias               string
	userFiles, globalFiles []string
	hashNames              bool
	skipLocalhost          bool
	algorithms             []string
	// fixedOrder is set if the user has chosen the order of the algorithms.
	fixedOrder   bool
	caAlgorithms []string
	minRSABits   int
}

// credentials are what the user may log in with.
type credentials struct {
	methods []string
	// otherMethods are turned on too, but only the system's ssh has them.
	otherMethods []string
	// defaultFiles is set when identityFiles are ssh's defaults, which need not exist.
	identityFiles, certificateFiles []string
	defaultFiles, identitiesOnly    bool
	agent                           string
	algorithms                      []string
	key, passphrase, password       string
	passwordPrompts                 int
}

func (r *route) address() string { return net.JoinHostPort(r.host, strconv.Itoa(r.port)) }

// firstServer names the server whose limit on unfinished logins this connection counts against.
func (r *route) firstServer() string {
	if r.jump != nil {
		return r.jump.id + " " + r.address()
	}
	return cmp.Or(r.sharedProxy, r.proxyCommand, r.address())
}

func (d *Dialer) routeTo(ctx context.Context, target Target) (*route, error) {
	line, err := newCommandLine(target)
	if err != nil {
		return nil, err
	}
	alias := cmp.Or(target.Address, target.Name)
	if at := strings.LastIndexByte(alias, '@'); at > 0 {
		line.options = append(line.options, newDirective("User", alias[:at]))
		alias = alias[at+1:]
	}
	r, err := d.resolve(ctx, alias, line, 0)
	if err != nil {
		return nil, err
	}
	r.login.key, r.login.passphrase, r.login.password = target.Key, target.KeyPassphrase, target.Password
	for hop := r; hop.jump != nil; hop = hop.jump {
		hop.jump.timeout = cmp.Or(hop.jump.timeout, hop.timeout)
		hop.jump.login.key, hop.jump.login.passphrase = target.Key, target.KeyPassphrase
	}
	return r, nil
}

func (d *Dialer) resolve(ctx context.Context, alias string, line *commandLine, jumps int) (*route, error) {
	c, err := d.configure(ctx, alias, line)
	if err != nil {
		return nil, err
	}
	v := &values{config: c}
	r := v.route()
	if v.err != nil {
		return nil, v.err
	}
	if spec := c.text("proxyjump"); c.jumps() {
		option := c.options["proxyjump"][0]
		if jumps == maxJumps {
			return nil, option.errorf("ProxyJump %s forms a loop, or goes through more than %d hosts", spec, maxJumps).
				WithHint("set ProxyJump none for the jump host itself")
		}
		if spec, err = c.expand(spec, tokenPattern(), nil); err != nil {
			return nil, option.errorf("ProxyJump: %w", err)
		}
		r.jump, err = d.resolveJump(ctx, spec, line.configFile, jumps+1)
	}
	return r, err
}

// resolveJump finds the route to the last of a list of jump hosts. As with ssh, a jump host takes its settings only
// from the configuration files.
func (d *Dialer) resolveJump(ctx context.Context, spec, configFile string, jumps int) (*route, error) {
	line := &commandLine{configFile: configFile}
	comma := strings.LastIndexByte(spec, ',')
	if comma >= 0 {
		line.options = append(line.options, newDirective("ProxyJump", strings.ReplaceAll(spec[:comma], "%", "%%")))
	}
	user, host, port, err := parseJump(spec[comma+1:])
	if err != nil {
		return nil, err
	}
	if user != "" {
		line.options = append(line.options, newDirective("User", user))
	}
	if port != "" {
		line.options = append(line.options, newDirective("Port", port))
	}
	line.options = append(line.options, newDirective("ClearAllForwardings", "yes"), newDirective("ForwardAgent", "no"))
	r, err := d.resolve(ctx, host, line, jumps)
	if err != nil {
		return nil, err
	}
	r.id = configFile + "\x00" + spec
	// Many hosts depend on this connection, so use keepalives to notice when it dies.
	r.aliveInterval = cmp.Or(r.aliveInterval, 15*time.Second)
	return r, nil
}

// parseJump reads "[ssh://][user@]host[:port]".
func parseJump(spec string) (user, host, port string, err error) {
	host, isURL := strings.CutPrefix(spec, "ssh://")
	if at := strings.LastIndexByte(host, '@'); at >= 0 {
		user, host = host[:at], host[at+1:]
	}
	if isURL {
		host = strings.TrimSuffix(host, "/")
		user, err = url.PathUnescape(user)
	}
	fields := splitOutsideBrackets(host)
	if len(fields) == 2 {
		port = fields[1]
	}
	if err != nil || len(fields) == 0 || len(fields) > 2 || fields[0] == "" || port != "" && !isPort(port) {
		return "", "", "", fmt.Errorf("ProxyJump %q is not [user@]host[:port]", spec)
	}
	return user, fields[0], port, nil
}

// keyExchanges returns the default ones, best first. P-256 is as strong as Curve25519, and OpenSSH computes it faster.
func keyExchanges() []string {
	first := []string{ssh.KeyExchangeMLKEM768X25519, ssh.KeyExchangeECDHP256}
	return slices.Concat(first, without(ssh.SupportedAlgorithms().KeyExchanges, first), []string{"curve25519-sha256@libssh.org"})
}

func (v *values) route() *route {
	strong, weak := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	networks := map[string]string{"any": "tcp", "inet": "tcp4", "inet6": "tcp6"}
	r := &route{
		alias: v.alias, host: strings.Trim(v.hostName(), "[]"), user: v.user(), port: v.number("port", 22),
		network:     networks[v.choice("addressfamily", "any", "inet", "inet6")],
		bindAddress: v.text("bindaddress"),
		timeout:     v.duration("connecttimeout"),
		attempts:    v.number("connectionattempts", 1),
		crypto: ssh.Config{
			Ciphers:      v.algorithms("ciphers", strong.Ciphers, weak.Ciphers),
			MACs:         v.algorithms("macs", strong.MACs, weak.MACs),
			KeyExchanges: v.algorithms("kexalgorithms", keyExchanges(), weak.KeyExchanges),
		},
		batchMode:            v.offByDefault("batchmode"),
		trust:                v.trust(),
		login:                v.credentials(),
		aliveInterval:        v.duration("serveraliveinterval"),
		aliveCount:           v.number("serveralivecountmax", 3),
		env:                  v.environment(),
		forwards:             v.forwards(),
		exitOnForwardFailure: v.offByDefault("exitonforwardfailure"),
	}
	switch text := strings.ToLower(v.text("forwardagent")); {
	case isYes(text):
		r.forwardedAgent = r.login.agent
	case text != "" && text != "no" && text != "false":
		r.forwardedAgent = v.socket("forwardagent")
	}
	if given := v.options["proxycommand"]; given != nil && !strings.EqualFold(given[0].rest, "none") {
		var err error
		if r.proxyCommand, err = v.expandCommand(given[0].rest); err != nil {
			v.fail(given[0], err)
		}
		if filepath.Base(given[0].args[0]) == "ssh" {
			r.sharedProxy = given[0].rest
		}
	}
	return r
}

var (
	signatureAlgorithms = []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoSKED25519, ssh.KeyAlgoSKECDSA256, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}
	certificateAlgorithms = []string{
		ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoSKED25519v01, ssh.CertAlgoSKECDSA256v01, ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
	}
	keyAlgorithms     = slices.Concat(signatureAlgorithms, certificateAlgorithms)
	weakKeyAlgorithms = []string{ssh.KeyAlgoRSA, ssh.CertAlgoRSAv01, "ssh-dss"}
)

func (v *values) trust() trust {
	t := trust{
		strictness:    v.choice("stricthostkeychecking", "ask", "yes", "no", "off", "accept-new"),
		keyAlias:      strings.ToLower(v.text("hostkeyalias")),
		userFiles:     v.paths("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2"),
		globalFiles:   v.paths("globalknownhostsfile", systemFolder+"/ssh_known_hosts", systemFolder+"/ssh_known_hosts2"),
		hashNames:     v.offByDefault("hashknownhosts"),
		skipLocalhost: v.offByDefault("nohostauthenticationforlocalhost"),
		algorithms:    v.algorithms("hostkeyalgorithms", keyAlgorithms, weakKeyAlgorithms),
		fixedOrder:    strings.IndexAny(cmp.Or(v.text("hostkeyalgorithms"), "+"), "+-") != 0,
		caAlgorithms:  v.algorithms("casignaturealgorithms", signatureAlgorithms, weakKeyAlgorithms),
		minRSABits:    v.number("requiredrsasize", 1024),
	}
	if t.strictness == "off" {
		t.strictness = "no"
	}
	return t
}

func (v *values) credentials() credentials {
	enabled := map[string]bool{
		methodKey:         v.choice("pubkeyauthentication", "yes", "no", "unbound", "host-bound") != "no",
		methodInteractive: v.onByDefault("kbdinteractiveauthentication"),
		methodPassword:    v.onByDefault("passwordauthentication"),
	}
	others := map[string]bool{methodKerberos: v.offByDefault("gssapiauthentication"), methodHostBased: v.offByDefault("hostbasedauthentication")}
	preferred := cmp.Or(v.text("preferredauthentications"), methodsWithoutPassword+","+methodInteractive+","+methodPassword)
	return credentials{
		otherMethods: slices.DeleteFunc(strings.Split(preferred, ","), func(method string) bool { return !others[method] }),
		methods:      slices.DeleteFunc(strings.Split(preferred, ","), func(method string) bool { return !enabled[method] }),
		identityFiles: v.paths("identityfile",
			"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ecdsa_sk", "~/.ssh/id_ed25519", "~/.ssh/id_ed25519_sk"),
		defaultFiles:     !v.has("identityfile"),
		certificateFiles: v.paths("certificatefile"),
		identitiesOnly:   v.offByDefault("identitiesonly"),
		agent:            v.socket("identityagent"),
		algorithms:       v.algorithms("pubkeyacceptedalgorithms", keyAlgorithms, weakKeyAlgorithms),
		passwordPrompts:  v.number("numberofpasswordprompts", 3),
	}
}
