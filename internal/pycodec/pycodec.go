// Package pycodec converts text to and from the encodings that Python knows by name.
package pycodec

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// unicodeCodecs are keyed by name in lower case, without separators. UTF-8 passes stray bytes through.
var unicodeCodecs = map[string]encoding.Encoding{
	"":        encoding.Nop,
	"utf8":    encoding.Nop,
	"utf8sig": unicode.UTF8BOM,
	"utf16":   unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"utf16le": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	"utf16be": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	"utf32":   utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
	"utf32le": utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM),
	"utf32be": utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
}

func find(name string) (encoding.Encoding, error) {
	dashed := strings.ReplaceAll(strings.ToLower(name), "_", "-")
	bare := strings.ReplaceAll(dashed, "-", "")
	if codec, ok := unicodeCodecs[bare]; ok {
		return codec, nil
	}
	// IANA's names come first, because to the web Latin-1 and ASCII both mean Windows-1252.
	for _, spelling := range []string{name, dashed, bare, "us-" + bare, strings.Replace(dashed, "iso", "iso-", 1)} {
		if codec, _ := ianaindex.IANA.Encoding(spelling); codec != nil {
			return codec, nil
		}
	}
	if codec, err := htmlindex.Get(dashed); err == nil && codec != encoding.Replacement {
		return codec, nil
	}
	return nil, fmt.Errorf("unknown encoding: %s", name)
}

// Encode is Python's text.encode(name).
func Encode(text, name string) (string, error) {
	codec, err := find(name)
	if err != nil || codec == encoding.Nop {
		return text, err
	}
	data, err := codec.NewEncoder().String(text)
	if err != nil {
		return "", fmt.Errorf("the text has a character that %s cannot encode", name)
	}
	return data, nil
}

// Decode is Python's data.decode(name).
func Decode(data, name string) (string, error) {
	codec, err := find(name)
	if err != nil || codec == encoding.Nop {
		return data, err
	}
	text, err := codec.NewDecoder().String(data)
	if err != nil || strings.Contains(text, "\uFFFD") {
		return "", fmt.Errorf("the text is not valid %s", name)
	}
	return text, nil
}

// NewReader decodes a stream. What is not valid in the encoding becomes U+FFFD.
func NewReader(data io.Reader, name string) (io.Reader, error) {
	codec, err := find(name)
	if err != nil {
		return nil, err
	}
	return codec.NewDecoder().Reader(data), nil
}
