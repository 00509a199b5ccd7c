package certificates

import (
	"crypto/x509"
	"fmt"
	"maps"
	"slices"

	"goplay/internal/value"
)

// describeRequest returns what --diff shows of a request, which is nil if there is none.
func describeRequest(r *x509.CertificateRequest) *value.Map {
	if r == nil {
		return value.NewMap()
	}
	about := value.NewMap("subject", nameText(r.Subject), "public_key_fingerprint", fingerprint(r.PublicKey))
	texts := byName(r.Extensions)
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		about.Set(name, texts[name])
	}
	if name := extensionNames[oidAltNames.String()]; about.Has(name) {
		about.Set(name, slices.Concat(labelled("DNS", r.DNSNames), labelled("IP", r.IPAddresses), labelled("email", r.EmailAddresses), labelled("URI", r.URIs)))
	}
	return about
}

// describeCertificate is describeRequest for a certificate.
func describeCertificate(c *x509.Certificate) *value.Map {
	if c == nil {
		return value.NewMap()
	}
	about := describeRequest(&x509.CertificateRequest{
		Subject: c.Subject, PublicKey: c.PublicKey, Extensions: c.Extensions,
		DNSNames: c.DNSNames, IPAddresses: c.IPAddresses, EmailAddresses: c.EmailAddresses, URIs: c.URIs,
	})
	about.Update(value.NewMap("issuer", nameText(c.Issuer), "not_before", timeText(c.NotBefore), "not_after", timeText(c.NotAfter)))
	return about
}

func labelled[T any](kind string, names []T) (list []any) {
	for _, name := range names {
		list = append(list, fmt.Sprintf("%s:%v", kind, name))
	}
	return list
}
