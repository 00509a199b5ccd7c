package certificates

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"goplay/internal/lazy"
	"goplay/modules/internal/hostfile"
)

// objects has OpenSSL's names for the usual attributes of a subject, and for the usual purposes of a key.
var objects = map[string][]string{
	"2.5.4.3": {"CN", "commonName"}, "2.5.4.4": {"SN", "surname"}, "2.5.4.5": {"serialNumber"}, "2.5.4.6": {"C", "countryName"},
	"2.5.4.7": {"L", "localityName"}, "2.5.4.8": {"ST", "stateOrProvinceName"}, "2.5.4.9": {"street", "streetAddress"},
	"2.5.4.10": {"O", "organizationName"}, "2.5.4.11": {"OU", "organizationalUnitName"}, "2.5.4.12": {"title"},
	"2.5.4.13": {"description"}, "2.5.4.15": {"businessCategory"}, "2.5.4.16": {"postalAddress"}, "2.5.4.17": {"postalCode"},
	"2.5.4.42": {"GN", "givenName"}, "2.5.4.43": {"initials"}, "2.5.4.44": {"generationQualifier"}, "2.5.4.46": {"dnQualifier"},
	"2.5.4.65": {"pseudonym"}, "2.5.4.97": {"organizationIdentifier"}, "1.2.840.113549.1.9.1": {"emailAddress"},
	"0.9.2342.19200300.100.1.1": {"UID", "userId", "userID"}, "0.9.2342.19200300.100.1.25": {"DC", "domainComponent"},
	"1.3.6.1.4.1.311.60.2.1.1": {"jurisdictionL", "jurisdictionLocalityName"},
	"1.3.6.1.4.1.311.60.2.1.2": {"jurisdictionST", "jurisdictionStateOrProvinceName"},
	"1.3.6.1.4.1.311.60.2.1.3": {"jurisdictionC", "jurisdictionCountryName"},

	"1.3.6.1.5.5.7.3.1": {"serverAuth", "TLS Web Server Authentication"}, "1.3.6.1.5.5.7.3.2": {"clientAuth", "TLS Web Client Authentication"},
	"1.3.6.1.5.5.7.3.3": {"codeSigning", "Code Signing"}, "1.3.6.1.5.5.7.3.4": {"emailProtection", "E-mail Protection"},
	"1.3.6.1.5.5.7.3.5": {"ipsecEndSystem", "IPSec End System"}, "1.3.6.1.5.5.7.3.6": {"ipsecTunnel", "IPSec Tunnel"},
	"1.3.6.1.5.5.7.3.7": {"ipsecUser", "IPSec User"}, "1.3.6.1.5.5.7.3.8": {"timeStamping", "Time Stamping"},
	"1.3.6.1.5.5.7.3.9": {"OCSPSigning", "OCSP Signing"}, "1.3.6.1.5.5.7.3.10": {"DVCS", "dvcs"}, "1.3.6.1.5.5.7.3.17": {"ipsecIKE"},
	"2.5.29.37.0": {"anyExtendedKeyUsage", "Any Extended Key Usage"},
}

// stringTypes has the attributes that are not written in UTF-8.
var stringTypes = map[string]int{
	"C": asn1.TagPrintableString, "jurisdictionC": asn1.TagPrintableString, "serialNumber": asn1.TagPrintableString,
	"dnQualifier": asn1.TagPrintableString, "emailAddress": asn1.TagIA5String, "DC": asn1.TagIA5String,
}

var dottedID = lazy.Regexp(`^([01]\.[1-3]?\d|2\.\d{1,9})(\.\d{1,9})*$`)

// objectID reads a name or dotted numbers.
func objectID(name string) (id asn1.ObjectIdentifier, _ error) {
	dotted := name
	for numbers, names := range objects {
		if slices.Contains(names, name) {
			dotted = numbers
		}
	}
	if !dottedID().MatchString(dotted) {
		return nil, unsupported("the object name %q", name)
	}
	for part := range strings.SplitSeq(dotted, ".") {
		number, _ := strconv.Atoi(part) // the pattern has checked it
		id = append(id, number)
	}
	return id, nil
}

func objectName(id asn1.ObjectIdentifier) string {
	if names := objects[id.String()]; names != nil {
		return names[0]
	}
	return id.String()
}

// attribute is a part of a subject, as the task names it.
type attribute struct{ name, text string }

func encodeSubject(subject []attribute) ([]byte, error) {
	const longestCommonName = 64
	sequence := pkix.RDNSequence{}
	for _, a := range subject {
		id, err := objectID(a.name)
		if err != nil {
			return nil, err
		}
		name := objectName(id)
		if (name == "C" || name == "jurisdictionC") && len(a.text) != 2 {
			return nil, hostfile.Failf("Country name must be a 2 character country code")
		} else if name == "CN" && len(a.text) > longestCommonName {
			return nil, unsupported("a common name of more than %d bytes", longestCommonName)
		}
		tag, ok := stringTypes[name]
		if !ok {
			tag = asn1.TagUTF8String
		}
		sequence = append(sequence, pkix.RelativeDistinguishedNameSET{{Type: id, Value: asn1.RawValue{Tag: tag, Bytes: []byte(a.text)}}})
	}
	return asn1.Marshal(sequence)
}

// partsOf lists a parsed name's attributes in order, whatever kind of string each is written as.
func partsOf(name pkix.Name) (parts []string) {
	for _, a := range name.Names {
		parts = append(parts, fmt.Sprintf("%s=%q", objectName(a.Type), a.Value))
	}
	return parts
}

func nameText(name pkix.Name) string { return strings.Join(partsOf(name), ", ") }

// plainURI matches the addresses that Ansible writes as they are given. It rewrites some others.
var plainURI = lazy.Regexp(`^([a-z][a-z0-9+.-]*://[a-z0-9._-]+(:[1-9]\d{0,3})?(/[^?#;\s]*)?|urn:[^?#;\s/][^?#;\s]*)$`)

// generalName reads a name such as DNS:example.com. The tags are those of RFC 5280, section 4.2.1.6.
func generalName(name string) ([]byte, error) {
	kind, text, hasKind := strings.Cut(name, ":")
	switch {
	case !hasKind:
		return nil, hostfile.Failf("Cannot parse Subject Alternative Name %q (forgot \"DNS:\" prefix?)", name)
	case strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }):
	case kind == "email":
		return tagged(1, false, []byte(text)), nil
	case kind == "DNS":
		return tagged(2, false, []byte(text)), nil
	case kind == "URI" && plainURI().MatchString(text):
		return tagged(6, false, []byte(text)), nil
	case kind == "IP":
		if address, err := netip.ParseAddr(text); err == nil {
			return tagged(7, false, address.AsSlice()), nil
		} else if p, err := netip.ParsePrefix(text); err == nil && p == p.Masked() {
			return tagged(7, false, p.Addr().AsSlice(), net.CIDRMask(p.Bits(), p.Addr().BitLen())), nil
		} else if !strings.Contains(text, "/") {
			return nil, hostfile.Failf("Cannot parse Subject Alternative Name %q: it is no IPv4 or IPv6 address", name)
		}
	case !slices.Contains([]string{"URI", "RID", "otherName", "dirName"}, kind):
		return nil, hostfile.Failf("Cannot parse Subject Alternative Name %q (potentially unsupported by cryptography backend)", name)
	}
	return nil, unsupported("the name %q", name)
}
