package accounts

import (
	"math"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/lazy"
	"goplay/modules"
)

// passwordOptions are the options that are kept in /etc/shadow.
type passwordOptions struct {
	Password       *string  `arg:"password,secret" doc:"The password's hash; ! or * for none."`
	UpdatePassword string   `arg:"update_password" default:"always" choices:"always,on_create" doc:"When password is set."`
	Lock           *bool    `arg:"password_lock" doc:"Lock or unlock the password. Keys still let the user in."`
	Expires        *float64 `arg:"expires" doc:"When the account expires, in seconds since 1970; negative for never."`
	MinDays        *int     `arg:"password_expire_min" doc:"Days before a new password may be changed."`
	MaxDays        *int     `arg:"password_expire_max" doc:"Days before a password must be changed."`
	WarnDays       *int     `arg:"password_expire_warn" doc:"Days of warning before a password expires."`
	InactiveDays   *int     `arg:"password_expire_account_disable" doc:"Days from a password's expiry until the account is disabled."`
}

func (o *passwordOptions) needsShadow() bool {
	return *o != passwordOptions{UpdatePassword: o.UpdatePassword}
}

var hashForm = lazy.Regexp(`^(|[!*]+|!*[./0-9A-Za-z]{13}|!*\$[^$]+\$(.*\$)?[./0-9A-Za-z=]+)$`)

func looksHashed(password string) bool { return hashForm().MatchString(password) }

func (o *passwordOptions) wantedHash() string {
	bare := strings.TrimLeft(*o.Password, "!")
	switch {
	case o.Lock != nil && *o.Lock:
		return "!" + *o.Password
	case o.Lock != nil && bare != "":
		return bare
	}
	return *o.Password
}

// setHash uses chpasswd, because the arguments of useradd and usermod are visible to every user.
func (m *user) setHash(hash string) change.Command {
	return change.Command{Argv: []string{"chpasswd", "-e"}, Stdin: m.Name + ":" + hash + "\n"}
}

// passwordChanges returns the hash to set, or else the flag of usermod that locks or unlocks the one that is there.
func (o *passwordOptions) passwordChanges(have string, d *differences, result *modules.Result) (lock string, hash *string) {
	bare := strings.TrimLeft(have, "!")
	if o.Password != nil && o.UpdatePassword == "always" {
		// A locked account with the right hash stays locked. An unlocked one differs from a hash that starts with "!".
		wanted := o.wantedHash()
		if bare != strings.TrimLeft(wanted, "!") || bare == have && strings.HasPrefix(wanted, "!") && (o.Lock == nil || !*o.Lock) {
			d.found(change.Password, "(old hash)", "(new hash)")
			return "", &wanted
		}
	}
	switch {
	case o.Lock == nil:
	case !*o.Lock && have != "" && bare == "":
		result.Warnings = append(result.Warnings, "The account stays locked: it has no password, so unlocking would let anyone in.")
	case !d.found("password_lock", bare != have, *o.Lock):
	case *o.Lock:
		lock = "-L"
	case strings.HasPrefix(have, "!!"):
		// usermod would remove only the first mark.
		hash = &bare
	default:
		lock = "-U"
	}
	return lock, hash
}

// chage returns the command that updates the account's time limits, or nil. Without d, it sets all that are given.
func (o *passwordOptions) chage(have shadowEntry, d *differences) command {
	var expires *int
	if o.Expires != nil {
		const secondsPerDay = 24 * 60 * 60
		expires = new(int(math.Floor(*o.Expires / secondsPerDay)))
	}
	age := command{"chage"}
	for _, limit := range []struct {
		option, flag string
		have         int
		want         *int
	}{
		{"expires", "-E", have.expires, expires},
		{"password_expire_min", "-m", have.min, o.MinDays},
		{"password_expire_max", "-M", have.max, o.MaxDays},
		{"password_expire_warn", "-W", have.warn, o.WarnDays},
		{"password_expire_account_disable", "-I", have.inactive, o.InactiveDays},
	} {
		if limit.want == nil {
			continue
		}
		days := max(*limit.want, unset)
		age.addIf(d == nil || d.found(limit.option, limit.have, days), limit.flag, strconv.Itoa(days))
	}
	if len(age) == 1 {
		return nil
	}
	return age
}
