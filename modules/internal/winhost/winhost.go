// Package winhost runs the user's own code on a Windows host.
package winhost

import (
	"bytes"
	"encoding/xml"
	"strconv"
	"unicode/utf16"

	"goplay/internal/host/transport"
	"goplay/internal/lazy"
)

// Program is Windows PowerShell.
const Program = "powershell.exe"

// PowerShell returns the command that runs code in a PowerShell of its own. No shell gets to read the code first.
func PowerShell(code string, flags ...string) transport.Command {
	argv := append([]string{Program}, flags...)
	return transport.Command{Argv: append(argv, "-EncodedCommand", transport.EncodePowerShell(code))}
}

var (
	serialised = lazy.Regexp(`(?s)<Objs .*?</Objs>`)
	header     = lazy.Regexp(`#< CLIXML\r?\n`)
	escapes    = lazy.Regexp(`(_x[0-9A-Fa-f]{4}_)+`)
)

// PlainErrors turns the XML that PowerShell writes to a redirected standard error into the errors that it holds.
func PlainErrors(stderr []byte) []byte {
	if !header().Match(stderr) {
		return stderr
	}
	return bytes.TrimSpace(serialised().ReplaceAllFunc(header().ReplaceAll(stderr, nil), func(document []byte) []byte {
		var objects struct {
			Strings []struct {
				Stream string `xml:"S,attr"`
				Text   []byte `xml:",chardata"`
			} `xml:"S"`
		}
		if xml.Unmarshal(document, &objects) != nil {
			return document
		}
		var text []byte
		for _, s := range objects.Strings {
			if s.Stream == "Error" {
				text = append(text, escapes().ReplaceAllFunc(s.Text, unescape)...)
			}
		}
		return text
	}))
}

// unescape reads a run of UTF-16 units, each written as _xHHHH_.
func unescape(run []byte) []byte {
	var units []uint16
	for ; len(run) > 0; run = run[len("_xHHHH_"):] {
		unit, _ := strconv.ParseUint(string(run[2:6]), 16, 16) // the pattern lets only four hex digits through
		units = append(units, uint16(unit))
	}
	return []byte(string(utf16.Decode(units)))
}
