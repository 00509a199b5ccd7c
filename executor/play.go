package executor

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"goplay/internal/diag"
	"goplay/internal/output/event"
	"goplay/internal/value"
	"goplay/modules"
	"goplay/parser"
)

// play is a parsed play, together with what is evaluated once for all its batches.
type play struct {
	*parser.Play
	runner *Runner
	// base is what tasks see of the play before any host has left it.
	base *playState
	// varsFiles maps the name of an entry of vars_files to its *value.Map.
	varsFiles sync.Map

	name string
	// publicName is set when name holds a secret.
	publicName string
	patterns   []string
	// hosts is in the inventory's order. ordered has the same hosts, sorted as the order keyword asks.
	hosts, ordered []*host
	serial         []any
	strategy       strategy
	forceHandlers  bool
	// maxFailed is max_fail_percentage, or negative.
	maxFailed float64
	// gather is gather_facts, or nil.
	gather any
	// mayHaveEnded is, in a plan, an end_play task that may keep the later batches from running.
	mayHaveEnded *diag.Decider

	// The remaining fields are used by the warning about a host's position in a list.
	order           string
	batches         int
	lostAny         atomic.Bool
	fullList        func() fullList
	sortedPositions func() map[string]int
	warnedAt        sync.Map
}

type strategy string

const (
	linear     strategy = "linear"
	free       strategy = "free"
	hostPinned strategy = "host_pinned"
)

func (r *Runner) newPlay(written *parser.Play) *play {
	p := &play{Play: written, runner: r}
	p.base = newPlayState(written.Roles)
	p.fullList, p.sortedPositions = sync.OnceValue(p.findFullList), sync.OnceValue(p.findSortedPositions)
	return p
}

// preparePlay evaluates the play's own keywords and finds its hosts.
func (r *Runner) preparePlay(ctx context.Context, written *parser.Play) (*play, error) {
	p := r.newPlay(written)
	view, err := p.viewWithoutHost(ctx, &written.Context)
	if err != nil {
		return nil, err
	}
	k := keywords{view: view}
	p.patterns = k.texts(written.Hosts)
	p.serial = k.list(written.Serial)
	p.forceHandlers = k.flag(written.ForceHandlers, r.config.ForceHandlers)
	p.maxFailed = k.percentage(written.MaxFailPercentage)
	if written.GatherFacts != nil {
		p.gather = k.flag(written.GatherFacts, true)
	}
	p.order = k.text(written.Order, "inventory")
	strategyName := k.text(written.Strategy, r.config.Strategy)
	if k.err != nil {
		failure := diag.At(written.Pos, k.err)
		failure.Kind = diag.Syntax
		return nil, failure
	}
	p.name = cmp.Or(view.name(written.Name), strings.Join(p.patterns, ","))
	if view.repeatsSecret(p.name) {
		p.publicName = "the play at line " + strconv.Itoa(written.Pos.Line)
	}
	if p.strategy, err = chooseStrategy(strategyName, written); err != nil {
		return nil, err
	}
	selected, err := r.options.Inventory.Select(p.patterns...)
	if err != nil {
		return nil, diag.At(written.Hosts.Pos, err)
	}
	for _, entry := range selected {
		p.hosts = append(p.hosts, r.host(entry.Name))
	}
	p.base.all = hostNames(p.hosts)
	if p.ordered, err = inOrder(p.hosts, p.order); err != nil {
		return nil, diag.At(written.Order.Pos, err)
	}
	return p, nil
}

// chooseStrategy also accepts the names of Mitogen's strategies, which are only faster versions of Ansible's.
func chooseStrategy(name string, written *parser.Play) (strategy, error) {
	chosen := strategy(strings.TrimPrefix(modules.ShortName(name), "mitogen_"))
	if chosen == "mitogen" {
		return linear, nil
	}
	if slices.Contains([]strategy{linear, free, hostPinned}, chosen) {
		return chosen, nil
	}
	pos := written.Pos
	if written.Strategy != nil {
		pos = written.Strategy.Pos
	}
	return "", diag.Errorf(diag.Unsupported, pos, "goplay does not support the strategy %q", name).
		WithHint("use linear, free or host_pinned")
}

func inOrder(hosts []*host, order string) ([]*host, error) {
	hosts = slices.Clone(hosts)
	switch order {
	case "inventory", "reverse_inventory":
	case "sorted", "reverse_sorted":
		slices.SortFunc(hosts, func(a, b *host) int { return strings.Compare(a.name, b.name) })
	case "shuffle":
		rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	default:
		return nil, diag.Errorf(diag.Usage, diag.Pos{}, "invalid 'order' specified for inventory hosts: %s", order).
			WithHint("use inventory, reverse_inventory, sorted, reverse_sorted or shuffle")
	}
	if strings.HasPrefix(order, "reverse_") {
		slices.Reverse(hosts)
	}
	return hosts, nil
}

// splitBatches cuts hosts by the sizes of serial, the last of which repeats.
func splitBatches(hosts []*host, serial []any) ([][]*host, error) {
	var batches [][]*host
	for total := len(hosts); len(hosts) > 0; {
		size := len(hosts)
		if len(serial) > 0 {
			wanted, err := batchSize(serial[min(len(batches), len(serial)-1)], total)
			if err != nil {
				return nil, err
			} else if wanted > 0 {
				size = min(size, wanted)
			}
		}
		batches, hosts = append(batches, hosts[:size]), hosts[size:]
	}
	return batches, nil
}

func batchSize(written any, total int) (int, error) {
	if digits, isShare := strings.CutSuffix(value.Str(written), "%"); isShare {
		if percent, err := strconv.ParseFloat(strings.TrimSpace(digits), 64); err == nil {
			return max(1, int(percent/100*float64(total))), nil
		}
	} else if size, ok := modules.ToInt(written); ok {
		return size, nil
	} else if size, ok := written.(float64); ok {
		return int(size), nil
	}
	return 0, diag.Errorf(diag.Syntax, diag.Pos{}, "serial takes numbers and percentages, not %s", value.Repr(written))
}

// run runs each batch, and reports whether the playbook goes on.
func (p *play) run(ctx context.Context, start *startAt) (goOn bool, err error) {
	batches, err := splitBatches(p.ordered, p.serial)
	if err != nil {
		return false, diag.At(p.Serial.Pos, err)
	}
	if len(p.patterns) != 1 || !isLocalName(p.patterns[0]) {
		p.runner.leavesController = true
	}
	if len(batches) == 0 {
		p.announce(ctx, 1)
		p.runner.emit(event.NoHostsMatched{})
		return true, nil
	}
	p.batches = len(batches)
	for i, h := range p.ordered {
		h.matched, h.position = true, i
	}
	first, reached := start.find(p.Play)
	if !reached {
		p.runner.skipAll(slices.Concat(p.Sections[:]...))
	}
	for i, hosts := range batches {
		p.announce(ctx, i+1)
		if !reached {
			continue
		}
		b := p.newBatch(hosts, first)
		err := b.run(ctx)
		b.warnOfLostHandlers(context.WithoutCancel(ctx), err)
		b.reportStopped(ctx, err)
		for _, h := range hosts {
			h.ended = false
		}
		p.runner.aborted = b.aborted
		if why := b.whyItEnds(ctx, err); why != "" {
			p.reportNotBegun(slices.Concat(batches[i+1:]...), why)
			return false, err
		} else if b.playEnded {
			break
		}
	}
	return true, nil
}

func (p *play) announce(ctx context.Context, batch int) {
	check := p.runner.options.Check
	if view, err := p.viewWithoutHost(ctx, &p.Context); err == nil {
		// A check_mode that needs a host's variables is evaluated by each task.
		k := keywords{view: view}
		check = k.flag(p.CheckMode, check)
	}
	p.runner.emit(event.PlayStart{Play: &event.Play{
		Name: p.name, PublicName: p.publicName, Pattern: strings.Join(p.patterns, ","), Pos: p.Pos, Check: check, Batch: batch, Lockstep: p.strategy == linear,
		Keywords: p.keywordsOfPlay(ctx),
	}})
}
