package accounts

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"goplay/internal/host/transport"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/modules/internal/failure"
	"goplay/modules/internal/hostfile"
)

var pamLimitsDefinition = modules.Definition{
	Name:          "community.general.pam_limits",
	Summary:       "Sets a resource limit of a user or group in limits.conf.",
	ObservesFiles: true,
	New:           func() modules.Module { return &pamLimits{} },
}

type pamLimits struct {
	Domain  string `arg:"domain,required" doc:"Whom it binds: a user, @group, * or a range of IDs."`
	Type    string `arg:"limit_type,required" choices:"hard,soft,-" doc:"Kind of limit; - is both."`
	Item    string `arg:"limit_item,required" choices:"core,data,fsize,memlock,nofile,rss,stack,cpu,nproc,as,maxlogins,maxsyslogins,priority,locks,sigpending,msgqueue,nice,rtprio,chroot" doc:"What is limited."`
	Value   string `arg:"value,required" doc:"A number, or unlimited."`
	UseMin  bool   `arg:"use_min" doc:"Keep the file's value if it is lower."`
	UseMax  bool   `arg:"use_max" doc:"Keep the file's value if it is higher."`
	Comment string `arg:"comment" doc:"Comment for a line that is written."`
	Dest    string `arg:"dest" default:"/etc/security/limits.conf" doc:"File to edit; its folder must exist."`
	Backup  bool   `arg:"backup" doc:"Keep the old file beside the new one, with the time in its name."`
}

func (m *pamLimits) Validate() error {
	if m.UseMin && m.UseMax {
		return hostfile.Failf("Cannot use use_min and use_max at the same time.")
	}
	if strings.ContainsAny(m.Domain+m.Comment, "\r\n") {
		return hostfile.Failf("domain and comment cannot hold a line break")
	}
	if strings.TrimSpace(m.Domain) == "" || strings.Contains(m.Domain, "#") {
		return fmt.Errorf("%q cannot be a domain in limits.conf", m.Domain)
	}
	_, err := m.amount(m.Value)
	return err
}

// amount reads a value of the limit, so that two can be compared.
func (m *pamLimits) amount(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case m.Item == "nice" || m.Item == "priority":
		if err != nil || n < -20 || n > 19 {
			return 0, fmt.Errorf("the value of %s must be a number from -20 to 19, not %q", m.Item, text)
		}
	case slices.Contains([]string{"unlimited", "infinity", "-1"}, text):
		return math.MaxInt64, nil
	case err != nil || n < 0:
		return 0, fmt.Errorf("the value of %s must be unlimited, infinity, -1 or a number from 0, not %q", m.Item, text)
	}
	return n, nil
}

// satisfiedBy reports whether the value in the file may stay.
func (m *pamLimits) satisfiedBy(text string) bool {
	have, err := m.amount(text)
	want, _ := m.amount(m.Value) // Validate has accepted it
	return text == m.Value || err == nil && (m.UseMin && have <= want || m.UseMax && have >= want)
}

func (m *pamLimits) line(oldComment string) string {
	line := strings.Join([]string{m.Domain, m.Type, m.Item, m.Value}, "\t")
	if comment := cmp.Or(m.Comment, strings.TrimRight(oldComment, "\r\n")); comment != "" {
		line += "\t#" + comment
	}
	return line + "\n"
}

// edit returns the file's new text, and the line that sets the limit.
func (m *pamLimits) edit(old string) (text, setting string) {
	var edited strings.Builder
	subject := append(strings.Fields(m.Domain), m.Type, m.Item)
	for line := range strings.Lines(old) {
		rule, comment, _ := strings.Cut(line, "#")
		if fields := strings.Fields(rule); len(fields) == len(subject)+1 && slices.Equal(fields[:len(subject)], subject) {
			if !m.satisfiedBy(fields[len(subject)]) {
				line = m.line(comment)
			}
			setting = line
		}
		edited.WriteString(line)
	}
	if setting == "" {
		if old != "" && !strings.HasSuffix(old, "\n") {
			edited.WriteString("\n")
		}
		setting = m.line("")
		edited.WriteString(setting)
	}
	return edited.String(), setting
}

func (m *pamLimits) Plan(ctx context.Context, task *modules.Task) (modules.Plan, error) {
	file, err := hostfile.Read(ctx, task, m.Dest)
	if err == nil && !file.Exists && file.LinkTarget != "" {
		err = refuseLinkLoop(ctx, task.Host, m.Dest)
	}
	if err != nil {
		return modules.Plan{}, err
	}
	text, setting := m.edit(string(file.Content))
	// A link is replaced, as in Ansible.
	file.LinkTarget = ""
	batch := hostfile.NewBatch(task)
	batch.Show(event.Diff{Before: string(file.Content), After: text})
	_, err = batch.Store(ctx, file, []byte(text), hostfile.Attrs{}, hostfile.Safeguards{Backup: m.Backup})
	plan := batch.PlanAt(file.Path, "msg", setting, "diff", value.NewMap("before", string(file.Content), "after", text))
	if m.Backup {
		// The step that makes a backup fills this in.
		plan.Result.Set("backup_file", "")
	}
	return failure.Bare(plan, err)
}

// refuseLinkLoop fails if following the links from path leads only to more of them.
func refuseLinkLoop(ctx context.Context, host transport.Host, path string) error {
	link, err := hostfile.Inspect(ctx, host, transport.Query{Path: path, RealPath: true})
	if err != nil {
		return err
	}
	end, err := hostfile.Inspect(ctx, host, transport.Query{Path: link.RealPath})
	if end.IsLink() {
		return fmt.Errorf("%s: too many levels of symbolic links", path)
	}
	return err
}
