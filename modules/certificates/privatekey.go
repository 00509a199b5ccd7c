package certificates

import (
	"cmp"
	"context"
	"slices"

	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var privateKeyDefinition = modules.Definition{
	Name:    "community.crypto.openssl_privatekey",
	Summary: "Keeps a private key for TLS.",
	Notes: "The key is [made on the controller](certificates.md), in memory. The mode is 0600 unless the task gives one. " +
		"DSA, Ed448, X448, the format `raw`, and curves other than secp224r1, secp256r1, secp384r1 and secp521r1 need Ansible's module.",
	ObservesFiles: true,
	New:           func() modules.Module { return &tlsKey{} },
}

type tlsKey struct {
	pemOptions
	Type           string `arg:"type" default:"RSA" choices:"DSA,ECC,Ed25519,Ed448,RSA,X25519,X448" doc:"Kind of key."`
	Size           int    `arg:"size" default:"4096" doc:"Bits of an RSA key."`
	Curve          string `arg:"curve" choices:"secp224r1,secp256k1,secp256r1,secp384r1,secp521r1,secp192r1,brainpoolP256r1,brainpoolP384r1,brainpoolP512r1,sect163k1,sect163r2,sect233k1,sect233r1,sect283k1,sect283r1,sect409k1,sect409r1,sect571k1,sect571r1" doc:"Curve of an ECC key."`
	Passphrase     string `arg:"passphrase,secret" doc:"Encrypts the key."`
	Cipher         string `arg:"cipher,unsupported" default:"auto" doc:"How the key is encrypted."`
	Format         string `arg:"format" default:"auto_ignore" choices:"pkcs1,pkcs8,raw,auto,auto_ignore" doc:"The file's format. auto is pkcs1 for RSA and ECC, and else pkcs8. auto_ignore also accepts an existing key in any format."`
	FormatMismatch string `arg:"format_mismatch" default:"regenerate" choices:"regenerate,convert" doc:"What to do with a key in another format."`
	Regenerate     string `arg:"regenerate" default:"full_idempotence" choices:"never,fail,partial_idempotence,full_idempotence,always" doc:"When to replace a key. partial_idempotence replaces one of another kind, and full_idempotence also one that is broken or has another passphrase."`
	hostfile.Attrs
}

func (m *tlsKey) Validate() error {
	switch {
	case m.Type == "ECC" && m.Curve == "":
		return hostfile.Failf("type is ECC but all of the following are missing: curve")
	case m.State == "absent":
	case m.Type == "DSA" || m.Type == "Ed448" || m.Type == "X448":
		return unsupported("keys of type %s", m.Type)
	case m.Type == "ECC" && curves[m.Curve] == nil:
		return unsupported("the curve %s", m.Curve)
	case m.Type == "RSA" && m.Size < smallestRSA:
		return unsupported("RSA keys of %d bits", m.Size)
	case m.Format == "raw":
		return unsupported("the format raw")
	}
	return nil
}

func (m *tlsKey) kind() keyKind {
	switch m.Type {
	case "RSA":
		return keyKind{m.Type, m.Size}
	case "ECC":
		return keyKind{m.Type, curves[m.Curve].Params().BitSize}
	}
	return keyKind{name: m.Type}
}

func (m *tlsKey) format() string {
	switch {
	case m.Format == "pkcs1" || m.Format == "pkcs8":
		return m.Format
	case m.Type == "RSA" || m.Type == "ECC":
		return "pkcs1"
	}
	return "pkcs8"
}

// storedKey is what a file holds. The key is nil if err says why, or if there is no file.
type storedKey struct {
	key    privateKey
	format string
	text   []byte
	err    error
}

// rawSizes are those of the files that may be a key in the format raw.
var rawSizes = []int{32, 56, 57}

func (m *tlsKey) read(t target) (old storedKey) {
	if old.text = t.Content; slices.Contains(rawSizes, len(t.Content)) {
		old.err = unsupported("the format raw, which %s may have", t.Path)
	} else if t.Exists {
		old.key, old.format, old.err = parseKey(t.Content, m.Passphrase)
	}
	return old
}

func (s storedKey) describe() *value.Map {
	switch {
	case s.err != nil:
		return value.NewMap("can_parse_key", false)
	case s.key == nil:
		return value.NewMap()
	}
	public := s.key.Public()
	return value.NewMap("type", kindOf(public).String(), "format", s.format, "public_key_fingerprint", fingerprint(public))
}

func (m *tlsKey) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	f, plan, err := lookInFolder(ctx, task, []string{m.Path})
	if err != nil {
		return plan, err
	}
	plan, err = m.plan(ctx, task, f.targets[0])
	if plan.Result.Secret = m.ReturnContent; m.ReturnContent && plan.Result.Fields != nil {
		holdBack(&plan, "privatekey")
	}
	return plan, err
}

// holdBack keeps a field out of the result until the task has succeeded, since a failure prints its result.
func holdBack(plan *modules.Plan, name string) {
	held, finish := plan.Result.Fields.Value(name), plan.Finish
	plan.Result.Fields.Delete(name)
	plan.Predict = func(_ context.Context, result *modules.Result) error {
		result.Set(name, held)
		return nil
	}
	plan.Finish = func(ctx context.Context, result *modules.Result) error {
		if result.Set(name, held); finish == nil {
			return nil
		}
		return finish(ctx, result)
	}
}

func (m *tlsKey) plan(ctx context.Context, task *modules.Task, t target) (modules.Plan, error) {
	old, attrs, e := m.read(t), m.WithMode(cmp.Or[any](m.Mode, privateMode)), newEdit(task, m.Backup, "")
	if m.State == "absent" {
		e.remove(t)
		return e.plan(m.Path, m.fields(storedKey{}, e.show(old.describe(), value.NewMap()))...), nil
	}
	reason, converts, err := m.whyWrite(t, old)
	if err != nil {
		return modules.Plan{}, err
	}
	fields := m.fields(old, e.show(old.describe(), old.describe()))
	if e.reason = reason; reason == "" {
		err := e.keep(ctx, t, attrs)
		return e.plan(m.Path, fields...), err
	}
	return renewal{target: t, reason: reason, fields: fields, make: func(ctx context.Context) (_ modules.Plan, err error) {
		made := storedKey{key: old.key, format: m.format()}
		if !converts {
			if made.key, err = m.kind().generate(); err != nil {
				return modules.Plan{}, err
			}
		}
		if made.text, err = encodeKey(made.key, made.format, m.Passphrase); err != nil {
			return modules.Plan{}, err
		}
		err = e.writeKey(ctx, t, made.text, attrs)
		return e.plan(m.Path, m.contentFields(made, e.show(old.describe(), made.describe()))...), err
	}}.planLazily(ctx)
}

// whyWrite returns "" if the key stays as it is. With converts, the same key is written in another format.
func (m *tlsKey) whyWrite(t target, old storedKey) (reason string, converts bool, err error) {
	switch reason := whyNew(t, m.Force || m.Regenerate == "always", ""); {
	case reason != "":
		return reason, false, nil
	case isUnreadable(old.err) && m.Regenerate == "full_idempotence":
		return old.err.Error(), false, nil
	case isUnreadable(old.err):
		return "", false, hostfile.Failf("Unable to read the key. The key is protected with a another passphrase / no passphrase or broken. " + howToReplaceUnreadable)
	case old.err != nil:
		return "", false, old.err
	}
	if reason = differs("type", kindOf(old.key.Public()), m.kind()); reason != "" && m.Regenerate == "fail" {
		return "", false, hostfile.Failf("Key has wrong type and/or size. " + howToReplace)
	} else if reason != "" && m.Regenerate != "never" {
		return reason, false, nil
	}
	switch reason = differs("format", old.format, m.format()); {
	case reason == "" || m.Format == "auto_ignore":
	case m.FormatMismatch == "convert":
		return reason, true, nil
	case m.Regenerate == "fail":
		return "", false, hostfile.Failf("Key has wrong format. " + howToReplace + " To convert the key, set `format_mismatch` to `convert`.")
	case m.Regenerate != "never":
		return reason, false, nil
	}
	return "", false, nil
}

const (
	howToReplace           = "Will not proceed. To replace it, set `regenerate` to `partial_idempotence`, `full_idempotence` or `always`."
	howToReplaceUnreadable = "Will not proceed. To replace it, set `regenerate` to `full_idempotence` or `always`."
)

func (m *tlsKey) fields(s storedKey, diff *value.Map) []any {
	fields := append(m.contentFields(s, diff), "filename", m.Path, "type", m.Type, "size", m.Size)
	if m.Type == "ECC" {
		fields = append(fields, "curve", m.Curve)
	}
	return fields
}

// contentFields are those that a new key changes.
func (m *tlsKey) contentFields(s storedKey, diff *value.Map) []any {
	fields := []any{"fingerprint", nil, "diff", diff}
	if s.key != nil {
		fields[1] = fingerprints(s.key.Public())
	}
	if m.ReturnContent {
		fields = append(fields, "privatekey", textOrNull(string(s.text)))
	}
	return fields
}
