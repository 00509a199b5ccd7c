// Package credential recognises credentials by the names of the variables and keys that hold them, and takes their
// values out of what goplay adds to Ansible's output. Unlike a secret mark, this hides nothing but the value.
package credential

import (
	"slices"
	"strings"
	"sync"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

// Mask stands in for a credential.
const Mask = "(secret)"

var endings = []string{
	"password", "passwd", "_pass", "passphrase", "token", "secret",
	"api_key", "access_key", "secret_key", "private_key", "apikey", "accesskey", "secretkey", "privatekey",
}

// harmless are the endings of an option that says when to set a password, and of the public list of accounts.
var harmless = []string{"update_password", "getent_passwd", "/etc/passwd"}

// Named reports whether a variable or key of that name holds a credential. Letter case makes no difference, and a
// dash counts as an underscore.
func Named(key any) bool {
	name, _ := key.(string)
	name = strings.ReplaceAll(strings.ToLower(name), "-", "_")
	ends := func(ending string) bool { return strings.HasSuffix(name, ending) }
	return slices.ContainsFunc(endings, ends) && !slices.ContainsFunc(harmless, ends)
}

// Holds reports whether v is a credential when it is the value of key. A switch or null is none.
func Holds(key, v any) bool {
	_, isSwitch := v.(bool)
	return v != nil && !isSwitch && v != (value.Omit{}) && names(key, v)
}

// names is Named, but also takes a plural such as deploy_tokens for a list or dict. "secrets" is left out, since in
// Kubernetes it lists names.
func names(key, v any) bool {
	switch plain, _ := value.Unmark(v); plain.(type) {
	case []any, *value.Map:
		name, _ := key.(string)
		if singular, ok := strings.CutSuffix(strings.ToLower(name), "s"); ok && !strings.HasSuffix(singular, "secret") && Named(singular) {
			return true
		}
	}
	return Named(key)
}

// nameOf returns the name of a dict's entry. The value of a pair, such as an item of with_dict or of a container's env,
// goes by the pair's key or name.
func nameOf(dict *value.Map, key any) any {
	if key != "value" {
		return key
	} else if dict.Has("key") {
		return dict.Value("key")
	}
	return dict.Value("name")
}

const (
	// shortestSought is the length below which a value is hidden only under its name, since it occurs everywhere.
	shortestSought = 4
	// shortestInWord is the length from which a value is also hidden inside a longer word.
	shortestInWord = 8
	// mostRemembered and mostItems bound the lists and dicts that are kept in memory so as not to be searched again.
	mostRemembered, mostItems = 1 << 14, 1 << 19
)

// payloads are the fields that hold the credential when a task's result is registered under such a name.
var payloads = []any{"stdout", "content", "json", "user_input", "results"}

// Set holds the credentials that a run has read. It is safe for concurrent use. A nil one hides by name alone.
type Set struct {
	mu sync.RWMutex
	// texts has the longest first, so that one that holds another is hidden whole.
	texts []string
	known map[string]bool
	// searched has how many items of each were searched, and items their sum. It never goes stale, since a value does
	// not change once it has been handed on.
	searched map[container]int
	items    int
}

// container identifies a list or dict, with those that extend it in place, and says whether it was found under a credential's name.
type container struct {
	lineage value.Lineage
	named   bool
}

// Note adds the credentials in the stored value of a variable or key. It evaluates no template.
func (s *Set) Note(key, stored any) {
	if s != nil {
		s.note(stored, names(key, stored))
	}
}

func (s *Set) note(stored any, named bool) {
	switch v := stored.(type) {
	case value.Marked:
		s.note(v.Value, named)
	case *value.Map:
		s.noteDict(v, named)
	case []any:
		if len(v) > 0 {
			s.search(container{&v[0], named}, len(v), func(start int) {
				for _, item := range v[start:] {
					s.note(item, named)
				}
			})
		}
	case string, int:
		if named {
			s.add(value.Str(v))
		}
	}
}

func (s *Set) noteDict(dict *value.Map, named bool) {
	c := container{dict.Lineage(), named}
	// With these keys, one entry decides what another means, so a shorter dict says nothing about this one.
	if c.lineage == nil || dict.Has("value") || dict.Has("changed") {
		c.lineage = dict
	}
	s.search(c, dict.Len(), func(start int) {
		if c.lineage == dict {
			start = 0
		}
		isResult := dict.Has("changed")
		for key, item := range dict.From(start) {
			s.note(item, named && (!isResult || slices.Contains(payloads, key)) || names(nameOf(dict, key), item))
		}
	})
}

// search calls from with the position of the first item that has not been searched, if there is one.
func (s *Set) search(c container, length int, from func(start int)) {
	s.mu.RLock()
	start := s.searched[c]
	s.mu.RUnlock()
	if start >= length {
		return
	}
	from(start)
	s.mu.Lock()
	defer s.mu.Unlock()
	// Small values do not evict a list that is itself over the limit, which would then be searched again for each of them.
	if s.searched == nil || len(s.searched) >= mostRemembered || s.items > mostItems && length-start > mostItems/mostRemembered {
		s.searched, s.items = map[container]int{}, 0
	}
	s.searched[c], s.items = length, s.items+length-start
}

func (s *Set) add(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known[text] {
		return
	} else if s.known == nil {
		s.known = map[string]bool{}
	}
	for _, form := range forms(text) {
		if _, isSwitch := value.ParseBool(form); len(form) >= shortestSought && !isSwitch && !s.known[form] {
			s.known[form] = true
			i, _ := slices.BinarySearchFunc(s.texts, form, func(a, b string) int { return len(b) - len(a) })
			s.texts = slices.Insert(s.texts, i, form)
		}
	}
	s.known[text] = true
}

// forms lists the ways in which output repeats a text: as it is, between quotes, quoted for the shell, and line by line.
func forms(text string) []string {
	text = strings.TrimSpace(text)
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	all := []string{text, inner(value.Repr(text)), inner(value.JSON(text, value.JSONOptions{})), strings.ReplaceAll(text, "'", `'"'"'`)}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); len(line) >= shortestInWord {
			all = append(all, line)
		}
	}
	return all
}

// privateKey matches a key in PEM form, under whatever name it is kept.
var privateKey = lazy.Regexp(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*?(-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|$)`)

// Text returns text without the credentials in it.
func (s *Set) Text(text string) string {
	if strings.Contains(text, " PRIVATE KEY") {
		text = privateKey().ReplaceAllLiteralString(text, Mask)
	}
	if s == nil {
		return text
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, secret := range s.texts {
		if len(secret) >= shortestInWord {
			text = strings.ReplaceAll(text, secret, Mask)
		} else if strings.Contains(text, secret) {
			text = maskWord(text, secret)
		}
	}
	return text
}

func maskWord(text, word string) string {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && ('0' <= text[i] && text[i] <= '9' || 'a' <= text[i]|0x20 && text[i]|0x20 <= 'z')
	}
	var masked strings.Builder
	for i := 0; i < len(text); {
		switch rest := text[i:]; {
		case strings.HasPrefix(rest, Mask):
			masked.WriteString(Mask)
			i += len(Mask)
		case strings.HasPrefix(rest, word) && !inWord(i-1) && !inWord(i+len(word)):
			masked.WriteString(Mask)
			i += len(word)
		default:
			masked.WriteByte(text[i])
			i++
		}
	}
	return masked.String()
}

// Value returns a copy of the plain value of a variable or key, without the credentials in it. The key may be nil.
func (s *Set) Value(key, plain any) any {
	if Holds(key, plain) {
		return Mask
	}
	if items, isList := value.Items(plain); isList {
		hidden := make([]any, len(items))
		for i, item := range items {
			hidden[i] = s.Value(nil, item)
		}
		return hidden
	}
	switch v := plain.(type) {
	case *value.Map:
		return s.Dict(v)
	case string, value.Bytes, int:
		if text := value.Str(v); s.Text(text) != text {
			return s.Text(text)
		}
	}
	return plain
}

// Dict is Value for a dict.
func (s *Set) Dict(plain *value.Map) *value.Map {
	if plain == nil {
		return nil
	}
	hidden := plain.Clone()
	for key, item := range plain.All() {
		hidden.Set(key, s.Value(nameOf(plain, key), item))
	}
	return hidden
}
