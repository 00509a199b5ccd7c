package transport

import (
	"cmp"
	"context"
	"strings"

	"goplay/internal/lazy"
)

var variablePattern = lazy.Regexp(`\$(\w+|\{[^}]*\})`)

// ExpandPath replaces $NAME and ${NAME}, then a leading ~ or ~user, as the host's user sees them.
// What is unknown stays as it is. Only another user's home costs a round trip.
func ExpandPath(ctx context.Context, h Host, path string) (string, error) {
	if !strings.HasPrefix(path, "~") && !strings.Contains(path, "$") {
		return path, nil
	}
	if strings.Contains(path, "$") {
		ctx = context.WithValue(ctx, environmentKey{}, true)
	}
	account, err := h.Account(ctx)
	if err != nil {
		return "", err
	}
	if path = account.expandOwn(path); !strings.HasPrefix(path, "~") {
		return path, nil
	}
	user, _, _ := strings.Cut(path[1:], "/")
	home, err := homeOf(ctx, h, user)
	return withHome(path, home, user), err
}

// expandOwn is like ExpandPath, but does not expand the home folders of other users.
func (a *Account) expandOwn(path string) string {
	if strings.Contains(path, "$") {
		path = variablePattern().ReplaceAllStringFunc(path, func(reference string) string {
			name := strings.TrimSuffix(strings.TrimPrefix(reference[1:], "{"), "}")
			if text, ok := a.Env[name]; ok {
				return text
			}
			return reference
		})
	}
	if path == "~" || strings.HasPrefix(path, "~/") {
		return withHome(path, cmp.Or(a.Env["HOME"], a.Home), "")
	}
	return path
}

// withHome replaces the ~user that starts a path, unless home is unknown.
func withHome(path, home, user string) string {
	if home == "" {
		return path
	}
	return cmp.Or(strings.TrimRight(home, "/")+path[1+len(user):], "/")
}

const printHome = "printf %s ~"

// HomeAskedBy returns the user whose home folder a command of ExpandPath's asks for.
func HomeAskedBy(command Command) (user string, ok bool) {
	return strings.CutPrefix(command.Argv[len(command.Argv)-1], printHome)
}

// homeOf returns "" for an unknown user.
func homeOf(ctx context.Context, h Host, user string) (string, error) {
	// The shell expands ~name only when it is not quoted, so the name must hold no special characters.
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.@-"
	if strings.Trim(user, nameCharacters) != "" || strings.Trim(user, "-0123456789") == "" {
		return "", nil
	}
	out, err := h.Run(ctx, Command{ReadOnly: true, Argv: []string{"/bin/sh", "-c", printHome + user}})
	if home := string(out.Stdout); strings.HasPrefix(home, "/") {
		return home, err
	}
	return "", err
}
