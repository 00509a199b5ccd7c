package firewall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"goplay/internal/host/change"
	"goplay/internal/host/hostcmd"
	"goplay/internal/host/picture"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
	"goplay/internal/python/shellwords"
	"goplay/modules"
	"goplay/modules/internal/failure"
)

var iptablesDefinition = modules.Definition{
	Name:         "ansible.builtin.iptables",
	Summary:      "Manages the rules, chains and policies of the running iptables firewall.",
	Notes:        "Nothing is saved for the next boot. A value that starts with ! is negated.",
	New:          func() modules.Module { return new(iptables) },
	ObservesHost: true,
}

type iptables struct {
	Table           string  `arg:"table" default:"filter" choices:"filter,nat,mangle,raw,security" doc:"The table."`
	Chain           *string `arg:"chain" doc:"The chain. Only flush can do without."`
	State           string  `arg:"state" default:"present" choices:"absent,present" doc:"Whether the rule exists, or without a rule, the chain."`
	Action          string  `arg:"action" default:"append" choices:"append,insert" doc:"Where a missing rule goes. One that exists is not moved."`
	RuleNumber      string  `arg:"rule_num" doc:"The place at which a rule is inserted. The first is 1."`
	Version         string  `arg:"ip_version" default:"ipv4" choices:"ipv4,ipv6,both" doc:"Chooses iptables, ip6tables or both."`
	Flush           bool    `arg:"flush" excludes:"policy" doc:"Remove all rules of the chain, or of the table."`
	Policy          string  `arg:"policy" choices:"ACCEPT,DROP,QUEUE,RETURN" doc:"The policy of a built-in chain."`
	ChainManagement bool    `arg:"chain_management" doc:"Let a task without a rule make or delete the chain."`
	Wait            *string `arg:"wait" doc:"Seconds to wait for the lock that another iptables holds."`
	Numeric         bool    `arg:"numeric" doc:"Look up no names when listing a chain. goplay never does."`
	rule
}

var wholeNumber = lazy.Regexp(`^\d*$`)

func (m *iptables) Validate() error {
	switch chain := orEmpty(m.Chain); {
	case m.Chain == nil && !m.Flush:
		return errors.New("flush is False but all of the following are missing: chain")
	case m.Chain != nil && (chain == "" || chain[0] == '-' || chain[0] == '!'):
		// iptables would take it for an option, and flush the whole table.
		return fmt.Errorf("%q is not the name of a chain", chain)
	case m.Version == "both" && m.ICMPType != nil && m.State == change.Present:
		return errors.New("icmp_type needs a task for each IP version, since their protocols differ")
	case m.Action == "insert" && !wholeNumber().MatchString(m.RuleNumber):
		return fmt.Errorf("rule_num must be a number, not %q", m.RuleNumber)
	case !wholeNumber().MatchString(orEmpty(m.Wait)):
		return fmt.Errorf("wait must be a number of seconds, not %q", *m.Wait)
	}
	return m.validate()
}

func (m *iptables) Plan(ctx context.Context, task *modules.Task) (plan modules.Plan, err error) {
	if err := task.Lock(ctx, "/the tables of iptables"); err != nil {
		return plan, err
	}
	versions := []string{m.Version}
	if m.Version == "both" {
		versions = []string{"ipv4", "ipv6"}
	}
	for _, version := range versions {
		t := &table{iptables: m, task: task, version: version, chain: orEmpty(m.Chain), plan: &plan}
		if err := t.decide(ctx); err != nil {
			return plan, err
		}
	}
	if plan.Steps == nil {
		plan.Reason = "the table " + m.Table + " is as wanted"
	}
	if m.RuleNumber != "" && m.Action != "insert" {
		plan.Result.Warnings = append(plan.Result.Warnings, "rule_num has no effect without action=insert")
	}
	if m.Gateway != nil && !m.jumpsTo("TEE") {
		plan.Result.Warnings = append(plan.Result.Warnings, "gateway has no effect without jump=TEE")
	}
	plan.Result.Set("ip_version", m.Version, "table", m.Table, "chain", orNull(m.Chain), "flush", m.Flush,
		"rule", strings.Join(m.words(m.Version), " "), "state", m.State, "chain_management", m.ChainManagement, "wait", orNull(m.Wait))
	return failure.Bare(plan, nil)
}

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

func orNull(text *string) any {
	if text == nil {
		return nil
	}
	return *text
}

// table is the task's work on its table of one IP version.
type table struct {
	*iptables
	task           *modules.Task
	version, chain string
	plan           *modules.Plan
	// program starts each command line.
	program []string
	// guessed says that a plan goes on without the program.
	guessed bool
}

// withoutTimedWait matches the releases before 1.6, in which -w takes no seconds.
var withoutTimedWait = lazy.Regexp(`v1\.[0-5]\.`)

func (t *table) decide(ctx context.Context) error {
	t.program = []string{map[string]string{"ipv4": "iptables", "ipv6": "ip6tables"}[t.version]}
	if seconds := orEmpty(t.Wait); seconds != "" {
		out, err := t.look(ctx, "--version")
		if err != nil {
			return err
		} else if !withoutTimedWait().MatchString(out.Stdout) {
			t.program = append(t.program, "-w", seconds)
		}
	}
	t.program = append(t.program, "-t", t.Table)
	switch {
	case t.Flush:
		return t.flush(ctx)
	case t.Policy != "":
		return t.setPolicy(ctx)
	case len(t.words(t.version)) == 0:
		return t.manageChain(ctx)
	}
	return t.setRule(ctx)
}

// exitResource is the exit code for a lock that is held, and for some kinds of missing rights.
const exitResource = 4

// look runs a question. The answer may be no, but it is an error if the program could not see the table.
func (t *table) look(ctx context.Context, args ...string) (hostcmd.Output, error) {
	out, err := hostcmd.Look(ctx, t.task.Host, slices.Concat(t.program, args)...)
	switch {
	case isYetToBeInstalled(ctx, err):
		t.guessed = true
		return hostcmd.Output{Argv: out.Argv, Code: 1}, nil
	case err == nil && (out.Code < 0 || out.Code >= exitResource || out.Code != 0 && strings.Contains(out.Stderr, "Permission denied")):
		err = reportFailure(out, &t.plan.Result)
	}
	return out, err
}

// listing is what the table says of the chain, or without one, of itself.
type listing struct {
	exists, hasRules bool
	policy           string
	output           hostcmd.Output
}

func (t *table) list(ctx context.Context) (found listing, err error) {
	if found.output, err = t.look(ctx, t.onChain("-S")...); err != nil {
		return found, err
	}
	found.exists = found.output.Code == 0
	if !found.exists && strings.Contains(found.output.Stderr, "incompatible") && t.isOnlyUnreadable(ctx) {
		return found, reportFailure(found.output, &t.plan.Result)
	}
	for line := range strings.Lines(found.output.Stdout) {
		if policy, has := strings.CutPrefix(line, "-P "+t.chain+" "); has {
			found.policy = strings.TrimSpace(policy)
		}
		found.hasRules = found.hasRules || strings.HasPrefix(line, "-A ")
	}
	t.allowForPlan(ctx, &found)
	return found, nil
}

// isOnlyUnreadable tells a chain that holds rules which nft made from one that is missing. Some releases call both incompatible.
func (t *table) isOnlyUnreadable(ctx context.Context) bool {
	out, err := t.look(ctx, "-S")
	return err != nil || out.Code != 0 || strings.Contains(out.Stdout, "incompatible")
}

func (t *table) onChain(operation string, more ...string) []string {
	if t.chain == "" {
		return []string{operation}
	}
	return append([]string{operation, t.chain}, more...)
}

func (t *table) flush(ctx context.Context) error {
	found, err := t.list(ctx)
	switch {
	case err != nil || found.exists && !found.hasRules:
		return err
	case !found.exists && !t.guessed && !picture.DependOnLatest(ctx):
		if t.task.Missing(found.output.Err()) != nil {
			return reportFailure(found.output, &t.plan.Result)
		}
	}
	t.notePlannedFlush(ctx)
	t.add(rulesOf(t.chain), change.Present, change.Absent, slices.Concat(t.program, t.onChain("-F")))
	return nil
}

func (t *table) setPolicy(ctx context.Context) error {
	found, err := t.list(ctx)
	switch {
	case err != nil:
		return err
	case t.guessed && found.policy == "":
		found.policy = "ACCEPT"
	case !found.exists:
		return reportFailure(found.output, &t.plan.Result)
	case found.policy == "":
		return fmt.Errorf("the chain %s has no policy, since it is not built in", t.chain)
	}
	if found.policy != t.Policy {
		t.add(t.policyProperty(), found.policy, t.Policy, slices.Concat(t.program, t.onChain("-P", t.Policy)))
	}
	return nil
}

func (t *table) manageChain(ctx context.Context) error {
	found, err := t.list(ctx)
	switch observed := presence(found.exists); {
	case err != nil || observed == t.State:
	case !t.ChainManagement:
		t.plan.Result.Warnings = append(t.plan.Result.Warnings,
			fmt.Sprintf("the chain %s is %s in %s, and stays so without chain_management", t.chain, observed, t.program[0]))
	case found.exists:
		t.add(t.chainProperty(), observed, t.State, slices.Concat(t.program, t.onChain("-X")))
	default:
		t.add(t.chainProperty(), observed, t.State, slices.Concat(t.program, t.onChain("-N")))
	}
	return err
}

// deleteEveryCopy runs a command that deletes one rule, until there is none.
const deleteEveryCopy = `"$@" || exit; while "$@" 2>/dev/null; do :; done`

func (t *table) setRule(ctx context.Context) error {
	complete := t.withImpliedJump()
	bare := complete
	// iptables takes counters only for a new rule.
	bare.Counters = nil
	match := bare.words(t.version)
	out, err := t.look(ctx, t.onChain("-C", match...)...)
	if err != nil {
		return err
	}
	property := ruleIn(t.chain) + shellwords.Join(match)
	observed := t.plannedRule(ctx, property, presence(out.Code == 0))
	var place []string
	switch {
	case observed == t.State:
		return nil
	case t.State == change.Absent:
		t.add(property, observed, t.State, transport.Script(deleteEveryCopy, slices.Concat(t.program, t.onChain("-D", match...))...))
		return nil
	case t.Action == "append":
		place = t.onChain("-A")
	case t.RuleNumber == "":
		place = t.onChain("-I")
	default:
		place = t.onChain("-I", t.RuleNumber)
	}
	t.add(property, observed, t.State, slices.Concat(t.program, place, complete.words(t.version)))
	return nil
}

func (t *table) subject() change.Subject {
	return change.Subject{Kind: change.Setting, Name: t.program[0] + " table " + t.Table}
}

func (t *table) add(property, observed, wanted string, argv []string) {
	step := propertyStep(t.subject(), property, observed, wanted, argv)
	step.Report = func(_ context.Context, done change.Done, result *modules.Result) error {
		if done.Last().Code == 0 {
			return done.Err
		}
		return reportFailure(done.Last(), result)
	}
	t.plan.Steps = append(t.plan.Steps, step)
}

// reportFailure gives a result the fields of a command that failed, and returns its complaint.
func reportFailure(out hostcmd.Output, result *modules.Result) error {
	if out.Code == 0 {
		return errors.New("an earlier task deletes the chain")
	}
	out.Report(result)
	result.Set("cmd", shellwords.Join(out.Argv))
	out.Stderr = strings.TrimSpace(out.Stderr)
	return out.Complaint()
}
