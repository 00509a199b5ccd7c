package certificates

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"slices"
	"time"

	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var certificateDefinition = modules.Definition{
	Name:    "community.crypto.x509_certificate",
	Summary: "Keeps a certificate that is self-signed, or signed by your own CA.",
	Notes: "The certificate is [signed on the controller](certificates.md), which reads the key for that. As in Ansible, one that has " +
		"expired is not renewed. The providers acme and entrust, and the digests sha1 and md5, need Ansible's module.",
	ObservesFiles: true,
	New:           func() modules.Module { return &certificate{} },
}

type certificate struct {
	pemOptions
	keyOptions
	Provider         string `arg:"provider" choices:"acme,entrust,ownca,selfsigned" doc:"Who signs the certificate."`
	RequestPath      string `arg:"csr_path,path" excludes:"csr_content" doc:"The signing request's file on the host. It gives the subject and the extensions."`
	RequestContent   string `arg:"csr_content" doc:"The signing request as text."`
	IgnoreTimestamps bool   `arg:"ignore_timestamps" default:"true" doc:"Keep a certificate whose times are not the wanted ones."`

	SelfNotBefore  string `arg:"selfsigned_not_before" alias:"selfsigned_notBefore" default:"+0s" doc:"Start of validity, such as 20300101000000Z or -1d."`
	SelfNotAfter   string `arg:"selfsigned_not_after" alias:"selfsigned_notAfter" default:"+3650d" doc:"End of validity."`
	SelfDigest     string `arg:"selfsigned_digest" default:"sha256" doc:"Digest of a new certificate's signature."`
	SelfSubjectKey string `arg:"selfsigned_create_subject_key_identifier" default:"create_if_not_provided" choices:"create_if_not_provided,always_create,never_create" doc:"When to derive the subject key identifier from the key."`

	CAPath          string `arg:"ownca_path,path" excludes:"ownca_content" doc:"The CA certificate's file on the host."`
	CAContent       string `arg:"ownca_content" doc:"The CA certificate as text."`
	CAKeyPath       string `arg:"ownca_privatekey_path,path" excludes:"ownca_privatekey_content" doc:"The CA key's file on the host."`
	CAKeyContent    string `arg:"ownca_privatekey_content,secret" doc:"The CA key as text."`
	CAKeyPassphrase string `arg:"ownca_privatekey_passphrase,secret" doc:"Decrypts the CA key."`
	CANotBefore     string `arg:"ownca_not_before" default:"+0s" doc:"Start of validity, such as 20300101000000Z or -1d."`
	CANotAfter      string `arg:"ownca_not_after" default:"+3650d" doc:"End of validity."`
	CADigest        string `arg:"ownca_digest" default:"sha256" doc:"Digest of a new certificate's signature."`
	CASubjectKey    string `arg:"ownca_create_subject_key_identifier" default:"create_if_not_provided" choices:"create_if_not_provided,always_create,never_create" doc:"When to derive the subject key identifier from the key."`
	CAAuthorityKey  bool   `arg:"ownca_create_authority_key_identifier" default:"true" doc:"Name the CA's key in the certificate."`
	hostfile.Attrs

	SelfVersion       int    `arg:"selfsigned_version,unsupported" default:"3"`
	CAVersion         int    `arg:"ownca_version,unsupported" default:"3"`
	ACMEAccountKey    string `arg:"acme_accountkey_path,unsupported"`
	ACMEChain         bool   `arg:"acme_chain,unsupported"`
	ACMEChallenge     string `arg:"acme_challenge_path,unsupported"`
	ACMEDirectory     string `arg:"acme_directory,unsupported" default:"https://acme-v02.api.letsencrypt.org/directory"`
	EntrustClientKey  string `arg:"entrust_api_client_cert_key_path,unsupported,secret"`
	EntrustClientCert string `arg:"entrust_api_client_cert_path,unsupported"`
	EntrustKey        string `arg:"entrust_api_key,unsupported,secret"`
	EntrustAPI        string `arg:"entrust_api_specification_path,unsupported"`
	EntrustUser       string `arg:"entrust_api_user,unsupported"`
	EntrustType       string `arg:"entrust_cert_type,unsupported"`
	EntrustNotAfter   string `arg:"entrust_not_after,unsupported"`
	EntrustEmail      string `arg:"entrust_requester_email,unsupported"`
	EntrustName       string `arg:"entrust_requester_name,unsupported"`
	EntrustPhone      string `arg:"entrust_requester_phone,unsupported"`
}

func (m *certificate) Validate() error {
	switch {
	case m.State == "absent":
	case m.Provider == "":
		return hostfile.Failf("state is present but all of the following are missing: provider")
	case m.Provider == "selfsigned" && !m.hasKey():
		return hostfile.Failf("One of privatekey_path and privatekey_content must be specified for the selfsigned provider.")
	case m.Provider == "selfsigned":
	case m.Provider != "ownca":
		return unsupported("the provider %s", m.Provider)
	case m.CAPath+m.CAContent == "":
		return hostfile.Failf("One of ownca_path and ownca_content must be specified for the ownca provider.")
	case m.CAKeyPath+m.CAKeyContent == "":
		return hostfile.Failf("One of ownca_privatekey_path and ownca_privatekey_content must be specified for the ownca provider.")
	case m.RequestPath+m.RequestContent == "":
		return hostfile.Failf("csr_path or csr_content is required for ownca provider")
	}
	return nil
}

// parseCertificate returns the first certificate in a text, or nil if there is none.
func parseCertificate(text []byte) (*x509.Certificate, error) {
	block, err := findBlock(text, "CERTIFICATE")
	if block == nil {
		return nil, err
	}
	parsed, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, unsupported("this certificate: %v", err)
	}
	return parsed, nil
}

// order is the wanted certificate, with what signs it.
type order struct {
	// wanted and issuer have few fields, so that Go adds no extension of its own accord.
	wanted, issuer *x509.Certificate
	key            crypto.Signer
}

func (m *certificate) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	if m.State == "absent" {
		return m.remove(ctx, task)
	}
	f, failed, err := lookInFolder(ctx, task, []string{m.Path}, m.RequestPath, m.KeyPath, m.CAPath, m.CAKeyPath)
	if err != nil {
		return failed, err
	}
	o, err := m.order(f)
	if err != nil {
		return modules.Plan{}, err
	}
	t := f.targets[0]
	old, err := parseCertificate(t.Content)
	if err != nil && !m.Force {
		return modules.Plan{}, err
	}
	e, before := newEdit(task, m.Backup, whyNew(t, m.Force, "")), describeCertificate(old)
	if e.reason == "" {
		if e.reason, err = o.mismatch(old, m.IgnoreTimestamps); err != nil {
			return modules.Plan{}, err
		}
	}
	if e.reason == "" {
		err := e.keep(ctx, t, m.Attrs)
		return e.plan(m.Path, append(m.fields(), m.contentFields(old, t.Content, e.show(before, before))...)...), err
	}
	text, made, err := o.sign()
	if err != nil {
		return modules.Plan{}, err
	}
	fields := append(m.fields(), m.contentFields(made, t.Content, e.show(before, before))...)
	return renewal{target: t, fields: fields, make: func(ctx context.Context) (modules.Plan, error) {
		err := e.write(ctx, t, text, m.Attrs)
		return e.plan(m.Path, m.contentFields(made, text, e.show(before, describeCertificate(made)))...), err
	}}.plan(ctx)
}

func (m *certificate) remove(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	f, err := look(ctx, task, []string{m.Path})
	if err != nil {
		return modules.Plan{}, err
	}
	e := newEdit(task, m.Backup, "")
	e.remove(f.targets[0])
	plan := e.plan(m.Path, m.fields()...)
	if m.ReturnContent {
		plan.Result.Set("certificate", nil)
	}
	return plan, nil
}

func (m *certificate) order(f *found) (*order, error) {
	request, err := m.request(f)
	if err != nil {
		return nil, err
	}
	o := &order{wanted: &x509.Certificate{
		RawSubject: request.RawSubject, Subject: request.Subject, PublicKey: request.PublicKey, ExtraExtensions: request.Extensions,
	}}
	if m.Provider == "ownca" {
		if err := m.signWithCA(f, o); err != nil {
			return nil, err
		}
		return o, o.setTerms(m.Provider, m.CANotBefore, m.CANotAfter, m.CADigest, m.CASubjectKey)
	}
	if o.key, err = m.key(f); err != nil {
		return nil, err
	}
	o.wanted.PublicKey = o.key.Public()
	o.issuer = &x509.Certificate{RawSubject: request.RawSubject, Subject: request.Subject, PublicKey: o.key.Public()}
	return o, o.setTerms(m.Provider, m.SelfNotBefore, m.SelfNotAfter, m.SelfDigest, m.SelfSubjectKey)
}

// request returns an empty one if the task names none.
func (m *certificate) request(f *found) (*x509.CertificateRequest, error) {
	if m.RequestPath+m.RequestContent == "" {
		return &x509.CertificateRequest{RawSubject: sequence()}, nil
	}
	text, err := f.input("certificate signing request", m.RequestPath, m.RequestContent)
	if err != nil {
		return nil, err
	}
	request, err := parseRequest(text)
	if request == nil {
		return nil, cmp.Or(err, hostfile.Failf("%s holds no certificate signing request", cmp.Or(m.RequestPath, "csr_content")))
	} else if err := request.CheckSignature(); err != nil {
		return nil, unsupported("a certificate signing request whose signature it cannot confirm: %v", err)
	}
	return request, nil
}

func (m *certificate) signWithCA(f *found, o *order) error {
	text, err := f.input("CA certificate", m.CAPath, m.CAContent)
	if err != nil {
		return err
	}
	ca, err := parseCertificate(text)
	if ca == nil {
		return cmp.Or(err, hostfile.Failf("%s holds no certificate", cmp.Or(m.CAPath, "ownca_content")))
	}
	if o.key, err = f.signer("CA private key", m.CAKeyPath, m.CAKeyContent, m.CAKeyPassphrase); err != nil {
		return err
	} else if !isSameKey(o.key.Public(), ca.PublicKey) {
		return hostfile.Failf("The CA private key does not belong to the CA certificate")
	}
	o.issuer = &x509.Certificate{RawSubject: ca.RawSubject, Subject: ca.Subject, PublicKey: ca.PublicKey}
	if id := ca.SubjectKeyId; m.CAAuthorityKey {
		if id == nil {
			id = keyIdentifier(ca.PublicKey)
		}
		o.setExtension(authorityKey(id))
	}
	return m.checkOwnKey(f, o.wanted.PublicKey)
}

// checkOwnKey looks at the key that a task for ownca may name, though signing does not need it. Ansible reads it only
// once the certificate exists, and signs anew in every run if it is not the request's.
func (m *certificate) checkOwnKey(f *found, requested crypto.PublicKey) error {
	if !m.hasKey() || !f.targets[0].Exists || m.Force {
		return nil
	}
	key, err := m.key(f)
	if err == nil && !isSameKey(key.Public(), requested) {
		return unsupported("a private key that is not the one of the certificate signing request")
	}
	return err
}

func (o *order) setExtension(e pkix.Extension) {
	others := slices.DeleteFunc(o.wanted.ExtraExtensions, func(old pkix.Extension) bool { return old.Id.Equal(e.Id) })
	o.wanted.ExtraExtensions = append(others, e) //nolint:gocritic // others is the same list
}

// setTerms applies the options that both providers have.
func (o *order) setTerms(provider, notBefore, notAfter, digest, createSubjectKey string) (err error) {
	wanted, now := o.wanted, time.Now()
	if wanted.NotBefore, err = parseTime(provider+"_not_before", notBefore, now); err != nil {
		return err
	} else if wanted.NotAfter, err = parseTime(provider+"_not_after", notAfter, now); err != nil {
		return err
	}
	isGiven := slices.ContainsFunc(wanted.ExtraExtensions, func(e pkix.Extension) bool { return e.Id.Equal(oidSubjectKey) })
	if createSubjectKey == "always_create" || createSubjectKey == "create_if_not_provided" && !isGiven {
		o.setExtension(subjectKey(keyIdentifier(wanted.PublicKey)))
	}
	wanted.SignatureAlgorithm, err = signatureAlgorithm(o.key, digest)
	return err
}

func (o *order) mismatch(old *x509.Certificate, ignoreTimes bool) (string, error) {
	if old == nil {
		return "the file holds no certificate", nil
	} else if !isSameKey(o.wanted.PublicKey, old.PublicKey) {
		return "the certificate is for another key", nil
	} else if signed, err := isSigned(o.issuer.CheckSignature(old.SignatureAlgorithm, old.RawTBSCertificate, old.Signature)); !signed {
		return "the certificate was signed by another key", err
	}
	reason := cmp.Or(
		differs("subject", nameText(old.Subject), nameText(o.wanted.Subject)),
		differs("issuer", nameText(old.Issuer), nameText(o.issuer.Subject)),
		extensionMismatch(old.Extensions, o.wanted.ExtraExtensions))
	if reason == "" && !ignoreTimes && (!old.NotBefore.Equal(o.wanted.NotBefore) || !old.NotAfter.Equal(o.wanted.NotAfter)) {
		reason = "the time of validity differs"
	}
	return reason, nil
}

func (o *order) sign() (text []byte, made *x509.Certificate, err error) {
	if o.wanted.NotAfter.Before(o.wanted.NotBefore) {
		return nil, nil, hostfile.Failf("The not valid after date must be after the not valid before date.")
	}
	der, err := x509.CreateCertificate(rand.Reader, o.wanted, o.issuer, o.wanted.PublicKey, o.key)
	if err != nil {
		return nil, nil, unsupported("this certificate: %v", err)
	}
	text = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	made, err = parseCertificate(text)
	return text, made, err
}

func (m *certificate) fields() []any {
	fields := []any{"filename", m.Path, "privatekey", textOrNull(m.KeyPath), "csr", textOrNull(m.RequestPath)}
	if m.Provider == "ownca" && m.State == "present" {
		fields = append(fields, "ca_cert", textOrNull(m.CAPath), "ca_privatekey", textOrNull(m.CAKeyPath))
	}
	return fields
}

// contentFields are those that a new certificate changes.
func (m *certificate) contentFields(c *x509.Certificate, text []byte, diff *value.Map) []any {
	var serial any = c.SerialNumber
	if c.SerialNumber.IsInt64() {
		serial = int(c.SerialNumber.Int64())
	}
	fields := []any{"notBefore", timeText(c.NotBefore), "notAfter", timeText(c.NotAfter), "serial_number", serial, "diff", diff}
	if m.ReturnContent {
		fields = append(fields, "certificate", textOrNull(string(text)))
	}
	return fields
}
