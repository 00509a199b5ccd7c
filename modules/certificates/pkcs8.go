package certificates

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha1" //nolint:gosec // PBKDF2's default
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509/pkix"
	"encoding/asn1"
	"hash"
)

// Go's library lacks encrypted PKCS #8. This is the part of RFC 8018 that OpenSSL uses by default: PBKDF2 and AES-CBC.

const (
	encryptedPKCS8 = "ENCRYPTED PRIVATE KEY"
	// newRounds is OpenSSL's number. mostRounds keeps a host's file from holding up the run.
	newRounds, mostRounds = 2048, 2_000_000
)

var (
	oidPBES2      = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 13}
	oidPBKDF2     = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 12}
	oidHMACSHA256 = asn1.ObjectIdentifier{1, 2, 840, 113549, 2, 9}
	oidAES256     = asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 1, 42}

	aesKeySizes = map[string]int{"2.16.840.1.101.3.4.1.2": 16, "2.16.840.1.101.3.4.1.22": 24, oidAES256.String(): 32}
	hmacDigests = map[string]func() hash.Hash{
		"": sha1.New, "1.2.840.113549.2.7": sha1.New, oidHMACSHA256.String(): sha256.New, "1.2.840.113549.2.11": sha512.New,
	}
)

type encryptedKey struct {
	Scheme struct {
		ID         asn1.ObjectIdentifier
		Parameters pbes2
	}
	Data []byte
}

type pbes2 struct {
	Derivation struct {
		ID         asn1.ObjectIdentifier
		Parameters pbkdf2Parameters
	}
	Cipher struct {
		ID asn1.ObjectIdentifier
		IV []byte
	}
}

type pbkdf2Parameters struct {
	Salt    []byte
	Rounds  int
	KeySize int                      `asn1:"optional"`
	HMAC    pkix.AlgorithmIdentifier `asn1:"optional"`
}

func errCipher() error { return unsupported("the way in which this private key is encrypted") }

func (p *pbes2) block(passphrase string) (cipher.Block, error) {
	derive := p.Derivation.Parameters
	digest, size := hmacDigests[derive.HMAC.Algorithm.String()], aesKeySizes[p.Cipher.ID.String()]
	if !p.Derivation.ID.Equal(oidPBKDF2) || digest == nil || size == 0 || len(p.Cipher.IV) != aes.BlockSize || derive.Rounds > mostRounds {
		return nil, errCipher()
	}
	key, err := pbkdf2.Key(digest, passphrase, derive.Salt, derive.Rounds, size)
	if err != nil {
		return nil, err
	}
	return aes.NewCipher(key)
}

func decryptPKCS8(der []byte, passphrase string) ([]byte, error) {
	var key encryptedKey
	if _, err := asn1.Unmarshal(der, &key); err != nil || !key.Scheme.ID.Equal(oidPBES2) || len(key.Data) == 0 || len(key.Data)%aes.BlockSize != 0 {
		return nil, errCipher()
	}
	block, err := key.Scheme.Parameters.block(passphrase)
	if err != nil {
		return nil, err
	}
	plain := make([]byte, len(key.Data))
	cipher.NewCBCDecrypter(block, key.Scheme.Parameters.Cipher.IV).CryptBlocks(plain, key.Data)
	padding := int(plain[len(plain)-1])
	if padding == 0 || padding > aes.BlockSize {
		return nil, errPassphrase
	}
	return plain[:len(plain)-padding], nil
}

func encryptPKCS8(der []byte, passphrase string) ([]byte, error) {
	var scheme pbes2
	scheme.Derivation.ID, scheme.Cipher.ID, scheme.Cipher.IV = oidPBKDF2, oidAES256, randomBytes(aes.BlockSize)
	scheme.Derivation.Parameters = pbkdf2Parameters{
		Salt: randomBytes(16), Rounds: newRounds, HMAC: pkix.AlgorithmIdentifier{Algorithm: oidHMACSHA256, Parameters: asn1.NullRawValue},
	}
	block, err := scheme.block(passphrase)
	if err != nil {
		return nil, err
	}
	padding := aes.BlockSize - len(der)%aes.BlockSize
	key := encryptedKey{Data: append(bytes.Clone(der), bytes.Repeat([]byte{byte(padding)}, padding)...)}
	key.Scheme.ID, key.Scheme.Parameters = oidPBES2, scheme
	cipher.NewCBCEncrypter(block, scheme.Cipher.IV).CryptBlocks(key.Data, key.Data)
	return asn1.Marshal(key)
}

func randomBytes(count int) []byte {
	data := make([]byte, count)
	_, _ = rand.Read(data) // it never fails
	return data
}
