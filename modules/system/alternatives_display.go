package system

import (
	"strconv"
	"strings"

	"goplay/internal/lazy"
)

// linkGroup is what update-alternatives knows of a name. Debian's tool and Red Hat's word it differently.
type linkGroup struct {
	manual        bool
	link, current string
	// followerLinks maps a follower's name to its link. Red Hat's tool tells no links.
	followerLinks map[string]string
	choices       map[string]choice
}

type choice struct {
	family   string
	priority int
	// followers maps a follower's name to its target.
	followers map[string]string
}

// hasRivalOf reports whether another program than path has at least that priority.
func (g linkGroup) hasRivalOf(path string, priority int) bool {
	for other, choice := range g.choices {
		if other != path && choice.priority >= priority {
			return true
		}
	}
	return false
}

var (
	manualLine       = lazy.Regexp(` - (status is )?manual( mode|\.)$`)
	linkLine         = lazy.Regexp(`^link \S+ is (/.*)`)
	followerLinkLine = lazy.Regexp(`^(?:slave|follower) (\S+) is (/.*)`)
	followerLine     = lazy.Regexp(`^(?:slave|follower) (\S+): (/.*)`)
	choiceLine       = lazy.Regexp(`^(/.*) - (?:family (\S+) )?priority (-?\d+)`)
)

// parseLinkGroup reads the output of --display.
func parseLinkGroup(display string) linkGroup {
	group := linkGroup{followerLinks: map[string]string{}, choices: map[string]choice{}}
	followers := map[string]string{}
	for line := range strings.Lines(display) {
		line = strings.TrimSpace(line)
		if target, ok := strings.CutPrefix(line, "link currently points to "); ok {
			group.current = target
		} else if match := linkLine().FindStringSubmatch(line); match != nil {
			group.link = match[1]
		} else if match := followerLinkLine().FindStringSubmatch(line); match != nil {
			group.followerLinks[match[1]] = match[2]
		} else if match := followerLine().FindStringSubmatch(line); match != nil {
			followers[match[1]] = match[2]
		} else if match := choiceLine().FindStringSubmatch(line); match != nil {
			priority, _ := strconv.Atoi(match[3]) // the pattern admits only digits
			followers = map[string]string{}
			group.choices[match[1]] = choice{family: match[2], priority: priority, followers: followers}
		} else if manualLine().MatchString(line) {
			group.manual = true
		}
	}
	return group
}
