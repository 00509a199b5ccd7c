package certificates

import (
	"bytes"
	"crypto"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"goplay/modules/internal/hostfile"
)

// smallestRSA is the size below which Go neither makes a key nor signs with one.
const smallestRSA = 1024

// These say that a file is certainly not the wanted key. A key that only goplay cannot read gives an unsupported
// error instead, so that it is never replaced.
var (
	errNoKey      = errors.New("the file holds no private key")
	errPassphrase = errors.New("the passphrase does not match")
)

func isUnreadable(err error) bool { return errors.Is(err, errNoKey) || errors.Is(err, errPassphrase) }

var curves = map[string]elliptic.Curve{
	"secp224r1": elliptic.P224(), "secp256r1": elliptic.P256(), "secp384r1": elliptic.P384(), "secp521r1": elliptic.P521(),
}

type privateKey interface{ Public() crypto.PublicKey }

// keyKind is a type of key in the words of openssl_privatekey, with the size of an RSA key or of a curve.
type keyKind struct {
	name string
	bits int
}

func (k keyKind) String() string {
	if k.bits == 0 {
		return k.name
	}
	return fmt.Sprintf("%s of %d bits", k.name, k.bits)
}

func kindOf(public crypto.PublicKey) keyKind {
	switch key := public.(type) {
	case *rsa.PublicKey:
		return keyKind{"RSA", key.N.BitLen()}
	case *ecdsa.PublicKey:
		return keyKind{"ECC", key.Params().BitSize}
	case ed25519.PublicKey:
		return keyKind{name: "Ed25519"}
	case *ecdh.PublicKey:
		return keyKind{name: "X25519"}
	}
	return keyKind{name: "unknown"}
}

func (k keyKind) generate() (privateKey, error) {
	switch k.name {
	case "RSA":
		return rsa.GenerateKey(rand.Reader, k.bits)
	case "ECC":
		return ecdsa.GenerateKey(curves[fmt.Sprintf("secp%dr1", k.bits)], rand.Reader)
	case "X25519":
		return ecdh.X25519().GenerateKey(rand.Reader)
	}
	_, key, err := ed25519.GenerateKey(rand.Reader)
	return key, err
}

// findBlock returns the first PEM block whose type ends in suffix, or nil if there is none.
func findBlock(text []byte, suffix string) (*pem.Block, error) {
	rest := bytes.TrimPrefix(text, []byte("\ufeff"))
	for {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			break
		} else if strings.HasSuffix(block.Type, suffix) {
			return block, nil
		}
	}
	// Other readers allow more, such as indented lines.
	if bytes.Count(text, []byte(suffix+"-----")) > 1 {
		return nil, unsupported("the way in which this %s is written", strings.ToLower(suffix))
	}
	return nil, nil
}

// parseKey reads a key in PEM, and says whether its format is pkcs1 or pkcs8.
func parseKey(text []byte, passphrase string) (key privateKey, format string, err error) {
	block, err := findBlock(text, "PRIVATE KEY")
	if err != nil {
		return nil, "", err
	} else if block == nil {
		return nil, "", errNoKey
	}
	der, err := decrypt(block, passphrase)
	if err != nil {
		return nil, "", err
	}
	var parsed crypto.PrivateKey
	switch format = "pkcs1"; block.Type {
	case "RSA PRIVATE KEY":
		parsed, err = x509.ParsePKCS1PrivateKey(der)
	case "EC PRIVATE KEY":
		parsed, err = x509.ParseECPrivateKey(der)
	case "PRIVATE KEY", encryptedPKCS8:
		format = "pkcs8"
		parsed, err = x509.ParsePKCS8PrivateKey(der)
	}
	key, ok := parsed.(privateKey)
	if err != nil || !ok {
		return nil, "", unsupported("this private key, which is damaged or of an unusual kind")
	}
	return key, format, nil
}

// decrypt returns a block's plain bytes. As in Ansible, a key that needs no passphrase does not match one.
func decrypt(block *pem.Block, passphrase string) (der []byte, err error) {
	isLegacy := block.Headers["DEK-Info"] != ""
	switch isEncrypted := isLegacy || block.Type == encryptedPKCS8; {
	case isEncrypted != (passphrase != ""):
		return nil, errPassphrase
	case !isEncrypted:
		return block.Bytes, nil
	case isLegacy:
		der, err = x509.DecryptPEMBlock(block, []byte(passphrase)) //nolint:staticcheck // Ansible's default format
		if errors.Is(err, x509.IncorrectPasswordError) {
			return nil, errPassphrase
		} else if err != nil {
			return nil, errCipher()
		}
	default:
		if der, err = decryptPKCS8(block.Bytes, passphrase); err != nil {
			return nil, err
		}
	}
	// A wrong passphrase gives valid padding once in 256 times.
	var fields []asn1.RawValue
	if rest, err := asn1.Unmarshal(der, &fields); err != nil || len(rest) > 0 {
		return nil, errPassphrase
	}
	return der, nil
}

func encodeKey(key privateKey, format, passphrase string) (_ []byte, err error) {
	block := &pem.Block{Type: "PRIVATE KEY"}
	if rsaKey, ok := key.(*rsa.PrivateKey); ok && format == "pkcs1" {
		block.Type, block.Bytes = "RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey)
	} else if curveKey, ok := key.(*ecdsa.PrivateKey); ok && format == "pkcs1" {
		block.Type = "EC PRIVATE KEY"
		block.Bytes, err = x509.MarshalECPrivateKey(curveKey)
	} else if format == "pkcs1" {
		err = hostfile.Failf("Cryptography backend cannot serialize the private key in the required format \"pkcs1\"")
	} else {
		block.Bytes, err = x509.MarshalPKCS8PrivateKey(key)
	}
	switch {
	case err != nil || passphrase == "":
	case format == "pkcs1":
		//nolint:staticcheck // Ansible's default format
		block, err = x509.EncryptPEMBlock(rand.Reader, block.Type, block.Bytes, []byte(passphrase), x509.PEMCipherAES256)
	default:
		block.Type = encryptedPKCS8
		block.Bytes, err = encryptPKCS8(block.Bytes, passphrase)
	}
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(block), nil
}

// signer reads the key that signs a request or a certificate.
func (f *found) signer(what, path, content, passphrase string) (crypto.Signer, error) {
	text, err := f.input(what, path, content)
	if err != nil {
		return nil, err
	}
	key, _, err := parseKey(text, passphrase)
	switch {
	case errors.Is(err, errPassphrase):
		return nil, hostfile.Failf("Wrong or empty passphrase provided for private key")
	case errors.Is(err, errNoKey):
		return nil, hostfile.Failf("Wrong passphrase provided for private key, or private key cannot be parsed: %v", err)
	case err != nil:
		return nil, err
	}
	signer, ok := key.(crypto.Signer)
	if kind := kindOf(key.Public()); !ok {
		return nil, hostfile.Failf("Key of type %s not supported for issuing certificates", kind.name)
	} else if kind.name == "RSA" && kind.bits < smallestRSA {
		return nil, unsupported("signing with an RSA key of %d bits", kind.bits)
	}
	return signer, nil
}

var signatureAlgorithms = map[string]map[string]x509.SignatureAlgorithm{
	"RSA": {"sha256": x509.SHA256WithRSA, "sha384": x509.SHA384WithRSA, "sha512": x509.SHA512WithRSA},
	"ECC": {"sha256": x509.ECDSAWithSHA256, "sha384": x509.ECDSAWithSHA384, "sha512": x509.ECDSAWithSHA512},
}

func signatureAlgorithm(key crypto.Signer, digest string) (x509.SignatureAlgorithm, error) {
	kind := kindOf(key.Public()).name
	if kind == "Ed25519" {
		return x509.PureEd25519, nil
	} else if algorithm, ok := signatureAlgorithms[kind][digest]; ok {
		return algorithm, nil
	} else if digest == "sha1" || digest == "md5" {
		return 0, unsupported("the digest %s", digest)
	}
	return 0, hostfile.Failf("Unsupported digest %q", digest)
}

// isSigned reads how the check of a signature ended. It is an error if Go cannot tell.
func isSigned(verdict error) (bool, error) {
	if _, insecure := errors.AsType[x509.InsecureAlgorithmError](verdict); insecure || errors.Is(verdict, x509.ErrUnsupportedAlgorithm) {
		return false, unsupported("checking this signature: %v", verdict)
	}
	return verdict == nil, nil
}

func isSameKey(a, b crypto.PublicKey) bool {
	key, ok := a.(interface{ Equal(crypto.PublicKey) bool })
	return ok && key.Equal(b)
}
