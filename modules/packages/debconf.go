package packages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/hostfile"
)

var debconfDefinition = modules.Definition{
	Name:    "ansible.builtin.debconf",
	Summary: "Answers a Debian package's configuration question, or lists its answers.",
	New:     func() modules.Module { return &debconf{} },
}

type debconf struct {
	Name     string `arg:"name,required" alias:"pkg" doc:"The package."`
	Question string `arg:"question" alias:"selection,setting" doc:"The question. Without it, the answers are returned in current."`
	Type     string `arg:"vtype" choices:"boolean,error,multiselect,note,password,seen,select,string,text,title" doc:"The question's type."`
	Value    any    `arg:"value" alias:"answer" doc:"The answer; a list for multiselect."`
	Unseen   bool   `arg:"unseen" doc:"Do not mark the question as seen."`
}

const hiddenPassword = "(password omitted)"

func (m *debconf) Validate() error {
	if (m.Question == "") != (m.Type == "") || (m.Question == "") != (m.Value == nil) {
		return errors.New("parameters are required together: question, vtype, value")
	}
	if strings.ContainsAny(m.Name+m.Question, " \t\n") || strings.Contains(m.answer(), "\n") {
		return errors.New("debconf takes no space in a name or question, and no line break in a value")
	}
	items, _ := value.Items(m.Value)
	for _, item := range items {
		if _, isText := value.Text(item); !isText && m.Type == "multiselect" {
			return hostfile.Failf("Invalid value provided for 'multiselect': %s is not text", value.Str(item))
		}
	}
	return nil
}

func (m *debconf) answer() string {
	if items, isList := value.Items(m.Value); isList && m.Type == "multiselect" {
		var choices []string
		for _, item := range items {
			choices = append(choices, value.Str(item))
		}
		return strings.Join(choices, ", ")
	}
	if m.Type == "boolean" || m.Type == "seen" {
		return strings.ToLower(value.Str(m.Value))
	}
	return strings.TrimSpace(value.Str(m.Value))
}

// parseAnswers reads the output of debconf-show.
func parseAnswers(text string) (answers *value.Map, seen map[string]bool) {
	answers, seen = value.NewMap(), map[string]bool{}
	for line := range strings.Lines(text) {
		if question, answer, ok := strings.Cut(line, ":"); ok {
			name := strings.Trim(question, "* ")
			answers.Set(name, strings.TrimSpace(answer))
			seen[name] = strings.HasPrefix(question, "*")
		}
	}
	return answers, seen
}

func (m *debconf) isAnswered(stored string, seen bool, passwords string) bool {
	switch m.Type {
	case "seen":
		return strconv.FormatBool(seen) == m.answer()
	case "boolean":
		return strings.ToLower(stored) == m.answer()
	case "multiselect":
		// Only a list's order is of no account.
		if _, isList := value.Items(m.Value); !isList {
			break
		}
		choices := func(text string) []string {
			return slices.Sorted(strings.SplitSeq(strings.ReplaceAll(text, ", ", ","), ","))
		}
		return slices.Equal(choices(stored), choices(m.answer()))
	case "password":
		for stanza := range strings.SplitSeq(passwords, "\n\n") {
			if fields := controlFields(stanza); fields["Name"] == m.Question {
				return fields["Value"] == m.answer()
			}
		}
	}
	return stored == m.answer()
}

func (m *debconf) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	if err := task.Lock(ctx, dpkgDatabase); err != nil {
		return modules.Plan{}, err
	}
	found, err := survey(ctx, task.Host, "debconf", m.Name, m.Type)
	if err != nil {
		return modules.Plan{}, err
	}
	answers, seen := parseAnswers(found["answers"])
	stored, known := answers.Value(m.Question).(string)
	var plan modules.Plan
	if m.Question == "" || known && m.isAnswered(stored, seen[m.Question], found["passwords"]) {
		plan.Reason = "no answer of " + m.Name + " differs"
		plan.Result.Set("msg", "", "current", answers)
		return plan, nil
	}
	items, isList := value.Items(m.Value)
	if isList = isList && m.Type == "multiselect"; isList && known {
		// Ansible sorts the choices when it has an answer to compare them with.
		m.Value = slices.SortedFunc(slices.Values(items), func(a, b any) int { return strings.Compare(value.Str(a), value.Str(b)) })
	}
	var shown any = m.answer()
	if m.Type == "password" {
		shown = hiddenPassword
	}
	previous := value.NewMap(m.Question, stored)
	if !known {
		previous = answers.Clone()
		previous.Set(m.Question, "")
	}
	argv := arguments{"debconf-set-selections"}
	argv.addIf(m.Unseen, "-u")
	step := modules.Step{Subject: change.Subject{Kind: change.Setting, Name: m.Question}, Reason: m.Question + ": the answer differs"}
	if m.Type == "seen" {
		step.Observed, step.Wanted = change.State{"seen": strconv.FormatBool(seen[m.Question])}, change.State{"seen": m.answer()}
	} else if m.Type != "password" {
		step.Observed, step.Wanted = change.State{"answer": stored}, change.State{"answer": m.answer()}
	}
	feed(&step, fmt.Sprintln(m.Name, m.Question, m.Type, m.answer()), argv...)
	current, after := value.NewMap(m.Question, shown), previous.Clone()
	after.Update(current)
	step.Diffs = []event.Diff{{Before: previous, After: after}}
	if plan.Result.Set("msg", "", "current", current, "previous", previous, "diff", value.NewMap()); task.Diff {
		plan.Result.Set("diff", hostfile.DiffField(step.Diffs[0]))
	}
	if isList {
		// Ansible joins the choices only when it sets them.
		plan.Predict = func(context.Context, *modules.Result) error {
			current.Set(m.Question, m.Value)
			after.Update(current)
			return nil
		}
	}
	plan.Steps = []modules.Step{step}
	return plan, nil
}
