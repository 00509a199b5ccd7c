package system

import (
	"context"
	"strconv"
	"strings"

	"goplay/internal/host/hostcmd"
	"goplay/internal/host/transport"
	"goplay/internal/lazy"
)

// ufwRule holds the options of ufw that describe one rule.
type ufwRule struct {
	Rule         string `arg:"rule" choices:"allow,deny,limit,reject" doc:"What to do with the traffic that the other options describe."`
	Delete       bool   `arg:"delete" doc:"Remove the rule."`
	Route        bool   `arg:"route" doc:"The rule is for forwarded traffic."`
	Insert       *int   `arg:"insert" doc:"The position of a new rule."`
	RelativeTo   string `arg:"insert_relative_to" default:"zero" choices:"zero,first-ipv4,last-ipv4,first-ipv6,last-ipv6" doc:"What insert counts from."`
	Interface    string `arg:"interface" alias:"if" requires:"direction" doc:"The interface, in the rule's direction."`
	InterfaceIn  string `arg:"interface_in" alias:"if_in" doc:"The interface on which traffic comes in."`
	InterfaceOut string `arg:"interface_out" alias:"if_out" doc:"The interface on which traffic goes out."`
	Log          bool   `arg:"log" doc:"Log new connections that match."`
	FromIP       string `arg:"from_ip" alias:"from,src" default:"any" doc:"Source address or network."`
	FromPort     string `arg:"from_port" doc:"Source port."`
	ToIP         string `arg:"to_ip" alias:"dest,to" default:"any" doc:"Destination address or network."`
	ToPort       string `arg:"to_port" alias:"port" doc:"Destination port, or a range such as 6000:6007."`
	Protocol     string `arg:"proto" alias:"protocol" choices:"any,tcp,udp,ipv6,esp,ah,gre,igmp,vrrp" doc:"The protocol."`
	App          string `arg:"name" alias:"app" excludes:"proto" doc:"A profile of /etc/ufw/applications.d."`
	Comment      string `arg:"comment" doc:"A note to keep with the rule."`
}

// words returns ufw's arguments for the rule, if there is one. Each value follows a keyword, so none is read as an option.
func (r *ufwRule) words(ctx context.Context, host transport.Host, direction string) (words []string, err error) {
	if r.Rule == "" {
		return nil, nil
	}
	position, err := r.position(ctx, host)
	flag := func(set bool, word string) {
		if set {
			words = append(words, word)
		}
	}
	pair := func(keywords, text string) {
		if text != "" {
			words = append(append(words, strings.Fields(keywords)...), text)
		}
	}
	flag(r.Route, "route")
	flag(r.Delete, "delete")
	pair("insert", position)
	words = append(words, r.Rule)
	flag(direction != "", direction)
	pair("on", r.Interface)
	pair("in on", r.InterfaceIn)
	pair("out on", r.InterfaceOut)
	flag(r.Log, "log")
	pair("from", r.FromIP)
	pair("port", r.FromPort)
	pair("to", r.ToIP)
	pair("port", r.ToPort)
	pair("proto", r.Protocol)
	pair("app", r.App)
	pair("comment", r.Comment)
	return words, err
}

// position returns the number to insert the rule at, or nothing to append it.
func (r *ufwRule) position(ctx context.Context, host transport.Host) (string, error) {
	switch {
	case r.Insert == nil || r.Delete:
		return "", nil
	case r.RelativeTo == "zero":
		return strconv.Itoa(*r.Insert), nil
	}
	numbered, err := hostcmd.Query(ctx, host, "ufw", "status", "numbered")
	return relativePosition(numbered, r.RelativeTo, *r.Insert), err
}

var numberedRule = lazy.Regexp(`(?m)^\[ *\d+\] .*`)

func relativePosition(numbered, anchor string, offset int) string {
	rules, last4 := numberedRule().FindAllString(numbered, -1), 0
	for i, rule := range rules {
		if !strings.Contains(rule, "(v6)") {
			last4 = i + 1
		}
	}
	anchors := map[string]int{"first-ipv4": 1, "last-ipv4": max(last4, 1), "first-ipv6": last4 + 1, "last-ipv6": max(len(rules), last4+1)}
	if position := anchors[anchor] + offset; position <= len(rules) {
		return strconv.Itoa(position)
	}
	return ""
}
