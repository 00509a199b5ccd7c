// Package pgpkey splits OpenPGP keyrings into their public keys and names them (RFC 9580). It verifies nothing:
// apt and rpm do that when they use a key. Keys keep their bytes, whatever algorithms they use.
package pgpkey

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	signatureTag = 2
	publicKeyTag = 6
	subkeyTag    = 14

	armorBegin = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	armorEnd   = "-----END PGP PUBLIC KEY BLOCK-----"
)

var errNoKey = errors.New("not a valid OpenPGP public key")

// Key is a primary key with all that belongs to it.
type Key struct {
	// Fingerprints are in capital hexadecimal: the primary key's, then its subkeys'.
	Fingerprints []string
	// Expires is zero for a key that does not.
	Expires time.Time

	packets           []byte
	created, signedAt uint32
}

// IDs returns the sixteen-digit IDs of the key and its subkeys.
func (k Key) IDs() []string {
	ids := make([]string, len(k.Fingerprints))
	for i, fingerprint := range k.Fingerprints {
		if ids[i] = fingerprint[:16]; len(fingerprint) == 2*sha1.Size {
			ids[i] = fingerprint[len(fingerprint)-16:]
		}
	}
	return ids
}

// Has reports whether id, in capitals, is the fingerprint, ID or short ID of the key or one of its subkeys.
func (k Key) Has(id string) bool {
	return slices.ContainsFunc(slices.Concat(k.Fingerprints, k.IDs()), func(own string) bool { return strings.HasSuffix(own, id) })
}

// Expired reports whether the primary key's time is over.
func (k Key) Expired(now time.Time) bool { return !k.Expires.IsZero() && k.Expires.Before(now) }

// IsArmored tells text from a binary keyring.
func IsArmored(data []byte) bool { return bytes.Contains(data, []byte(armorBegin)) }

// Parse reads a binary keyring, or all the armored blocks in a text. It returns at least one key, or an error.
func Parse(data []byte) ([]Key, error) {
	if IsArmored(data) {
		data = unarmor(string(data))
	}
	var keys []Key
	for len(data) > 0 {
		tag, body, rest, ok := cutPacket(data)
		if tag == publicKeyTag {
			keys = append(keys, Key{})
		}
		if !ok || len(keys) == 0 || !keys[len(keys)-1].take(tag, body) {
			return nil, errNoKey
		}
		key := &keys[len(keys)-1]
		key.packets, data = append(key.packets, data[:len(data)-len(rest)]...), rest
	}
	if len(keys) == 0 {
		return nil, errNoKey
	}
	return keys, nil
}

func (k *Key) take(tag byte, body []byte) bool {
	switch {
	case tag == publicKeyTag || tag == subkeyTag:
		if len(body) < 6 {
			return false
		}
		if tag == publicKeyTag {
			k.created = binary.BigEndian.Uint32(body[1:])
		}
		k.Fingerprints = append(k.Fingerprints, fingerprint(body))
	case tag == signatureTag && len(k.Fingerprints) == 1:
		k.takeSignature(body)
	}
	return true
}

func fingerprint(body []byte) string {
	if version := body[0]; version > 4 {
		prefix := binary.BigEndian.AppendUint32([]byte{0x95 + version}, uint32(len(body)))
		return fmt.Sprintf("%X", sha256.Sum256(append(prefix, body...)))
	}
	return fmt.Sprintf("%X", sha1.Sum(append(binary.BigEndian.AppendUint16([]byte{0x99}, uint16(len(body))), body...)))
}

// takeSignature learns the key's lifetime from its newest self-signature, which is one that states key flags.
func (k *Key) takeSignature(body []byte) {
	const signedAtType, lifetimeType, flagsType = 2, 9, 27
	if len(body) < 6 || body[0] != 4 {
		return
	}
	area := body[6:min(6+int(binary.BigEndian.Uint16(body[4:])), len(body))]
	numbers, own := map[byte]uint32{}, false
	for {
		field, rest, ok := cutSized(area)
		if !ok || len(field) == 0 {
			break
		}
		kind := field[0] & 0x7f
		if own, area = own || kind == flagsType, rest; len(field) == 5 {
			numbers[kind] = binary.BigEndian.Uint32(field[1:])
		}
	}
	if own && numbers[signedAtType] >= k.signedAt {
		k.signedAt, k.Expires = numbers[signedAtType], time.Time{}
		if lifetime := numbers[lifetimeType]; lifetime > 0 {
			k.Expires = time.Unix(int64(k.created)+int64(lifetime), 0)
		}
	}
}

func cutPacket(data []byte) (tag byte, body, rest []byte, ok bool) {
	switch header := data[0]; {
	case header&0xc0 == 0xc0:
		body, rest, ok = cutSized(data[1:])
		return header & 0x3f, body, rest, ok
	case header&0x80 != 0 && header&3 != 3:
		body, rest, ok = cutCounted(data[1:], 1<<(header&3), 0)
		return header >> 2 & 0x0f, body, rest, ok
	}
	return 0, nil, nil, false
}

// cutSized cuts off a field that starts with its size in one, two or five bytes.
func cutSized(data []byte) (field, rest []byte, ok bool) {
	switch {
	case len(data) == 0:
		return nil, nil, false
	case data[0] < 192:
		return cutCounted(data, 1, 0)
	case data[0] < 255:
		return cutCounted(data, 2, 192-192<<8)
	}
	return cutCounted(data[1:], 4, 0)
}

func cutCounted(data []byte, width int, bias int64) (field, rest []byte, ok bool) {
	if len(data) < width {
		return nil, nil, false
	}
	var size int64
	for _, b := range data[:width] {
		size = size<<8 | int64(b)
	}
	if size, data = size+bias, data[width:]; size > int64(len(data)) {
		return nil, nil, false
	}
	return data[:size], data[size:], true
}

// unarmor returns nothing if a block is damaged.
func unarmor(text string) (data []byte) {
	for _, block := range strings.Split(text, armorBegin)[1:] {
		block, _, ended := strings.Cut(block, armorEnd)
		var encoded strings.Builder
		for line := range strings.Lines(block) {
			line = strings.TrimSpace(line)
			if isChecksum := len(line) == 5 && line[0] == '='; !isChecksum && !strings.Contains(line, ":") {
				encoded.WriteString(line)
			}
		}
		decoded, err := base64.StdEncoding.DecodeString(encoded.String())
		if err != nil || !ended {
			return nil
		}
		data = append(data, decoded...)
	}
	return data
}

// Binary returns a keyring of the keys.
func Binary(keys []Key) (data []byte) {
	for _, key := range keys {
		data = append(data, key.packets...)
	}
	return data
}

// Armor returns the keys as one block of text.
func Armor(keys []Key) []byte {
	data := Binary(keys)
	text := []byte(armorBegin + "\n\n")
	for line := range slices.Chunk(data, 48) {
		text = append(base64.StdEncoding.AppendEncode(text, line), '\n')
	}
	return fmt.Appendf(text, "=%s\n%s\n", base64.StdEncoding.EncodeToString(crc24(data)), armorEnd)
}

func crc24(data []byte) []byte {
	crc := uint32(0xb704ce)
	for _, b := range data {
		crc ^= uint32(b) << 16
		for range 8 {
			if crc <<= 1; crc&0x1000000 != 0 {
				crc ^= 0x1864cfb
			}
		}
	}
	return binary.BigEndian.AppendUint32(nil, crc)[1:]
}
