package selinux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"goplay/internal/diag"
	"goplay/internal/host/change"
	"goplay/internal/output/event"
	"goplay/modules"
	"goplay/modules/internal/failure"
)

type fileContext struct {
	Target     string  `arg:"target,required" alias:"path" doc:"A regular expression for whole paths, or with substitute a path."`
	FileType   string  `arg:"ftype" default:"a" choices:"a,b,c,d,f,l,p,s" doc:"The kind of file: a is any, f a regular one, and the others are as in ls."`
	Type       *string `arg:"setype" doc:"The context's type, or <<none>> for files that are not to be labelled."`
	Substitute *string `arg:"substitute" alias:"equal" excludes:"setype,ftype,seuser,selevel" doc:"Label all below target as if it were below this path."`
	User       string  `arg:"seuser" doc:"The context's user. A new rule gets system_u."`
	Level      string  `arg:"selevel" alias:"serange" doc:"The context's range of levels. A new rule gets s0."`
	State      string  `arg:"state" default:"present" choices:"absent,present" doc:"Whether the rule exists. Without setype or substitute, absent removes both kinds."`
	Reload     bool    `arg:"reload" default:"true" doc:"Load the policy into the kernel after a change."`
	policyOptions
}

// The properties of a rule, and of a substitution.
const contextProperty, substituteProperty = "context", "substitute"

// fileTypeFlags are the values of ftype as the store writes them.
var fileTypeFlags = map[string]string{"a": "", "b": "-b", "c": "-c", "d": "-d", "f": "--", "l": "-l", "p": "-p", "s": "-s"}

func (m *fileContext) Validate() error {
	switch {
	case m.State == "absent":
		return nil
	case m.Type == nil && m.Substitute == nil:
		return errors.New("state is present but any of the following are missing: setype, substitute")
	case !isOneField(m.Target):
		return fmt.Errorf(`target %q must not be empty, start with #, or have blanks; in an expression, write \s for a blank`, m.Target)
	case m.Substitute != nil && !isOneField(*m.Substitute):
		return fmt.Errorf("substitute %q must not be empty, start with #, or have blanks", *m.Substitute)
	case m.Type != nil && !identifier().MatchString(*m.Type) && !strings.EqualFold(*m.Type, noLabel):
		return fmt.Errorf("%q cannot be the name of an SELinux type", *m.Type)
	}
	return nil
}

// isOneField reports whether a text would be read back from the store's files. semanage writes some that it cannot read.
func isOneField(text string) bool {
	return text != "" && text[0] != '#' && !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
}

// layers is what the host has added for a target, and what the policy itself has. Either may be empty.
type layers struct {
	subject       change.Subject
	local, policy string
}

func (l layers) current() string { return cmp.Or(l.local, l.policy) }

// verb is semanage's for setting the record.
func (l layers) verb() string {
	if l.current() == "" {
		return "--add"
	}
	return "--modify"
}

// lookUp returns the last field of the last line that starts with the target and the flag, if there is one.
func lookUp(lines []string, target, flag string) (found string) {
	for _, line := range lines {
		words := strings.Fields(line)
		if len(words) > 1 && words[0][0] != '#' && words[0] == target && strings.Join(words[1:len(words)-1], " ") == flag {
			found = words[len(words)-1]
		}
	}
	return found
}

// afterPlan returns the value that earlier tasks of a plan leave a local record, which now has the given one.
func afterPlan(ctx context.Context, subject change.Subject, property, now string) string {
	switch state := planned(ctx, subject); state[change.Presence] {
	case change.Absent:
		return ""
	case change.Present:
		return state[property]
	}
	return now
}

func (m *fileContext) find(ctx context.Context, found findings) (rule, substitution layers) {
	flag := fileTypeFlags[m.FileType]
	rule.subject = setting(strings.TrimSpace("file context " + m.Target + " " + flag))
	rule.local = afterPlan(ctx, rule.subject, contextProperty, lookUp(found["file_contexts.local"], m.Target, flag))
	rule.policy = cmp.Or(lookUp(found["file_contexts.homedirs"], m.Target, flag), lookUp(found["file_contexts"], m.Target, flag))

	substitution.subject = setting("path substitution " + m.Target)
	substitution.local = afterPlan(ctx, substitution.subject, substituteProperty, lookUp(found["file_contexts.subs"], m.Target, ""))
	substitution.policy = lookUp(found["file_contexts.subs_dist"], m.Target, "")
	return rule, substitution
}

func (m *fileContext) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	s, err := m.open(ctx, task, "fcontext", m.Target)
	if err == nil {
		err = s.needStore(ctx)
	}
	if err != nil {
		return modules.Plan{}, err
	}
	rule, substitution := m.find(ctx, s.findings)
	p := contextPlan{fileContext: m}
	fields := []any{"target", m.Target, "ftype", m.FileType, "setype", given(m.Type), "substitute", given(m.Substitute), "state", m.State}
	switch {
	case m.State == "absent":
		err = p.remove(rule, substitution)
	case m.Substitute != nil:
		fields = append(fields, "seuser", nil, "serange", nil)
		err = p.setSubstitution(substitution)
	default:
		wanted := p.setRule(rule)
		fields = append(fields, "seuser", wanted.user, "serange", orNull(wanted.level))
	}
	if err != nil {
		return modules.Plan{}, err
	}
	if len(p.steps) > 0 {
		p.steps[0].Diffs = []event.Diff{{Prepared: p.diff}}
	}
	err = s.commit(ctx, p.steps, p.actions...)
	return failure.Bare(plan(p.steps, "the policy store is as wanted for "+m.Target, fields...), err)
}

func given(option *string) any {
	if option == nil {
		return nil
	}
	return *option
}

// contextPlan collects a task's steps, the commands that carry them out, and the text that --diff shows.
type contextPlan struct {
	*fileContext
	steps   []modules.Step
	actions []change.Action
	diff    string
}

// setRule returns the context that the rule is to have.
func (p *contextPlan) setRule(rule layers) label {
	old := parseLabel(rule.current())
	wanted := label{cmp.Or(p.User, old.user, "system_u"), cmp.Or(old.role, "object_r"), *p.Type, cmp.Or(p.Level, old.level, "s0")}
	if strings.EqualFold(wanted.setype, noLabel) {
		wanted.setype = noLabel
	}
	level := wanted.level
	if old.user != "" && old.level == "" {
		// The policy has no levels, and semanage ignores the option.
		wanted.level = ""
	}
	if wanted.String() != rule.current() {
		p.note(rule, contextProperty, wanted.String())
		p.run(rule.verb(), "--ftype="+p.FileType, "--type="+wanted.setype, "--seuser="+wanted.user, "--range="+level)
	}
	return wanted
}

func (p *contextPlan) setSubstitution(substitution layers) error {
	if substitution.current() == *p.Substitute {
		return nil
	} else if substitution.local == "" && substitution.policy != "" {
		return fmt.Errorf("%s is defined in policy, cannot be changed", substitution.subject.Name)
	}
	// semanage takes --modify for --add here, so an old substitution has to go first. It must not go if the new one would be refused.
	if substitution.local != "" {
		if *p.Substitute != "/" && strings.HasSuffix(*p.Substitute, "/") {
			return diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay does not support changing a substitute to a path that ends in a slash")
		}
		p.run("--delete", "--equal="+substitution.local)
	}
	p.note(substitution, substituteProperty, *p.Substitute)
	p.run("--add", "--equal="+*p.Substitute)
	return nil
}

func (p *contextPlan) remove(rule, substitution layers) error {
	dropsRule := p.Substitute == nil && (rule.local != "" || rule.policy != "" && rule.policy != noLabel)
	dropsSubstitution := p.Type == nil && substitution.current() != "" && (p.Substitute == nil || *p.Substitute == substitution.current())
	switch {
	case dropsRule && rule.local == "":
		return partOfPolicy(rule.subject)
	case dropsSubstitution && substitution.local == "":
		return partOfPolicy(substitution.subject)
	}
	// semanage deletes a target's substitution first, whatever it is asked for. One that is to stay has to be put back.
	inTheWay := dropsRule && substitution.local != ""
	if dropsSubstitution || inTheWay {
		p.run("--delete", "--equal="+substitution.local)
	}
	if dropsRule {
		p.note(rule, contextProperty, "")
		p.run("--delete", "--ftype="+p.FileType)
	}
	if dropsSubstitution {
		p.note(substitution, substituteProperty, "")
	} else if inTheWay {
		p.run("--add", "--equal="+substitution.local)
	}
	return nil
}

func (p *contextPlan) run(options ...string) {
	p.actions = append(p.actions, semanage(p.Reload, "fcontext", append(options, "--", p.Target)...))
}

// note adds the step that gives a record a new value, or removes it if that is empty. The diff has the form of Ansible's.
func (p *contextPlan) note(l layers, property, wanted string) {
	old := l.current()
	p.steps = append(p.steps, modules.Step{Subject: l.subject, Observed: record(property, old), Wanted: record(property, wanted)})
	what, between := "mappings", "      "+p.FileType+"      "
	if property == substituteProperty {
		what, between = "path substitutions", " = "
	}
	minus, plus, how := "-"+p.Target+between+old+"\n", "+"+p.Target+between+wanted+"\n", "Change"
	if old == "" {
		minus, how = "", "Addition"
	} else if wanted == "" {
		plus, how = "", "Deletion"
	}
	p.diff += "# " + how + " to semanage file context " + what + "\n" + minus + plus
}
