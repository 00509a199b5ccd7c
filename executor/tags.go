package executor

import (
	"context"
	"slices"

	"goplay/parser"
)

// tagsOf returns the sorted tags that apply in a context.
func (p *play) tagsOf(ctx context.Context, c *parser.Context) ([]string, error) {
	var tags []string
	var k keywords
	for i := range c.Tags {
		if tag, isFixed := c.Tags[i].Value.(string); isFixed {
			tags = append(tags, tag)
			continue
		}
		if k.view == nil {
			if k.view, k.err = p.viewWithoutHost(ctx, c); k.err != nil {
				break
			}
		}
		computed := k.texts(&c.Tags[i])
		p.runner.history.sawTags(computed)
		tags = append(tags, computed...)
	}
	slices.Sort(tags)
	return slices.Compact(tags), k.err
}

// selects reports whether --tags and --skip-tags let a task run. They do not apply to handlers.
func (p *play) selects(ctx context.Context, task *parser.Task) (bool, error) {
	if task.Handler {
		return true, nil
	}
	tags, err := p.tagsOf(ctx, &task.Context)
	return selectedByTags(tags, p.runner.config.Tags, p.runner.config.SkipTags), err
}

// selectsAny reports whether the tags select anything below nodes: a task, or a role, even an empty one. It ignores
// errors, which are reported when the task is reached.
func (p *play) selectsAny(ctx context.Context, nodes []parser.Node) bool {
	return slices.ContainsFunc(nodes, func(node parser.Node) bool {
		if block, ok := node.(*parser.Block); ok {
			return block.Role != nil || p.selectsAny(ctx, slices.Concat(block.Body, block.Rescue, block.Always))
		}
		selected, err := p.selects(ctx, node.(*parser.Task))
		return selected || err != nil
	})
}

func selectedByTags(tags, only, skip []string) bool {
	if len(tags) == 0 {
		tags = []string{"untagged"}
	}
	named := func(list []string) bool {
		return slices.ContainsFunc(tags, func(tag string) bool { return slices.Contains(list, tag) })
	}
	tagged := !slices.Equal(tags, []string{"untagged"})
	always, never := slices.Contains(tags, "always"), slices.Contains(tags, "never")
	broadly := len(only) == 0 || slices.Contains(only, "all") || tagged && slices.Contains(only, "tagged")
	switch {
	case !always && !named(only) && (never || !broadly):
		return false
	case slices.Contains(skip, "all"):
		return always && !slices.Contains(skip, "always")
	}
	return !named(skip) && (!tagged || !slices.Contains(skip, "tagged"))
}
