package certificates

import (
	"bytes"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"goplay/modules/internal/hostfile"
)

var (
	oidSubjectKey       = asn1.ObjectIdentifier{2, 5, 29, 14}
	oidKeyUsage         = asn1.ObjectIdentifier{2, 5, 29, 15}
	oidAltNames         = asn1.ObjectIdentifier{2, 5, 29, 17}
	oidBasicConstraints = asn1.ObjectIdentifier{2, 5, 29, 19}
	oidNameConstraints  = asn1.ObjectIdentifier{2, 5, 29, 30}
	oidAuthorityKey     = asn1.ObjectIdentifier{2, 5, 29, 35}
	oidExtendedKeyUsage = asn1.ObjectIdentifier{2, 5, 29, 37}
	oidTLSFeature       = asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 1, 24}
)

// extensionNames has the extensions that openssl_csr has an option for.
var extensionNames = map[string]string{
	oidSubjectKey.String(): "subject_key_identifier", oidKeyUsage.String(): "key_usage", oidAltNames.String(): "subject_alt_name",
	oidBasicConstraints.String(): "basic_constraints", oidNameConstraints.String(): "name_constraints",
	"2.5.29.31": "crl_distribution_points", oidAuthorityKey.String(): "authority_key_identifier",
	oidExtendedKeyUsage.String(): "extended_key_usage", oidTLSFeature.String(): "ocsp_must_staple",
}

// encode is for the values that always have an encoding.
func encode[T asn1.RawValue | asn1.BitString | asn1.ObjectIdentifier | []byte | int | bool](v T) []byte {
	der, _ := asn1.Marshal(v)
	return der
}

func sequence(parts ...[]byte) []byte {
	return encode(asn1.RawValue{Tag: asn1.TagSequence, IsCompound: true, Bytes: slices.Concat(parts...)})
}

func tagged(tag int, isCompound bool, parts ...[]byte) []byte {
	return encode(asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: tag, IsCompound: isCompound, Bytes: slices.Concat(parts...)})
}

// encodeEach joins the encodings of a list's items.
func encodeEach(items []string, one func(string) ([]byte, error)) (all []byte, _ error) {
	for _, item := range items {
		der, err := one(item)
		if err != nil {
			return nil, err
		}
		all = append(all, der...)
	}
	return all, nil
}

func encodeAltNames(names []string) ([]byte, error) {
	all, err := encodeEach(names, generalName)
	return sequence(all), err
}

func encodePurposes(names []string) ([]byte, error) {
	all, err := encodeEach(names, func(name string) ([]byte, error) {
		id, err := objectID(name)
		return encode(id), err
	})
	return sequence(all), err
}

// keyUsages has the names of each bit, in order.
var keyUsages = [][]string{
	{"digitalSignature", "Digital Signature"}, {"nonRepudiation", "Non Repudiation"}, {"keyEncipherment", "Key Encipherment"},
	{"dataEncipherment", "Data Encipherment"}, {"keyAgreement", "Key Agreement"}, {"keyCertSign", "Certificate Sign"},
	{"cRLSign", "CRL Sign"}, {"encipherOnly", "Encipher Only"}, {"decipherOnly", "Decipher Only"},
}

func encodeKeyUsage(names []string) ([]byte, error) {
	const first, agreement, onlyOneWay = 0x8000, 0x0800, 0x0180
	var set uint16
	for _, name := range names {
		bit := slices.IndexFunc(keyUsages, func(spellings []string) bool { return slices.Contains(spellings, name) })
		if bit < 0 {
			return nil, hostfile.Failf("Unknown key usage %q", name)
		}
		set |= first >> bit
	}
	if set&onlyOneWay != 0 && set&agreement == 0 {
		return nil, hostfile.Failf("encipherOnly and decipherOnly need keyAgreement")
	}
	length := 16 - bits.TrailingZeros16(set)
	return encode(asn1.BitString{Bytes: []byte{byte(set >> 8), byte(set)}[:(length+7)/8], BitLength: length}), nil
}

func encodeBasicConstraints(constraints []string) ([]byte, error) {
	var isCA, pathLength []byte
	for _, constraint := range constraints {
		text, isLength := strings.CutPrefix(constraint, "pathlen:")
		switch length, err := strconv.Atoi(strings.TrimSpace(text)); {
		case constraint == "CA:TRUE":
			isCA = encode(true)
		case constraint == "CA:FALSE":
			isCA = nil
		case isLength && err == nil && length >= 0:
			pathLength = encode(length)
		default:
			return nil, hostfile.Failf("Unknown basic constraint %q", constraint)
		}
	}
	if pathLength != nil && isCA == nil {
		return nil, hostfile.Failf("The basic constraint pathlen needs CA:TRUE")
	}
	return sequence(isCA, pathLength), nil
}

func encodeNameConstraints(permitted, excluded []string) ([]byte, error) {
	var lists []byte
	for tag, names := range [][]string{permitted, excluded} {
		subtrees, err := encodeEach(names, func(name string) ([]byte, error) {
			if strings.HasPrefix(name, "IP:") && !strings.Contains(name, "/") {
				return nil, hostfile.Failf("The name constraint %q must be a network", name)
			}
			der, err := generalName(name)
			return sequence(der), err
		})
		if err != nil {
			return nil, err
		} else if subtrees != nil {
			lists = append(lists, tagged(tag, true, subtrees)...)
		}
	}
	return sequence(lists), nil
}

func authorityKey(id []byte) pkix.Extension {
	return pkix.Extension{Id: oidAuthorityKey, Value: sequence(tagged(0, false, id))}
}

func subjectKey(id []byte) pkix.Extension {
	return pkix.Extension{Id: oidSubjectKey, Value: encode(id)}
}

func parseIdentifier(option, text string) ([]byte, error) {
	id, err := hex.DecodeString(strings.ReplaceAll(text, ":", ""))
	if err != nil {
		return nil, hostfile.Failf("Cannot parse %s: %v", option, err)
	}
	return id, nil
}

// unordered rewrites a value so that the order and repetition of its items do not show, down to a depth.
func unordered(der []byte, depth int) []byte {
	var outer asn1.RawValue
	if _, err := asn1.Unmarshal(der, &outer); err != nil || depth == 0 || !outer.IsCompound {
		return der
	}
	var items [][]byte
	for rest := outer.Bytes; len(rest) > 0; {
		var item asn1.RawValue
		var err error
		if rest, err = asn1.Unmarshal(rest, &item); err != nil {
			return der
		}
		items = append(items, unordered(item.FullBytes, depth-1))
	}
	slices.SortFunc(items, bytes.Compare)
	outer.FullBytes, outer.Bytes = nil, slices.Concat(slices.CompactFunc(items, bytes.Equal)...)
	return encode(outer)
}

// setDepths has the extensions that a request's options give as sets.
var setDepths = map[string]int{oidAltNames.String(): 1, oidExtendedKeyUsage.String(): 1, oidNameConstraints.String(): 2}

// asOptions returns the extensions of a request as far as its task decides them.
func asOptions(extensions []pkix.Extension) (decided []pkix.Extension) {
	for _, e := range extensions {
		if id := e.Id.String(); extensionNames[id] != "" {
			e.Value = unordered(e.Value, setDepths[id])
			decided = append(decided, e)
		}
	}
	return decided
}

// byName gives each extension's value as text.
func byName(extensions []pkix.Extension) map[string]string {
	texts := map[string]string{}
	for _, e := range extensions {
		name, ok := extensionNames[e.Id.String()]
		if !ok {
			name = e.Id.String()
		}
		if texts[name] = hex.EncodeToString(e.Value); e.Critical {
			texts[name] += " (critical)"
		}
	}
	return texts
}

// extensionMismatch names the first extension that differs, or returns "".
func extensionMismatch(has, wanted []pkix.Extension) string {
	old, fresh := byName(has), byName(wanted)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(fresh)), slices.Sorted(maps.Keys(old))) {
		if old[name] != fresh[name] {
			return "the extension " + name + " differs"
		}
	}
	return ""
}
