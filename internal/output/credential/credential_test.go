package credential

import (
	"testing"

	"goplay/internal/value"
)

func TestOnlyCredentialsAreMasked(t *testing.T) {
	var known Set
	known.Note("shop", value.NewMap("apiKey", "long-enough", "pin_secret", "sec1", "tiny_token", "ab", "use_token", "false",
		"update_password", "always", "name", "till", "keys", []any{value.NewMap("TLS-Private-Key", "line number one\nline number two")}))
	for text, want := range map[string]string{
		"xlong-enoughx":                      "x(secret)x",
		"sec1 sec12 a=sec1":                  "(secret) sec12 a=(secret)",
		"ab false always till":               "ab false always till",
		`'line number one\nline number two'`: "'(secret)'",
		"> line number two":                  "> (secret)",
	} {
		if got := known.Text(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
	result := value.NewMap("json", []any{value.NewMap("token", "ab", "use_token", true, "id", 7)})
	if got, want := value.Repr(known.Value(nil, result)), "{'json': [{'token': '(secret)', 'use_token': True, 'id': 7}]}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzInSource(f *testing.F) {
	f.Add(`- set_fact: api_key="é x" url={{ u }} vars: {token: abc, b: 1}`)
	f.Fuzz(func(t *testing.T, line string) {
		if got := InSource(line); len([]rune(got)) != len([]rune(line)) {
			t.Errorf("the columns of %q have moved in %q", line, got)
		}
	})
}

func TestWhatIsAddedToASearchedValueIsSearched(t *testing.T) {
	var known Set
	list := []any{"harmless", value.NewMap("token", "in the list")}
	dict := value.NewMap("a", 1).Extended(value.NewMap("value", "named later"))
	plain := value.NewMap("a", 1).Extended(value.NewMap("b", 2))
	for _, v := range []any{list[:1], list, dict, dict.Extended(value.NewMap("name", "password")), plain, plain.Extended(value.NewMap("token", "in the dict"))} {
		known.Note("found", v)
	}
	if got := known.Text("harmless, in the list, named later, in the dict"); got != "harmless, (secret), (secret), (secret)" {
		t.Error(got)
	}
}
