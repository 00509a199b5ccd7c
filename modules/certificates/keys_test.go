package certificates

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func sampleKey(t testing.TB, format, passphrase string) (privateKey, []byte) {
	t.Helper()
	key, err := keyKind{"ECC", 256}.generate()
	if err != nil {
		t.Fatal(err)
	}
	text, err := encodeKey(key, format, passphrase)
	if err != nil {
		t.Fatal(err)
	}
	return key, text
}

func TestKeysAreReadWhateverSurroundsThem(t *testing.T) {
	for _, format := range []string{"pkcs1", "pkcs8"} {
		key, text := sampleKey(t, format, "sesame")
		for _, variant := range []string{"\ufeff" + string(text), strings.ReplaceAll(string(text), "\n", "\r\n"), "A note\n" + string(text)} {
			read, got, err := parseKey([]byte(variant), "sesame")
			if err != nil || got != format || !isSameKey(key.Public(), read.Public()) {
				t.Errorf("%s, starting %q: got %s, %v", format, variant[:30], got, err)
			}
		}
		if _, _, err := parseKey([]byte("  "+string(text)), "sesame"); err == nil || isUnreadable(err) {
			t.Errorf("%s: an indented key must not count as broken, got %v", format, err)
		}
	}
}

// Some of so many passphrases give valid padding.
func TestWrongPassphrasesAreRecognised(t *testing.T) {
	for _, format := range []string{"pkcs1", "pkcs8"} {
		_, text := sampleKey(t, format, "sesame")
		for i := range 300 {
			if _, _, err := parseKey(text, strings.Repeat("x", i)); !errors.Is(err, errPassphrase) {
				t.Fatalf("%s, passphrase %d: got %v", format, i, err)
			}
		}
	}
}

func TestTimes(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"+1w2D3h4m5": "20300110030405Z", "-1s": "20291231235959Z", "+146097d": "24300101000000Z", "203001010100+0100": "20300101000000Z",
		"+": "", "1d": "", "+1d1w": "", "+99999999999w": "", "20301301000000Z": "",
	} {
		if at, err := parseTime("time", text, now); (err != nil) != (want == "") || err == nil && timeText(at) != want {
			t.Errorf("%s: got %v, %v, want %q", text, at, err, want)
		}
	}
}

func FuzzFiles(f *testing.F) {
	for _, format := range []string{"pkcs1", "pkcs8"} {
		_, text := sampleKey(f, format, "sesame")
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if key, _, err := parseKey(text, "sesame"); (key == nil) == (err == nil) {
			t.Errorf("got the key %T and the error %v", key, err)
		}
		pairState{parseSSHKey(text, ""), parsePublicLine(text)}.describe()
		_, _ = decryptPKCS8(text, "sesame")
		unordered(text, 2)
	})
}

func FuzzOptions(f *testing.F) {
	for _, seed := range []string{"IP:192.0.2.0/24", "URI:urn:a", "pathlen:1", "1.2.3", "+1w2d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, encoder := range []func([]string) ([]byte, error){encodeAltNames, encodePurposes, encodeKeyUsage, encodeBasicConstraints} {
			if der, err := encoder([]string{text}); err == nil && len(der) == 0 {
				t.Errorf("%q has no encoding, and no error", text)
			}
		}
		_, _ = parseTime("time", text, time.Now())
	})
}
