package galaxy

import (
	"errors"
	"strings"

	"goplay/internal/diag"
	"goplay/internal/host/webclient"
	"goplay/internal/lazy"
)

var (
	secretParameter = lazy.Regexp(`(?i)([?&][^=&]*(?:token|sig|key|secret|passw|credential|auth)[^=&]*=)[^&#]*`)
	loginInURL      = lazy.Regexp(`://[^/\s]*@`)
)

// shown returns a URL without the secrets that it may hold.
func shown(address string) string {
	return secretParameter().ReplaceAllString(webclient.Redact(address), "$1********")
}

// hideSecretLine keeps an error from being printed with its line of a file, if a URL in that file holds a secret.
func hideSecretLine(err *error) {
	placed, ok := errors.AsType[*diag.Error](*err)
	if !ok || placed.Pos.Line == 0 {
		return
	}
	data, _ := readFile(placed.Pos.File, "", mostYAML) // A file that cannot be read cannot be printed either.
	if secretParameter().Match(data) || loginInURL().Match(data) {
		*err = &diag.Error{Kind: placed.Kind, Msg: placed.Pos.String() + ": " + placed.Msg, Hint: placed.Hint}
	}
}

// hideSecrets masks this server's secrets in text that it sent, since some servers repeat a token that they refuse.
func (s *server) hideSecrets(text string) string {
	for secret := range s.secrets.Range {
		if secret != "" {
			text = strings.ReplaceAll(text, secret.(string), "********")
		}
	}
	return text
}
