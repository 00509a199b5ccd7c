package firewall

import (
	"maps"
	"slices"
	"strconv"
	"testing"
)

const (
	sampleListing = "public (default, active)\n  target: %%REJECT%%\n  ports: 80/tcp 161-162/udp\n  forward: yes\n" +
		"  forward-ports: \n\tport=53:proto=udp:toport=:toaddr=2001:db8::1\n" +
		"  rich rules: \n\trule service name=\"ftp\" log prefix=\"a:  b\"\n\trule protocol value=\"gre\" drop\n"
	sampleReply = `{"type":"a{sv}","data":[{"target":{"type":"s","data":"%%REJECT%%"},"forward":{"type":"b","data":true},` +
		`"ports":{"type":"a(ss)","data":[["80","tcp"],["161-162","udp"]]},"ingress_priority":{"type":"i","data":0},` +
		`"forward_ports":{"type":"a(ssss)","data":[["53","udp","","2001:db8::1"]]},` +
		`"rules_str":{"type":"as","data":["rule service name=\"ftp\" log prefix=\"a:  b\"","rule protocol value=\"gre\" drop"]}}]}`
)

func TestTheBusAndTheListingAgree(t *testing.T) {
	name, listed := parseListing(sampleListing)
	if replied := parseReply(sampleReply); name != "public" || len(listed) != 5 || !maps.EqualFunc(listed, replied, slices.Equal) {
		t.Errorf("zone %q is listed as %q, and the bus gives %q", name, listed, replied)
	}
}

func TestOtherOutputIsNoEmptyZone(t *testing.T) {
	for _, output := range []string{"", "success\n", "{}", `{"data":[{}]}`, `{"data":[{"target":{"type":"s","data":"DROP"},"ports":{"type":"a(ii)"}}]}`} {
		if _, listed := parseListing(output); listed != nil || parseReply(output) != nil {
			t.Errorf("%q is taken for a zone", output)
		}
	}
}

func TestPortsThatFirewalldLeavesAsWritten(t *testing.T) {
	list := []string{"80/tcp", "8080-8090/tcp", "domain/udp"}
	for port, want := range map[string]bool{
		"80/tcp": true, "81/tcp": true, "8091-8099/tcp": true, "8085/sctp": true, "8080-8090/tcp": true,
		"8085/tcp": false, "8090-8099/tcp": false, "54/udp": false, "ssh/tcp": false, "081/tcp": false, "91-90/tcp": false, "90-90/tcp": false, "65536/tcp": false,
	} {
		if got := standsAlone(list, port); got != want {
			t.Errorf("%s stands alone: %v, want %v", port, got, want)
		}
	}
}

const sampleFile = `<zone target="DROP"><service name="ssh"/><port port="80" protocol="tcp"/><port port="70-79" protocol="udp"/>
<port port="75-85" protocol="udp"/><source ipset="office"/><masquerade enabled="no"/><!-- <service name="http"/> -->
<rule family="ipv4"><source address="10.0.0.1" invert="True"/><service name="ftp"/><log><limit value="1/m"/></log><accept/></rule></zone>`

func TestTheFileDecidesOnlyWhatIsSureToBeDue(t *testing.T) {
	const rule = "rule family=ipv4 source not address=10.0.0.1 service name=ftp log limit value=1/minute "
	for e, want := range map[entry]bool{
		{serviceKind, "http", true}: true, {serviceKind, "ftp", true}: true, {serviceKind, "ssh", false}: true,
		{serviceKind, "ssh", true}: false, {serviceKind, "http", false}: false,
		{portKind, "81/tcp", true}: true, {portKind, "80/tcp", false}: true, {portKind, "http/tcp", true}: false,
		{portKind, "70-85/udp", true}: false, {portKind, "70-79/udp", false}: false,
		{sourceKind, "ipset:office", false}: true, {sourceKind, "ipset:office", true}: false,
		{masqueradeKind, switchedOn, false}: false, {forwardKind, switchedOn, true}: true,
		{targetKind, "ACCEPT", true}: true, {targetKind, "DROP", false}: true, {targetKind, "DROP", true}: false, {targetKind, "ACCEPT", false}: false,
		{richRuleKind, rule + "drop", true}: true, {richRuleKind, rule + "accept", false}: true, {richRuleKind, rule + "accept", true}: false,
		{richRuleKind, rule + "accept limit value=1/m", true}: false, {richRuleKind, rule + "drop", false}: false,
		{zoneKind, "", false}: false,
	} {
		if _, got := dueIn(sampleFile, e); got != want {
			t.Errorf("%s %q, wanted %v: due is %v", e.option, e.value, e.wanted, got)
		}
	}
	for _, file := range []string{"", "<zone>", "<policy/>"} {
		if _, isDue := dueIn(file, entry{serviceKind, "ssh", true}); isDue {
			t.Errorf("%q is taken for a zone", file)
		}
	}
}

func TestAnIrregularFileDecidesNothing(t *testing.T) {
	for _, content := range []string{
		`<service name="ssh"><service name="http"/></service>`,
		`<accept/>`,
		`<rule><forward/></rule>`,
		`<rule><log prefix="x"/><log prefix="y"/></rule>`,
		"<rule><log prefix='a\nb'/></rule>",
		`<x:service name="ssh"/>`,
	} {
		if _, isDue := dueIn("<zone>"+content+"</zone>", entry{serviceKind, "http", true}); isDue {
			t.Errorf("%s is taken at its word", content)
		}
	}
	if _, isDue := dueIn(`<!DOCTYPE zone [<!ATTLIST zone target CDATA "DROP">]><zone/>`, entry{targetKind, "DROP", true}); isDue {
		t.Error("a document type is ignored")
	}
}

func FuzzZone(f *testing.F) {
	f.Add(sampleFile)
	f.Add(sampleListing)
	f.Add(sampleReply)
	f.Fuzz(func(t *testing.T, output string) {
		if name, listed := parseListing(output); listed != nil && name == "" {
			t.Error("a zone without a name")
		}
		(&zone{scopes: []scope{running}}).readReplies("public\n" + output)
		for _, k := range listedKinds {
			_, toAdd := dueIn(output, entry{k, "80/tcp", true})
			if _, toRemove := dueIn(output, entry{k, "80/tcp", false}); toAdd && toRemove {
				t.Errorf("a %s is both there and missing", k.option)
			}
		}
		dueIn(sampleFile, entry{richRuleKind, output, true})
	})
}

func FuzzPort(f *testing.F) {
	f.Add("8080-8090/tcp")
	f.Add("port=80:proto=tcp:toport=:toaddr=::1")
	f.Fuzz(func(t *testing.T, text string) {
		isPlainForward(text)
		ports, ok := parsePort(text)
		written := strconv.Itoa(ports.first)
		if ports.last != ports.first {
			written += "-" + strconv.Itoa(ports.last)
		}
		if ok && written+"/"+ports.protocol != text {
			t.Errorf("%q is taken for %v", text, ports)
		}
	})
}
