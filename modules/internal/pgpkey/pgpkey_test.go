package pgpkey

import (
	"bytes"
	_ "embed"
	"slices"
	"testing"
	"time"
)

// exported is GnuPG's export of a key with a subkey, then of one that has expired.
//
//go:embed testdata/keys.asc
var exported []byte

func TestParseAgreesWithGnuPG(t *testing.T) {
	keys, err := Parse(bytes.ReplaceAll(exported, []byte("\n"), []byte("\r\n")))
	if err != nil || len(keys) != 2 {
		t.Fatal(len(keys), err)
	}
	if want := []string{"CE222AD06CE0DB824DCCCF075E51B8B4D2A0C5DD", "6F00741068DFFD1B1D124945DD4026B5E407A029"}; !slices.Equal(keys[0].Fingerprints, want) {
		t.Errorf("fingerprints are %v", keys[0].Fingerprints)
	}
	if !keys[0].Has("E407A029") || keys[1].Has("E407A029") {
		t.Error("a subkey's short ID must find its key, and no other")
	}
	if keys[0].Expired(time.Now()) || keys[1].Expires.Unix() != 1609372800 {
		t.Errorf("the keys expire at %v and %v", keys[0].Expires, keys[1].Expires)
	}
	if armored := slices.Concat(Armor(keys[:1]), Armor(keys[1:])); !bytes.Equal(armored, exported) {
		t.Errorf("armored again:\n%s", armored)
	}
	for _, damaged := range [][]byte{nil, []byte("<html>"), exported[:200], Binary(keys)[:60]} {
		if _, err := Parse(damaged); err == nil {
			t.Errorf("accepted %q", damaged)
		}
	}
}

func FuzzParse(f *testing.F) {
	keys, _ := Parse(exported)
	f.Add(exported)
	f.Add(Binary(keys))
	f.Fuzz(func(t *testing.T, data []byte) {
		if keys, err := Parse(data); err == nil && !IsArmored(data) && !bytes.Equal(Binary(keys), data) {
			t.Error("a keyring lost bytes")
		}
	})
}
