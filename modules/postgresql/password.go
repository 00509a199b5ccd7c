package postgresql

import (
	"crypto/hmac"
	"crypto/md5" //nolint:gosec // PostgreSQL's older scheme
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"goplay/internal/lazy"
)

var (
	// scramHash has the number of rounds, the salt and the server's key. The bound keeps a host from making goplay compute for hours.
	scramHash = lazy.Regexp(`^SCRAM-SHA-256\$(\d{1,7}):([A-Za-z0-9+/=]+)\$[A-Za-z0-9+/=]+:([A-Za-z0-9+/=]+)$`)
	md5Hash   = lazy.Regexp(`^md5[0-9a-f]{32}$`)
)

// passwordFits reports whether the server stores that password, which may be a hash itself. As in Ansible, an MD5 hash
// does not fit once the server's scheme for new passwords is another.
func passwordFits(stored, password, role, scheme string) bool {
	if password == "" || scramHash().MatchString(password) || md5Hash().MatchString(password) {
		return stored == password
	}
	if parts := scramHash().FindStringSubmatch(stored); parts != nil {
		// The server hashes a password as it is if SASLprep refuses it.
		prepared := saslPrepared(password)
		return scramFits(parts, prepared) || prepared != password && scramFits(parts, password)
	}
	sum := md5.Sum([]byte(password + role)) //nolint:gosec // as above
	return scheme != "scram-sha-256" && stored == "md5"+hex.EncodeToString(sum[:])
}

func scramFits(parts []string, password string) bool {
	rounds, _ := strconv.Atoi(parts[1]) // they are digits
	salt, err := base64.StdEncoding.DecodeString(parts[2])
	if err != nil {
		return false
	}
	salted, err := pbkdf2.Key(sha256.New, password, salt, rounds, sha256.Size)
	mac := hmac.New(sha256.New, salted)
	mac.Write([]byte("Server Key"))
	return err == nil && base64.StdEncoding.EncodeToString(mac.Sum(nil)) == parts[3]
}

// saslPrepared applies the mapping and normalisation of RFC 4013.
func saslPrepared(password string) string {
	return norm.NFKC.String(strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Zs, r) || r == '\u200b':
			return ' '
		case strings.ContainsRune("\u00ad\u034f\u1806\u180b\u180c\u180d\u200c\u200d\u2060\ufeff", r) || r >= '\ufe00' && r <= '\ufe0f':
			return -1
		}
		return r
	}, password))
}
