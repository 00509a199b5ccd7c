package accounts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"goplay/internal/lazy"
)

// keyLine is a line of an authorized_keys file.
type keyLine struct {
	// kind is empty for a line that holds no key, and id is then its whole text.
	kind, id string
	options  []string
	comment  string
	// rank is the line's place in the file.
	rank float64
}

var (
	keyKind   = lazy.Regexp(`^(webauthn-)?(sk-)?(ssh-(rsa|dss|ed25519|xmss)|ecdsa-sha2-nistp\d+|rsa-sha2-\d+)(-cert-v01)?(@openssh\.com)?$`)
	keyWord   = lazy.Regexp(`(?:"(?:[^"\\]|\\.)*"|\S)+`)
	keyOption = lazy.Regexp(`(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^,])+`)
)

func parseKeyLine(line string) keyLine {
	words := keyWord().FindAllString(strings.ReplaceAll(line, `\#`, "#"), -1)
	at := slices.IndexFunc(words, keyKind().MatchString)
	if at < 0 || at == len(words)-1 || strings.HasPrefix(words[0], "#") {
		return keyLine{id: line}
	}
	return keyLine{
		kind: words[at], id: words[at+1], options: splitKeyOptions(strings.Join(words[:at], " ")),
		comment: strings.Join(words[at+2:], " "),
	}
}

func splitKeyOptions(text string) []string { return keyOption().FindAllString(text, -1) }

func (k keyLine) String() string {
	if k.kind == "" {
		return k.id
	}
	line := k.kind + " " + k.id + " " + k.comment
	if len(k.options) > 0 {
		return strings.Join(k.options, ",") + " " + line
	}
	return line
}

func (k keyLine) equal(other keyLine) bool {
	return k.kind == other.kind && k.comment == other.comment && slices.Equal(sortedSet(k.options), sortedSet(other.options))
}

// label names a key in a reason.
func (k keyLine) label() string {
	const tail = 8
	return fmt.Sprintf("the key %q", cmp.Or(k.comment, "..."+k.id[max(0, len(k.id)-tail):]))
}

// keyFile holds the lines of an authorized_keys file by id. As in Ansible, only the last of a repeated line is kept.
type keyFile struct{ byID map[string]keyLine }

func parseKeyFile(text string) *keyFile {
	file := &keyFile{byID: map[string]keyLine{}}
	// Like sshd, and unlike value.Lines, this splits only at newlines.
	for i, line := range slices.Collect(strings.Lines(text)) {
		key := parseKeyLine(strings.TrimRight(line, "\r\n"))
		key.rank = float64(i)
		file.byID[key.id] = key
	}
	return file
}

// edit adds or removes keys, and says what it did. A key that changes moves to the end.
func (f *keyFile) edit(keys []keyLine, remove, exclusive bool) (reasons []string) {
	// Of a key that is given twice, the last form counts.
	wanted := map[string]keyLine{}
	for _, key := range keys {
		wanted[key.id] = key
	}
	// Ansible counts the end without the repeated lines, so where there are any, a new key lands further up.
	end := float64(len(f.byID)) + 0.5
	for i, key := range keys {
		key.rank = end + float64(i)
		have, listed := f.byID[key.id]
		switch {
		case remove && listed:
			delete(f.byID, key.id)
			reasons = append(reasons, have.label()+" is listed")
		case remove || listed && have.equal(wanted[key.id]):
		case listed:
			f.byID[key.id] = key
			reasons = append(reasons, key.label()+" has other options or another comment")
		default:
			f.byID[key.id] = key
			reasons = append(reasons, key.label()+" is missing")
		}
	}
	if others := len(f.byID) - len(wanted); exclusive && !remove && others > 0 {
		maps.DeleteFunc(f.byID, func(id string, _ keyLine) bool { return wanted[id].kind == "" })
		reasons = append(reasons, fmt.Sprintf("other lines are listed (%d)", others))
	}
	return reasons
}

func (f *keyFile) String() string {
	var text strings.Builder
	for _, key := range slices.SortedFunc(maps.Values(f.byID), func(a, b keyLine) int { return cmp.Compare(a.rank, b.rank) }) {
		text.WriteString(key.String() + "\n")
	}
	return text.String()
}
