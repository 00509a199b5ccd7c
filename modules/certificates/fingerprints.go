package certificates

import (
	"crypto"
	"crypto/md5"  //nolint:gosec // a result field of Ansible's
	"crypto/sha1" //nolint:gosec // the same, and RFC 5280's key identifier
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"strings"

	"golang.org/x/crypto/blake2b"
	"golang.org/x/crypto/blake2s"

	"goplay/internal/value"
)

// withColons writes bytes, or an array of them, as in 0a:1b.
func withColons(data any) string { return strings.ReplaceAll(fmt.Sprintf("% x", data), " ", ":") }

// publicDER is nil for a kind of key that Go does not know.
func publicDER(key crypto.PublicKey) []byte {
	der, _ := x509.MarshalPKIXPublicKey(key)
	return der
}

func fingerprint(key crypto.PublicKey) string { return withColons(sha256.Sum256(publicDER(key))) }

// fingerprints has a digest of the public key for each algorithm that every Python has.
func fingerprints(key crypto.PublicKey) *value.Map {
	der := publicDER(key)
	return value.NewMap(
		"blake2b", withColons(blake2b.Sum512(der)), "blake2s", withColons(blake2s.Sum256(der)),
		"md5", withColons(md5.Sum(der)), "sha1", withColons(sha1.Sum(der)), //nolint:gosec // as above
		"sha224", withColons(sha256.Sum224(der)), "sha256", withColons(sha256.Sum256(der)),
		"sha384", withColons(sha512.Sum384(der)), "sha512", withColons(sha512.Sum512(der)),
		"sha3_224", withColons(sha3.Sum224(der)), "sha3_256", withColons(sha3.Sum256(der)),
		"sha3_384", withColons(sha3.Sum384(der)), "sha3_512", withColons(sha3.Sum512(der)),
		"shake_128", withColons(sha3.SumSHAKE128(der, 32)), "shake_256", withColons(sha3.SumSHAKE256(der, 32)),
	)
}

// keyIdentifier follows the first method of RFC 5280, section 4.2.1.2.
func keyIdentifier(key crypto.PublicKey) []byte {
	var info struct {
		Algorithm pkix.AlgorithmIdentifier
		Key       asn1.BitString
	}
	_, _ = asn1.Unmarshal(publicDER(key), &info) // Go has just written it
	sum := sha1.Sum(info.Key.Bytes)              //nolint:gosec // as above
	return sum[:]
}
