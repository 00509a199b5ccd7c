package mysql

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // the scheme of mysql_native_password
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/lazy"
	"goplay/internal/value"
)

const nativePlugin = "mysql_native_password"

var nativeHash = lazy.Regexp(`^\*[0-9a-fA-F]{40}$`)

func hashed(password string) string {
	once := sha1.Sum([]byte(password)) //nolint:gosec // as above
	twice := sha1.Sum(once[:])         //nolint:gosec // as above
	return "*" + strings.ToUpper(hex.EncodeToString(twice[:]))
}

// credential is how an account proves who it is.
type credential struct {
	plugin string
	// stored is what the server keeps. If only the server can work that out, plain is its source.
	stored, plain string
}

func credentialOf(row map[string]string) credential {
	stored := cmp.Or(row["authentication_string"], row["password"])
	return credential{plugin: cmp.Or(row["plugin"], nativePlugin), stored: when(stored != "NULL", stored)}
}

// credential returns the task's, which has no plugin if the task gives none.
func (m *user) credential() credential {
	switch {
	case m.Password != "" && m.Encrypted:
		return credential{plugin: nativePlugin, stored: strings.ToUpper(m.Password)}
	case m.Password != "":
		return credential{plugin: nativePlugin, stored: hashed(m.Password)}
	case m.PluginHash != "" || m.PluginSecret == "":
		return credential{plugin: m.Plugin, stored: m.PluginHash}
	case m.Plugin == nativePlugin:
		return credential{plugin: nativePlugin, stored: hashed(m.PluginSecret)}
	case m.Plugin == "pam":
		return credential{plugin: m.Plugin, stored: m.PluginSecret}
	}
	return credential{plugin: m.Plugin, plain: m.PluginSecret}
}

func (c credential) fits(found credential) bool {
	return c.plugin == "" || c.plugin == found.plugin && c.plain == "" && (c.stored == "" || c.stored == found.stored)
}

func (c credential) clause(isMariaDB bool) string {
	with := " IDENTIFIED WITH " + literal(c.plugin)
	switch {
	case c.plugin == "":
		return ""
	case c.plain != "" && isMariaDB:
		return with + " USING PASSWORD(" + literal(c.plain) + ")"
	case c.plain != "":
		return with + " BY " + literal(c.plain)
	}
	return with + when(c.stored != "", " AS "+literal(c.stored))
}

// identify returns the clause that gives an account the credential, if it has another.
func (e *edit) identify(found, wanted credential, isMariaDB bool) string {
	if wanted.fits(found) {
		return ""
	}
	if e.differs("plugin", found.plugin, wanted.plugin); wanted.stored+wanted.plain != "" {
		e.differs(change.Password, "old", "new")
	}
	return wanted.clause(isMariaDB)
}

// certificateColumns has the column of mysql.user for each demand on a certificate.
var certificateColumns = map[string]string{"CIPHER": "ssl_cipher", "ISSUER": "x509_issuer", "SUBJECT": "x509_subject"}

// requirement words what follows REQUIRE, from demands such as SSL or SUBJECT.
func requirement(demands map[string]string) string {
	var details []string
	for _, name := range slices.Sorted(maps.Keys(certificateColumns)) {
		if demands[name] != "" {
			details = append(details, name+" "+literal(demands[name]))
		}
	}
	_, needsCertificate := demands["X509"]
	return cmp.Or(strings.Join(details, " AND "), when(needsCertificate, "X509"), when(len(demands) > 0, "SSL"), "NONE")
}

func (m *user) wantedRequirement() string {
	demands := map[string]string{}
	for name, demand := range m.TLS.All() {
		demands[strings.ToUpper(value.Str(name))] = when(demand != nil, value.Str(demand))
	}
	return requirement(demands)
}

func requirementOf(row map[string]string) string {
	demands := map[string]string{}
	if kind := row["ssl_type"]; kind != "" {
		demands[kind] = ""
		for name, column := range certificateColumns {
			demands[name] = row[column]
		}
	}
	return requirement(demands)
}

var limitColumns = map[string]string{
	"MAX_QUERIES_PER_HOUR": "max_questions", "MAX_UPDATES_PER_HOUR": "max_updates", "MAX_CONNECTIONS_PER_HOUR": "max_connections",
	"MAX_USER_CONNECTIONS": "max_user_connections", "MAX_STATEMENT_TIME": "max_statement_time",
}

// limits returns the clause that sets the resource limits which differ, if any do.
func (m *user) limits(e *edit, row map[string]string) (clause string, err error) {
	for key, v := range m.Limits.All() {
		name := value.Str(key)
		wanted, isNumber := value.ParseFloat(value.Str(v))
		if limitColumns[name] == "" {
			return "", fmt.Errorf("resource_limits: key '%s' is unsupported.", name) //nolint:staticcheck,revive // Ansible's words
		} else if !isNumber {
			return "", fmt.Errorf("Can't convert value '%s' to integer.", value.Str(v)) //nolint:staticcheck,revive // Ansible's words
		}
		observed, _ := value.ParseFloat(row[limitColumns[name]])
		if text := strconv.Itoa(int(wanted)); e.differs(strings.ToLower(name), strconv.FormatFloat(observed, 'f', -1, 64), text) {
			clause += " " + name + " " + text
		}
	}
	return when(clause != "", " WITH"+clause), nil
}
