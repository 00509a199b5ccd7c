package certificates

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"strings"

	"golang.org/x/crypto/ssh"

	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var keyPairDefinition = modules.Definition{
	Name:    "community.crypto.openssh_keypair",
	Summary: "Keeps a private key for SSH, and its public key beside it.",
	Notes: "The key is [made on the controller](certificates.md), in memory. The file options apply to both files. " +
		"The types dsa and rsa1, and the formats pkcs1 and pkcs8, need Ansible's module.",
	ObservesFiles: true,
	New:           func() modules.Module { return &keyPair{} },
}

type keyPair struct {
	Path       string  `arg:"path,required,path" doc:"The private key's file. That of the public key ends in .pub."`
	State      string  `arg:"state" default:"present" choices:"present,absent" doc:"Whether the files should exist."`
	Type       string  `arg:"type" default:"rsa" choices:"rsa,dsa,rsa1,ecdsa,ed25519" doc:"Kind of key."`
	Size       *int    `arg:"size" doc:"Bits of the key. The default is 4096 for rsa, and 256 for ecdsa."`
	Comment    *string `arg:"comment" doc:"Ends the public key's line."`
	Passphrase string  `arg:"passphrase,secret" doc:"Encrypts the private key."`
	Format     string  `arg:"private_key_format" default:"auto" choices:"auto,pkcs1,pkcs8,ssh" doc:"auto writes OpenSSH's format, and accepts an existing key in any."`
	Force      bool    `arg:"force" doc:"Make a new key even if the old one fits."`
	Regenerate string  `arg:"regenerate" default:"partial_idempotence" choices:"never,fail,partial_idempotence,full_idempotence,always" doc:"When to replace a key. partial_idempotence replaces one of another kind, and full_idempotence also one that is broken or has another passphrase."`
	Backend    string  `arg:"backend" default:"auto" choices:"auto,cryptography,opensshbin" doc:"All mean goplay's own code. As in Ansible, opensshbin has no passphrase and no format."`
	hostfile.Attrs
}

const openSSHKey = "OPENSSH PRIVATE KEY"

func (m *keyPair) size() int {
	switch {
	case m.Type == "ed25519", m.Type == "ecdsa" && m.Size == nil:
		return 256
	case m.Size == nil:
		return 4096
	}
	return *m.Size
}

func (m *keyPair) kind() keyKind {
	if m.Type == "ed25519" {
		return keyKind{name: "Ed25519"}
	}
	return keyKind{map[string]string{"rsa": "RSA", "ecdsa": "ECC"}[m.Type], m.size()}
}

func (m *keyPair) comment() string { return strings.TrimRight(*cmp.Or(m.Comment, new("")), " \r\n") }

// usesKeygen reports whether Ansible would leave the task to ssh-keygen.
func (m *keyPair) usesKeygen() bool {
	return m.Backend == "opensshbin" || m.Backend == "auto" && m.Passphrase == ""
}

func (m *keyPair) Validate() error {
	switch size := m.size(); {
	case m.Type == "dsa" || m.Type == "rsa1":
		return unsupported("keys of type %s", m.Type)
	case m.Format != "auto" && (m.Format != "ssh" || m.usesKeygen()):
		return unsupported("private_key_format %s with the backend %s", m.Format, m.Backend)
	case m.Passphrase != "" && m.usesKeygen():
		return unsupported("a passphrase with the backend opensshbin")
	case strings.ContainsAny(m.comment(), "\r\n"):
		return unsupported("a comment of several lines")
	case m.Type == "rsa" && size < smallestRSA:
		return hostfile.Failf("For RSA keys, the minimum size is 1024 bits and the default is 4096 bits.")
	case m.Type == "ecdsa" && size != 256 && size != 384 && size != 521:
		return hostfile.Failf("For ECDSA keys, size must be 256, 384 or 521 bits.")
	}
	return nil
}

// sshKey is the public side of a private key. With err, public is nil unless the file shows it without a passphrase.
type sshKey struct {
	public    ssh.PublicKey
	isOpenSSH bool
	err       error
}

func parseSSHKey(text []byte, passphrase string) sshKey {
	block, err := findBlock(text, "PRIVATE KEY")
	if block == nil {
		return sshKey{err: cmp.Or(err, errNoKey)}
	} else if block.Type != openSSHKey {
		key, _, err := parseKey(text, passphrase)
		if err != nil {
			return sshKey{err: err}
		}
		public, err := ssh.NewPublicKey(key.Public())
		if err != nil {
			return sshKey{err: unsupported("this kind of key for SSH")}
		}
		return sshKey{public: public}
	}
	text = pem.EncodeToMemory(block)
	signer, err := ssh.ParsePrivateKey(text)
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	switch {
	case isLocked && passphrase == "":
		return sshKey{public: locked.PublicKey, isOpenSSH: true, err: errPassphrase}
	case isLocked:
		signer, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase))
	case err == nil && passphrase != "":
		err = x509.IncorrectPasswordError
	}
	if errors.Is(err, x509.IncorrectPasswordError) {
		return sshKey{err: errPassphrase}
	} else if err != nil {
		return sshKey{err: unsupported("this private key, which is damaged or of an unusual kind")}
	}
	return sshKey{public: signer.PublicKey(), isOpenSSH: true}
}

func (k sshKey) kind() keyKind {
	if key, ok := k.public.(ssh.CryptoPublicKey); ok {
		return kindOf(key.CryptoPublicKey())
	}
	return kindOf(nil)
}

// publicLine is the text of a public key's file.
type publicLine struct{ key, comment string }

func parsePublicLine(text []byte) publicLine {
	words := strings.SplitN(strings.Trim(string(text), " \r\n\ufeff"), " ", 3)
	if len(words) < 2 {
		return publicLine{}
	}
	return publicLine{words[0] + " " + words[1], strings.Join(words[2:], "")}
}

func (m *keyPair) lineOf(key ssh.PublicKey) publicLine {
	return publicLine{strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), m.comment()}
}

// parsed returns nil if the line holds no key.
func (l publicLine) parsed() ssh.PublicKey {
	key, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(l.key))
	return key
}

func (l publicLine) text() []byte { return []byte(strings.TrimSpace(l.key+" "+l.comment) + "\n") }

// pairState is what the two files hold.
type pairState struct {
	sshKey
	line publicLine
}

func (s pairState) fields() []any {
	fields := []any{"fingerprint", "", "public_key", s.line.key, "comment", s.line.comment}
	if s.public != nil {
		fields[1] = ssh.FingerprintSHA256(s.public)
	}
	return fields
}

func (s pairState) describe() *value.Map {
	about := value.NewMap()
	if s.public != nil {
		about.Update(value.NewMap("type", s.kind().String(), "fingerprint", ssh.FingerprintSHA256(s.public)))
	}
	// A file that is no public key may be anything, so it is not shown.
	if s.line.parsed() != nil {
		about.Update(value.NewMap("public_key", s.line.key, "comment", s.line.comment))
	}
	return about
}

func (m *keyPair) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	f, failed, err := lookInFolder(ctx, task, []string{m.Path, m.Path + ".pub"})
	if err != nil {
		return failed, err
	}
	private, public := f.targets[0], f.targets[1]
	old := pairState{parseSSHKey(private.Content, m.Passphrase), parsePublicLine(public.Content)}
	if errors.Is(old.err, errPassphrase) && old.public == nil && m.usesKeygen() {
		// A locked key in PEM hides its kind, which ssh-keygen then takes from the public key's file.
		old.public = old.line.parsed()
	}
	fields := append(old.fields(), "filename", m.Path, "type", m.Type, "size", m.size())
	e := newEdit(task, false, "")
	if m.State == "absent" {
		e.remove(private)
		e.remove(public)
		e.show(old.describe(), value.NewMap())
		return e.plan(m.Path, fields...), nil
	}
	if e.reason, err = m.whyReplace(private, old.sshKey); err != nil {
		return modules.Plan{}, err
	} else if e.reason != "" {
		return renewal{target: private, reason: e.reason, fields: fields, make: func(ctx context.Context) (modules.Plan, error) {
			return m.replace(ctx, e, f, old)
		}}.planLazily(ctx)
	}
	if err := e.keep(ctx, private, m.Attrs); err != nil {
		return modules.Plan{}, err
	}
	mended := pairState{old.sshKey, m.lineOf(old.public)}
	if old.line.key == mended.line.key && (m.Comment == nil || old.line == mended.line) {
		err := e.keep(ctx, public, m.Attrs)
		return e.plan(m.Path, fields...), err
	}
	e.reason = whyNew(public, false, "the public key or its comment differs")
	return renewal{target: public, reason: e.reason, fields: fields, make: func(ctx context.Context) (modules.Plan, error) {
		return m.writePublic(ctx, e, public, old, mended)
	}}.plan(ctx)
}

// whyReplace returns "" if the private key stays.
func (m *keyPair) whyReplace(t target, old sshKey) (string, error) {
	if reason := whyNew(t, m.Force || m.Regenerate == "always", ""); reason != "" {
		return reason, nil
	} else if isUnreadable(old.err) {
		// ssh-keygen sees that a locked key fits, so Ansible does not replace that one.
		if m.Regenerate == "full_idempotence" && (!m.usesKeygen() || old.kind() != m.kind()) {
			return old.err.Error(), nil
		}
		return "", hostfile.Failf("Unable to read the key. The key is protected with a passphrase or broken. " + howToReplaceUnreadable)
	} else if old.err != nil || m.Regenerate == "never" {
		return "", old.err
	}
	reason := differs("type", old.kind(), m.kind())
	if reason == "" && m.Format == "ssh" && !old.isOpenSSH {
		reason = "the format is not OpenSSH's"
	}
	if reason != "" && m.Regenerate == "fail" {
		return "", hostfile.Failf("Key has wrong type and/or size. " + howToReplace)
	}
	return reason, nil
}

func (m *keyPair) replace(ctx context.Context, e *edit, f *found, old pairState) (modules.Plan, error) {
	key, err := m.kind().generate()
	if err != nil {
		return modules.Plan{}, err
	}
	public, err := ssh.NewPublicKey(key.Public())
	if err != nil {
		return modules.Plan{}, err
	}
	var block *pem.Block
	if m.Passphrase == "" {
		block, err = ssh.MarshalPrivateKey(key, m.comment())
	} else {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(key, m.comment(), []byte(m.Passphrase))
	}
	if err != nil {
		return modules.Plan{}, err
	} else if err := e.writeKey(ctx, f.targets[0], pem.EncodeToMemory(block), m.Attrs); err != nil {
		return modules.Plan{}, err
	}
	return m.writePublic(ctx, e, f.targets[1], old, pairState{sshKey{public: public}, m.lineOf(public)})
}

func (m *keyPair) writePublic(ctx context.Context, e *edit, t target, old, made pairState) (modules.Plan, error) {
	attrs := m.Attrs
	if !t.Exists && attrs.Mode == nil {
		attrs.Mode = 0o644
	}
	e.show(old.describe(), made.describe())
	err := e.write(ctx, t, made.line.text(), attrs)
	return e.plan(m.Path, made.fields()...), err
}
