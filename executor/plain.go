package executor

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"goplay/internal/diag"
	"goplay/internal/lazy"
	"goplay/internal/output/credential"
	"goplay/internal/value"
	"goplay/modules"
)

// plainTexts holds what is known to be no secret. A secret may reach a message in any form, so goplay does not search a
// message for secrets: it keeps what it knows to be plain, and hides the rest.
type plainTexts map[string]bool

var (
	typeNames = strings.Fields("str int float bool list dict tuple NoneType")
	// reasonWords are the words of which modules make their reasons.
	reasonWords = strings.Fields(`a absent active already always an and are as attributes change changed_when check checksum command content
		creates differs directory disabled does edited enabled every exist exists file folder force group has in inactive installed is it
		line link missing mode must no not of off only or owner package present removes reports restarted run running since started state
		stopped tell text the there unless user wanted what with would`)
	identifier = lazy.Regexp(`[A-Za-z_][\w.]*`)
	fileMode   = lazy.Regexp(`^[0-7]{4},?$`)
)

// addPlainForms gives the result of a task that read a secret the forms of its error and reasons that hold none.
func (c *call) addPlainForms(ctx context.Context) {
	result := &c.result
	explains := result.SecretArguments && c.runner.options.Explain && len(result.Reasons) > 0
	if result.NoLog || !result.IsSecret() || result.Err == nil && !explains {
		return
	}
	plain := c.plainArguments(ctx)
	if explains {
		for _, reason := range result.Reasons {
			result.PlainReasons = append(result.PlainReasons, plain.reason(reason))
		}
	}
	if result.Err != nil {
		plain.add(typeNames...)
		plain.add(identifier().FindAllString(c.runner.plainLine(result.Err.Pos), -1)...)
		if c.definition != nil {
			plain.addOptions(c.definition.Options())
		}
		result.PlainError = result.Err.Redacted(plain.has, credential.Mask)
	}
}

// plainArguments evaluates each argument again on its own, and returns the names and values that need no secret.
func (c *call) plainArguments(ctx context.Context) plainTexts {
	plain := plainTexts{}
	plain.add(c.event.Action, modules.ShortName(c.event.Action))
	if c.task.Vaulted {
		return plain
	}
	quiet := *c.view.scope
	quiet.noLookups = new(atomic.Bool)
	for name, stored := range c.task.Args.All() {
		plain.add(value.Str(name))
		v := quiet.view(ctx)
		if resolved, err := v.Resolve(stored); err == nil && !v.readSecret() && !credential.Named(name) {
			value.MapLeaves(resolved, func(leaf any) any {
				plain.addValue(value.Str(leaf))
				return leaf
			})
		}
	}
	return plain
}

// plainLine returns a line of a file that is not vaulted, without the credentials that are written in it.
func (r *Runner) plainLine(pos diag.Pos) string {
	if pos.Line < 1 {
		return ""
	}
	data, vaulted, err := r.options.Loader.Read(pos.File)
	if lines := strings.Split(string(data), "\n"); err == nil && !vaulted && pos.Line <= len(lines) {
		return credential.InSource(lines[pos.Line-1])
	}
	return ""
}

func (p plainTexts) add(texts ...string) {
	for _, text := range texts {
		p[text] = true
	}
}

// addValue adds a value, its words if it is short, and the folders above it if it is a path.
func (p plainTexts) addValue(text string) {
	const longest = 300
	if p.add(text); len(text) > longest {
		return
	}
	p.add(strings.Fields(text)...)
	for i, c := range text {
		if c == '/' && i > 0 {
			p.add(text[:i])
		}
	}
}

func (p plainTexts) addOptions(options []modules.Option) {
	for _, option := range options {
		p.add(slices.Concat([]string{option.Name}, option.Aliases, option.Choices)...)
		p.addOptions(option.SubOptions)
	}
}

// has reports whether a text is plain, or is a list of plain texts. Quotes make no difference.
func (p plainTexts) has(text string) bool {
	return p[text] || !slices.ContainsFunc(strings.Split(text, ", "), func(part string) bool { return !p[strings.Trim(part, `'"`)] })
}

// reason returns a reason with a mask in place of each run of words that may be secret.
func (p plainTexts) reason(text string) string {
	var kept []string
	words := strings.Fields(text)
	for i, word := range words {
		bare := strings.Trim(word, `:,;()"'`)
		isMode := i > 0 && words[i-1] == "mode" && fileMode().MatchString(word)
		if p[word] || p[bare] || slices.Contains(reasonWords, bare) || isMode {
			kept = append(kept, word)
			continue
		}
		if len(kept) > 0 && kept[len(kept)-1] == credential.Mask {
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, credential.Mask+word[len(strings.TrimRight(word, ":,;")):])
	}
	return strings.Join(kept, " ")
}
