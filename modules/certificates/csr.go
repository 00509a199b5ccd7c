package certificates

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"slices"
	"strings"

	"goplay/internal/host/picture"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var requestDefinition = modules.Definition{
	Name:    "community.crypto.openssl_csr",
	Summary: "Keeps a certificate signing request.",
	Notes: "The request is [signed on the controller](certificates.md), which reads the key for that. Names may be of the kinds " +
		"DNS, IP, email and URI. Other kinds, names outside ASCII, and the digests sha1 and md5 need Ansible's module.",
	ObservesFiles: true,
	New:           func() modules.Module { return &request{} },
}

// keyOptions name the key that a request or a self-signed certificate is for.
type keyOptions struct {
	KeyPath       string `arg:"privatekey_path,path" excludes:"privatekey_content" doc:"The private key's file on the host."`
	KeyContent    string `arg:"privatekey_content,secret" doc:"The private key as text."`
	KeyPassphrase string `arg:"privatekey_passphrase,secret" doc:"Decrypts the private key."`
}

func (o keyOptions) hasKey() bool { return o.KeyPath+o.KeyContent != "" }

func (o keyOptions) key(f *found) (crypto.Signer, error) {
	return f.signer("private key", o.KeyPath, o.KeyContent, o.KeyPassphrase)
}

type request struct {
	pemOptions
	keyOptions
	Digest string `arg:"digest" default:"sha256" doc:"Digest of a new request's signature."`

	Country        string       `arg:"country_name" alias:"C,countryName" doc:"The subject's country, in two letters."`
	Province       string       `arg:"state_or_province_name" alias:"ST,stateOrProvinceName" doc:"The subject's state or province."`
	Locality       string       `arg:"locality_name" alias:"L,localityName" doc:"The subject's town."`
	Organization   string       `arg:"organization_name" alias:"O,organizationName" doc:"The subject's organization."`
	Unit           string       `arg:"organizational_unit_name" alias:"OU,organizationalUnitName" doc:"The subject's part of that."`
	CommonName     string       `arg:"common_name" alias:"CN,commonName" doc:"The subject's name."`
	Email          string       `arg:"email_address" alias:"E,emailAddress" doc:"The subject's address."`
	Subject        *value.Map   `arg:"subject" excludes:"subject_ordered" doc:"More attributes of the subject, each with a text or a list of them."`
	SubjectOrdered []*value.Map `arg:"subject_ordered" doc:"The whole subject, one attribute to an item, where the order matters."`

	AltNames                 []string `arg:"subject_alt_name" alias:"subjectAltName" doc:"Names such as DNS:example.com or IP:192.0.2.1."`
	AltNamesCritical         bool     `arg:"subject_alt_name_critical" alias:"subjectAltName_critical" doc:"Mark that extension as critical."`
	CommonNameAsAltName      bool     `arg:"use_common_name_for_san" alias:"useCommonNameForSAN" default:"true" doc:"Without subject_alt_name, use the common name as a DNS name."`
	KeyUsage                 []string `arg:"key_usage" alias:"keyUsage" doc:"Uses such as digitalSignature or keyCertSign."`
	KeyUsageCritical         bool     `arg:"key_usage_critical" alias:"keyUsage_critical" doc:"Mark that extension as critical."`
	Purposes                 []string `arg:"extended_key_usage" alias:"extKeyUsage,extendedKeyUsage" doc:"Purposes such as serverAuth, or dotted numbers."`
	PurposesCritical         bool     `arg:"extended_key_usage_critical" alias:"extKeyUsage_critical,extendedKeyUsage_critical" doc:"Mark that extension as critical."`
	BasicConstraints         []string `arg:"basic_constraints" alias:"basicConstraints" doc:"CA:TRUE or CA:FALSE, and perhaps pathlen:N."`
	BasicConstraintsCritical bool     `arg:"basic_constraints_critical" alias:"basicConstraints_critical" doc:"Mark that extension as critical."`
	MustStaple               bool     `arg:"ocsp_must_staple" alias:"ocspMustStaple" doc:"Require OCSP stapling."`
	MustStapleCritical       bool     `arg:"ocsp_must_staple_critical" alias:"ocspMustStaple_critical" doc:"Mark that extension as critical."`
	Permitted                []string `arg:"name_constraints_permitted" doc:"Names that a CA may sign for."`
	Excluded                 []string `arg:"name_constraints_excluded" doc:"Names that it may not sign for."`
	NameConstraintsCritical  bool     `arg:"name_constraints_critical" doc:"Mark that extension as critical."`
	CreateSubjectKey         bool     `arg:"create_subject_key_identifier" doc:"Derive the subject key identifier from the key."`
	SubjectKey               *string  `arg:"subject_key_identifier" doc:"The subject key identifier, in hexadecimal."`
	AuthorityKey             *string  `arg:"authority_key_identifier" doc:"The authority key identifier, in hexadecimal."`

	AuthorityIssuer []string `arg:"authority_cert_issuer,unsupported"`
	AuthoritySerial any      `arg:"authority_cert_serial_number,unsupported"`
	CRLPoints       []any    `arg:"crl_distribution_points,unsupported"`
	Version         int      `arg:"version,unsupported" default:"1"`
	hostfile.Attrs
}

func (m *request) Validate() error {
	if m.State == "present" && !m.hasKey() {
		return hostfile.Failf("state is present but any of the following are missing: privatekey_path, privatekey_content")
	} else if m.CreateSubjectKey && m.SubjectKey != nil {
		return hostfile.Failf("subject_key_identifier cannot be specified if create_subject_key_identifier is true")
	}
	_, err := m.subject()
	return err
}

func (m *request) subject() ([]attribute, error) {
	subject := slices.DeleteFunc([]attribute{
		{"C", m.Country}, {"ST", m.Province}, {"L", m.Locality}, {"O", m.Organization}, {"OU", m.Unit}, {"CN", m.CommonName}, {"emailAddress", m.Email},
	}, func(a attribute) bool { return a.text == "" })
	if len(m.SubjectOrdered) > 0 && len(subject) > 0 {
		return nil, hostfile.Failf("subject_ordered cannot be combined with any other subject field")
	} else if i := slices.IndexFunc(m.SubjectOrdered, func(entry *value.Map) bool { return entry.Len() != 1 }); i >= 0 {
		return nil, hostfile.Failf("Entry #%d in subject_ordered must be a dictionary with exactly one key-value pair", i+1)
	}
	for _, entry := range append([]*value.Map{m.Subject}, m.SubjectOrdered...) {
		for name, given := range entry.All() {
			items, isList := given.([]any)
			if !isList {
				items = []any{given}
			}
			for _, item := range items {
				text, _ := item.(string)
				if text == "" {
					return nil, hostfile.Failf("Value for %s in subject must be a string that is not empty, or a list of such strings", value.Str(name))
				}
				subject = append(subject, attribute{value.Str(name), text})
			}
		}
	}
	return subject, nil
}

func (m *request) altNames(subject []attribute) []string {
	i := slices.IndexFunc(subject, func(a attribute) bool { return a.name == "CN" || a.name == "commonName" })
	if len(m.AltNames) == 0 && m.CommonNameAsAltName && i >= 0 {
		return []string{"DNS:" + subject[i].text}
	}
	return m.AltNames
}

func (m *request) extensions(subject []attribute, key crypto.PublicKey) (all []pkix.Extension, _ error) {
	const statusRequest = 5
	var features []string
	if m.MustStaple {
		features = []string{"status_request"}
	}
	stapling := func([]string) ([]byte, error) { return sequence(encode(statusRequest)), nil }
	constraints := func([]string) ([]byte, error) { return encodeNameConstraints(m.Permitted, m.Excluded) }
	for _, e := range []struct {
		id       asn1.ObjectIdentifier
		items    []string
		critical bool
		encode   func([]string) ([]byte, error)
	}{
		{oidAltNames, m.altNames(subject), m.AltNamesCritical, encodeAltNames},
		{oidKeyUsage, m.KeyUsage, m.KeyUsageCritical, encodeKeyUsage},
		{oidExtendedKeyUsage, m.Purposes, m.PurposesCritical, encodePurposes},
		{oidBasicConstraints, m.BasicConstraints, m.BasicConstraintsCritical, encodeBasicConstraints},
		{oidTLSFeature, features, m.MustStapleCritical, stapling},
		{oidNameConstraints, slices.Concat(m.Permitted, m.Excluded), m.NameConstraintsCritical, constraints},
	} {
		if len(e.items) == 0 {
			continue
		}
		der, err := e.encode(e.items)
		if err != nil {
			return nil, err
		}
		all = append(all, pkix.Extension{Id: e.id, Critical: e.critical, Value: der})
	}
	identifiers, err := m.identifiers(key)
	return append(all, identifiers...), err
}

func (m *request) identifiers(key crypto.PublicKey) (all []pkix.Extension, _ error) {
	if m.CreateSubjectKey {
		all = append(all, subjectKey(keyIdentifier(key)))
	} else if m.SubjectKey != nil {
		id, err := parseIdentifier("subject_key_identifier", *m.SubjectKey)
		if err != nil {
			return nil, err
		}
		all = append(all, subjectKey(id))
	}
	if m.AuthorityKey == nil {
		return all, nil
	}
	id, err := parseIdentifier("authority_key_identifier", *m.AuthorityKey)
	return append(all, authorityKey(id)), err
}

// parseRequest returns nil if the text holds no request.
func parseRequest(text []byte) (*x509.CertificateRequest, error) {
	block, err := findBlock(text, "CERTIFICATE REQUEST")
	if block == nil {
		return nil, err
	}
	parsed, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, unsupported("this certificate signing request: %v", err)
	}
	return parsed, nil
}

func (m *request) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	f, failed, err := lookInFolder(ctx, task, []string{m.Path}, m.KeyPath)
	if err != nil {
		return failed, err
	}
	subject, _ := m.subject() // Validate has checked it
	t, e := f.targets[0], newEdit(task, m.Backup, "")
	old, err := parseRequest(t.Content)
	before := describeRequest(old)
	if m.State == "absent" {
		e.remove(t)
		return e.plan(m.Path, m.fields(subject, nil, e.show(before, value.NewMap()))...), nil
	} else if err != nil && !m.Force {
		return modules.Plan{}, err
	}
	r := renewal{target: t, fields: m.fields(subject, t.Content, e.show(before, before))}
	key, err := m.key(f)
	if err != nil {
		// Ansible's check mode needs no key for a new request, so it passes on a host that has none yet.
		if (old == nil || m.Force) && !f.inputs[m.KeyPath].Exists && picture.From(ctx) == nil && task.Missing(err) == nil {
			r.reason = whyNew(t, m.Force, noRequest)
			return r.predicted(), nil
		}
		return modules.Plan{}, err
	}
	wanted, err := m.template(subject, key.Public())
	if err != nil {
		return modules.Plan{}, err
	}
	if e.reason = whyNew(t, m.Force, ""); e.reason == "" {
		if e.reason, err = m.mismatch(old, wanted); err != nil {
			return modules.Plan{}, err
		}
	}
	if e.reason == "" {
		err := e.keep(ctx, t, m.Attrs)
		return e.plan(m.Path, r.fields...), err
	}
	r.make = func(ctx context.Context) (modules.Plan, error) {
		text, made, err := m.sign(wanted, key)
		if err != nil {
			return modules.Plan{}, err
		}
		err = e.write(ctx, t, text, m.Attrs)
		return e.plan(m.Path, m.contentFields(text, e.show(before, describeRequest(made)))...), err
	}
	return r.plan(ctx)
}

func (m *request) template(subject []attribute, key crypto.PublicKey) (_ *x509.CertificateRequest, err error) {
	wanted := &x509.CertificateRequest{PublicKey: key}
	if wanted.RawSubject, err = encodeSubject(subject); err != nil {
		return nil, err
	}
	var name pkix.RDNSequence
	if _, err := asn1.Unmarshal(wanted.RawSubject, &name); err != nil {
		return nil, unsupported("this subject: %v", err)
	}
	wanted.Subject.FillFromRDNSequence(&name)
	wanted.ExtraExtensions, err = m.extensions(subject, key)
	return wanted, err
}

const noRequest = "the file holds no request"

func (m *request) mismatch(old, wanted *x509.CertificateRequest) (string, error) {
	if old == nil {
		return noRequest, nil
	} else if !isSameKey(wanted.PublicKey, old.PublicKey) {
		return "the request is for another key", nil
	} else if signed, err := isSigned(old.CheckSignature()); !signed {
		return "the signature is not valid", err
	}
	subject := func(r *x509.CertificateRequest) string {
		parts := partsOf(r.Subject)
		if len(m.SubjectOrdered) == 0 {
			parts = slices.Compact(slices.Sorted(slices.Values(parts)))
		}
		return strings.Join(parts, ", ")
	}
	return cmp.Or(differs("subject", subject(old), subject(wanted)), extensionMismatch(asOptions(old.Extensions), asOptions(wanted.ExtraExtensions))), nil
}

func (m *request) sign(wanted *x509.CertificateRequest, key crypto.Signer) (text []byte, made *x509.CertificateRequest, err error) {
	if wanted.SignatureAlgorithm, err = signatureAlgorithm(key, m.Digest); err != nil {
		return nil, nil, err
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, wanted, key)
	if err != nil {
		return nil, nil, unsupported("this certificate signing request: %v", err)
	}
	text = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
	made, err = parseRequest(text)
	return text, made, err
}

func (m *request) fields(subject []attribute, text []byte, diff *value.Map) []any {
	pairs := []any{}
	for _, a := range subject {
		pairs = append(pairs, []any{a.name, a.text})
	}
	orNull := func(items []string) any {
		if items == nil {
			return nil
		}
		return value.List(items)
	}
	return append(m.contentFields(text, diff),
		"filename", m.Path, "privatekey", textOrNull(m.KeyPath), "subject", pairs, "subjectAltName", orNull(m.altNames(subject)),
		"keyUsage", orNull(m.KeyUsage), "extendedKeyUsage", orNull(m.Purposes), "basicConstraints", orNull(m.BasicConstraints),
		"ocspMustStaple", m.MustStaple, "name_constraints_permitted", value.List(m.Permitted), "name_constraints_excluded", value.List(m.Excluded))
}

// contentFields are those that a new request changes.
func (m *request) contentFields(text []byte, diff *value.Map) []any {
	if m.ReturnContent {
		return []any{"diff", diff, "csr", textOrNull(string(text))}
	}
	return []any{"diff", diff}
}
