package resume

import (
	"bytes"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"goplay/internal/diag"
)

// largest bounds the file that Open takes.
const largest = 1 << 30

// line is one line of the file. Lines are only added during a run, so that a write costs the same however much is owed.
type line struct {
	Format  string   `json:"format,omitempty"`
	Version int      `json:"version,omitempty"`
	Owed    *Debt    `json:"owed,omitempty"`
	Cleared []string `json:"cleared,omitempty"`
}

var header = line{Format: "goplay resume", Version: 1}

func encode(lines []line) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	for _, one := range lines {
		_ = encoder.Encode(one) // a line holds only text and numbers
	}
	return text.Bytes()
}

// decode returns the debts that are not struck out.
func decode(name string, text []byte) ([]Debt, error) {
	var debts []Debt
	cleared, begun, pos := map[string]bool{}, false, diag.Pos{File: name}
	for written := range bytes.Lines(bytes.TrimPrefix(text, []byte("\ufeff"))) {
		if pos.Line++; len(bytes.TrimSpace(written)) == 0 {
			continue
		}
		var one line
		switch err := json.Unmarshal(written, &one); {
		case !begun && (err != nil || one.Format != header.Format || one.Version < 1):
			return nil, notAResumeFile(name)
		case !begun && one.Version > header.Version:
			return nil, diag.Errorf(diag.General, diag.Pos{}, "%s has version %d, which is newer than this goplay can read", name, one.Version).
				WithHint("upgrade goplay")
		case !begun:
			begun = true
		case err != nil && !bytes.HasSuffix(written, []byte("\n")):
			// A crash cut the last line short. The change that it announced had not begun.
		case err == nil && one.Owed != nil && one.Owed.ID != "" && one.Owed.Host != "" && one.Owed.Handler != "":
			debts = append(debts, *one.Owed)
		case err == nil && one.Cleared != nil:
			for _, id := range one.Cleared {
				cleared[id] = true
			}
		default:
			return nil, diag.Errorf(diag.General, pos, "this line of the resume file is damaged").
				WithHint("see what it was about, do that handler's work by hand, and remove the line")
		}
	}
	return slices.DeleteFunc(debts, func(debt Debt) bool { return cleared[debt.ID] }), nil
}

func notAResumeFile(name string) error {
	return diag.Errorf(diag.General, diag.Pos{}, "%s is not a resume file, so goplay leaves it alone", name).
		WithHint("--resume takes the name of a file for goplay to keep, as in: goplay site.yml --resume site.owed")
}

// Digest stands in the file for a part of a host's address that may be secret. It is slow, to hinder guessing.
func Digest(host, text string) string {
	const rounds = 10_000
	sum, _ := pbkdf2.Key(sha256.New, text, []byte(header.Format+" "+host), rounds, 16) // it fails only for a wrong length
	return "digest:" + hex.EncodeToString(sum)
}
