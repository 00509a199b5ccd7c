package firewall

import (
	"context"
	_ "embed"
	"encoding/xml"
	"maps"
	"slices"
	"strings"
	"unicode"

	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
)

//go:embed firewalld_file.sh
var fileScript string

// readFile takes the permanent settings from the zone's file, if that leaves no doubt that the entry has to be changed.
// firewall-offline-cmd loads all zones whenever it starts, and will judge them when it makes the change. Only it can say
// that there is nothing to do, since it may refuse a file that looks right.
func (z *zone) readFile(ctx context.Context, e entry) (bool, error) {
	out, err := hostcmd.Look(ctx, z.host, transport.Script(fileScript, z.name)...)
	if err != nil || out.Code != 0 {
		return false, err
	}
	name, text, _ := strings.Cut(out.Stdout, "\n")
	list, isDue := dueIn(text, e)
	if isDue {
		z.name, z.settings[permanent], z.settled[permanent] = name, settings{e.label: list}, true
	}
	return isDue, nil
}

// storedDefaultTarget is how a zone's file may spell the default target.
const storedDefaultTarget = "{chain}_{zone}"

// element is a part of a zone's file.
type element struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Children []element  `xml:",any"`
}

func (el element) attr(name string) string {
	if i := slices.IndexFunc(el.Attrs, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return el.Attrs[i].Value
	}
	return ""
}

// heldBy lists the elements that firewalld itself writes inside each other one.
var heldBy = map[string][]string{
	"zone": {
		"short", "description", "interface", "source", "service", "port", "protocol", "source-port", "forward-port", "icmp-block",
		"icmp-block-inversion", "masquerade", "forward", "rule",
	},
	"rule": {
		"source", "destination", "service", "port", "protocol", "source-port", "forward-port", "icmp-block", "icmp-type", "masquerade",
		"tcp-mss-clamp", "log", "nflog", "audit", "accept", "reject", "drop", "mark",
	},
	"log": {"limit"}, "nflog": {"limit"}, "audit": {"limit"}, "accept": {"limit"}, "reject": {"limit"}, "drop": {"limit"}, "mark": {"limit"},
}

// isRegular reports whether firewalld could have written the element. It reads others in ways of its own: a misplaced
// element may count, or hide those that follow, and a repeated one may be skipped, or void its rule.
func (el element) isRegular() bool {
	name := el.XMLName.Local
	for i, child := range el.Children {
		isRepeated := name != "zone" && slices.ContainsFunc(el.Children[:i], func(other element) bool { return other.XMLName == child.XMLName })
		if isRepeated || !slices.Contains(heldBy[name], child.XMLName.Local) || !child.isRegular() {
			return false
		}
	}
	return el.XMLName.Space == "" && !slices.ContainsFunc(el.Attrs, func(a xml.Attr) bool { return a.Name.Space != "" || hasControls(a.Value) })
}

// hasControls finds the characters that firewalld drops from a rule's text, and those that XML reads as spaces.
func hasControls(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

// dueIn reports whether a zone's file is sure to differ from the entry, and returns what it has of the entry's kind.
func dueIn(file string, e entry) (list []string, isDue bool) {
	var top element
	// A document type can give attributes defaults, which encoding/xml ignores.
	if strings.Contains(file, "<!DOCTYPE") || xml.Unmarshal([]byte(file), &top) != nil || top.XMLName.Local != "zone" || !top.isRegular() {
		return nil, false
	}
	switch e.kind {
	case zoneKind:
		return nil, false
	case targetKind:
		target := top.attr("target")
		if target == "" || target == storedDefaultTarget {
			target = defaultTarget
		}
		return []string{target}, target != e.newTarget() && (e.wanted || target == e.value)
	case richRuleKind:
		return dueAmongRules(top.Children, e)
	}
	for _, child := range top.Children {
		if child.XMLName.Local != e.word {
			continue
		}
		text, isPlain := child.listed(e.kind)
		if !isPlain {
			return nil, false
		}
		list = append(list, text)
	}
	// firewalld merges ports that overlap as it reads them.
	if e.kind == portKind && !standsAlone(list, e.value) || e.kind == portForwardKind && !isPlainForward(e.value) {
		return nil, false
	}
	return list, slices.ContainsFunc(list, e.isSpelled) != e.wanted
}

// listed returns the element as firewall-cmd would list it, unless firewalld might respell or ignore it.
func (el element) listed(k *kind) (text string, isPlain bool) {
	switch {
	case k.isSwitch:
		return switchedOn, len(el.Attrs) == 0
	case k == portKind:
		return el.attr("port") + "/" + el.attr("protocol"), true
	case k == portForwardKind:
		text = listedForward(el.attr("port"), el.attr("protocol"), el.attr("to-port"), el.attr("to-addr"))
		return text, isPlainForward(text)
	case len(el.Attrs) != 1:
		return "", false
	}
	only := el.Attrs[0]
	if only.Name.Local == "ipset" {
		return "ipset:" + only.Value, true
	}
	return only.Value, only.Name.Local != "mac"
}

// ruleFields is a rich rule in a form that both its text and its XML can take. It has a key for each element, such as
// "port", and one for each attribute, such as "port protocol".
type ruleFields map[string]string

// verbatimFields are those whose values firewalld never respells, adds or leaves out.
var verbatimFields = []string{
	"source address", "destination address", "source ipset", "service name", "port port", "port protocol", "source-port port",
	"protocol value", "icmp-block name", "icmp-type name", "forward-port port", "log prefix",
}

var ruleActions = []string{"accept", "reject", "drop", "mark"}

func dueAmongRules(elements []element, e entry) (list []string, isDue bool) {
	// In a rule's text, invert=false inverts too.
	if hasControls(strings.TrimSpace(e.value)) || strings.Contains(e.value, "invert=") {
		return nil, false
	}
	own := fieldsOfText(e.value)
	for _, el := range elements {
		if el.XMLName.Local != "rule" {
			continue
		}
		fields := ruleFields{}
		if fields.add(el, ""); maps.Equal(fields, own) {
			return []string{e.value}, !e.wanted
		} else if e.wanted && !fields.surelyDiffer(own) {
			return nil, false
		}
	}
	return nil, e.wanted
}

func (f ruleFields) add(el element, parent string) {
	name := fieldName(el.XMLName.Local, parent)
	f[name] = ""
	for _, attr := range el.Attrs {
		f[name+" "+attr.Name.Local] = attr.Value
	}
	for _, child := range el.Children {
		f.add(child, name)
	}
}

// fieldName tells apart the limits of a rule's log and of its action.
func fieldName(name, before string) string {
	if name == "limit" {
		return before + " limit"
	}
	return name
}

func fieldsOfText(rule string) ruleFields {
	fields, name := ruleFields{}, ""
	for _, word := range ruleWords(rule) {
		if key, text, isAttr := strings.Cut(word, "="); isAttr {
			fields[name+" "+key] = text
			// A limit has one attribute, and the next is its owner's again.
			name = strings.TrimSuffix(name, " limit")
		} else if word == "NOT" {
			fields[name+" invert"] = "True"
		} else {
			name = fieldName(word, name)
			fields[name] = ""
		}
	}
	return fields
}

func (f ruleFields) surelyDiffer(other ruleFields) bool {
	return slices.ContainsFunc(verbatimFields, func(key string) bool { return f[key] != other[key] }) ||
		slices.ContainsFunc(ruleActions, func(action string) bool {
			_, own := f[action]
			_, others := other[action]
			return own != others
		})
}
