package winhost

import (
	"bytes"
	"testing"
)

const objects = `<Objs Version="1.1.0.1" xmlns="http://schemas.microsoft.com/powershell/2004/04">`

var plainErrors = map[string]string{
	"plain\r\n":                   "plain\r\n",
	objects + "</Objs>":           objects + "</Objs>",
	"#< CLIXML\r\n<Objs <</Objs>": "<Objs <</Objs>",
	"#< CLIXML\r\n" + objects + `<Obj S="progress"><S S="Error">nested</S></Obj></Objs>`: "",
	"#< CLIXML\r\nnative\r\n" + objects + `<S S="Error">a &lt; b_x000D__x000A_</S><S S="warning">no</S>` +
		`<S S="Error">_xD83D__xDE00_ _x005F_x0041_</S></Objs>`: "native\r\na < b\r\n😀 _x0041_",
}

func TestPlainErrors(t *testing.T) {
	for stderr, want := range plainErrors {
		if got := string(PlainErrors([]byte(stderr))); got != want {
			t.Errorf("PlainErrors(%q) = %q, want %q", stderr, got, want)
		}
	}
}

func FuzzPlainErrors(f *testing.F) {
	for stderr := range plainErrors {
		f.Add([]byte(stderr))
	}
	f.Fuzz(func(t *testing.T, stderr []byte) {
		if got := PlainErrors(stderr); !bytes.Contains(stderr, []byte("CLIXML")) && !bytes.Equal(got, stderr) {
			t.Errorf("PlainErrors(%q) = %q", stderr, got)
		}
	})
}
