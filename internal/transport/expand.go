package transport

import (
	"context"
	"regexp"
	"strings"
	"sync"
)

var variablePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$(\w+|\{[^}]*\})`) })

// ExpandPath replaces $NAME and ${NAME}, then a leading ~ or ~user, as the host's user sees them.
// What is unknown stays as it is. Only another user's home costs a round trip.
func ExpandPath(ctx context.Context, h Host, path string) (string, error) {
	if !strings.HasPrefix(path, "~") && !strings.Contains(path, "$") {
		return path, nil
	}
	account, err := h.Account(ctx)
	if err != nil {
		return "", err
	}
	path = variablePattern().ReplaceAllStringFunc(path, func(reference string) string {
		name := strings.TrimSuffix(strings.TrimPrefix(reference[1:], "{"), "}")
		if text, ok := account.Env[name]; ok {
			return text
		}
		return reference
	})
	if !strings.HasPrefix(path, "~") {
		return path, nil
	}
	user, _, _ := strings.Cut(path[1:], "/")
	home, err := homeOf(ctx, h, account, user)
	if err != nil || home == "" {
		return path, err
	}
	if path = strings.TrimRight(home, "/") + path[1+len(user):]; path == "" {
		return "/", nil
	}
	return path, nil
}

// homeOf returns "" for an unknown user.
func homeOf(ctx context.Context, h Host, account *Account, user string) (string, error) {
	if user == "" {
		if home := account.Env["HOME"]; home != "" {
			return home, nil
		}
		return account.Home, nil
	}
	// The shell looks a name up only when it is not quoted, so it must hold nothing else.
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.@-"
	if strings.Trim(user, nameCharacters) != "" || strings.Trim(user, "-0123456789") == "" {
		return "", nil
	}
	out, err := h.Run(ctx, Command{Argv: []string{"/bin/sh", "-c", "printf %s ~" + user}})
	if home := string(out.Stdout); strings.HasPrefix(home, "/") {
		return home, err
	}
	return "", err
}
