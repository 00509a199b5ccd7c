package webclient

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"net/http"
	"strings"

	"goplay/internal/lazy"
)

// prepareLogin takes credentials from the options, the URL or .netrc, in that order.
func (e *exchange) prepareLogin(ctx context.Context) error {
	if user := e.target.User; user != nil && e.Username == "" {
		e.Username = user.Username()
		e.Password, _ = user.Password()
	}
	e.target.User = nil
	if e.Username != "" && e.ForceBasicAuth {
		e.request.Header.Set("Authorization", basic(e.Username, e.Password))
	}
	if e.Username != "" || e.NoNetrc {
		return nil
	}
	files, err := e.Machine.ReadFiles(ctx, cmp.Or(e.Machine.Getenv("NETRC"), e.Machine.Getenv("HOME")+"/.netrc"))
	if err != nil {
		return err
	}
	if login := netrcLogin(string(files[0]), e.target.Hostname()); login["login"] != "" && login["password"] != "" {
		e.request.Header.Set("Authorization", basic(login["login"], login["password"]))
	}
	return nil
}

var netrcWord = lazy.Regexp(`(?m)^\s*#.*|"[^"]*"|\S+`)

// netrcLogin returns the fields of a host's entry, or else those of the default one.
func netrcLogin(text, host string) map[string]string {
	entries := map[string]map[string]string{}
	entry, field := map[string]string{}, ""
	for _, word := range netrcWord().FindAllString(strings.TrimPrefix(text, "\ufeff"), -1) {
		switch unquoted := strings.Trim(word, `"`); {
		case field == "machine":
			entry, field = map[string]string{}, ""
			entries[unquoted] = entry
		case field != "":
			entry[field], field = unquoted, ""
		case word == "default":
			entry = map[string]string{}
			entries[""] = entry
		case word == "machine" || word == "login" || word == "password" || word == "account":
			field = word
		}
	}
	if entry, ok := entries[host]; ok {
		return entry
	}
	return entries[""]
}

func basic(username, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(username+":"+password))
}

func (e *exchange) sendWithLogin(ctx context.Context) (*http.Response, error) {
	response, err := e.send(ctx, "")
	if err != nil || response.StatusCode != http.StatusUnauthorized || e.Username == "" || e.ForceBasicAuth {
		return response, err
	}
	answer := e.answer(response.Header.Values("WWW-Authenticate"))
	if answer == "" {
		return response, nil
	}
	_ = response.Body.Close()
	return e.send(ctx, answer)
}

var (
	basicChallenge = lazy.Regexp(`(?i)(^|,)\s*basic\b`)
	challengeField = lazy.Regexp(`(\w+)=(?:"([^"]*)"|([^\s,]+))`)
	digestHashes   = map[string]func() hash.Hash{"MD5": md5.New, "SHA": sha1.New, "SHA-256": sha256.New}
)

// answer returns the Authorization header for the best of the challenges, or "" if it knows none.
func (e *exchange) answer(challenges []string) string {
	for _, challenge := range challenges {
		fields := map[string]string{"algorithm": "MD5"}
		for _, match := range challengeField().FindAllStringSubmatch(challenge, -1) {
			fields[strings.ToLower(match[1])] = match[2] + match[3]
		}
		newHash := digestHashes[strings.ToUpper(fields["algorithm"])]
		if strings.HasPrefix(strings.ToLower(challenge), "digest ") && newHash != nil {
			return e.digest(fields, newHash)
		}
	}
	if basicChallenge().MatchString(strings.Join(challenges, ",")) {
		return basic(e.Username, e.Password)
	}
	return ""
}

// digest answers a challenge as RFC 7616 says.
func (e *exchange) digest(challenge map[string]string, newHash func() hash.Hash) string {
	sum := func(parts ...string) string {
		h := newHash()
		h.Write([]byte(strings.Join(parts, ":")))
		return hex.EncodeToString(h.Sum(nil))
	}
	uri, nonce := e.target.RequestURI(), challenge["nonce"]
	who, what := sum(e.Username, challenge["realm"], e.Password), sum(e.request.Method, uri)
	header := fmt.Sprintf("Digest username=%q, realm=%q, nonce=%q, uri=%q, algorithm=%s", e.Username, challenge["realm"], nonce, uri, challenge["algorithm"])
	if opaque, ok := challenge["opaque"]; ok {
		header += fmt.Sprintf(", opaque=%q", opaque)
	}
	if challenge["qop"] == "" {
		return fmt.Sprintf("%s, response=%q", header, sum(who, nonce, what))
	}
	own := rand.Text()
	return fmt.Sprintf("%s, response=%q, qop=auth, nc=00000001, cnonce=%q", header, sum(who, nonce, "00000001", own, "auth", what), own)
}
