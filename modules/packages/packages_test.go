package packages

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestPending(t *testing.T) {
	missing := standing{name: "a", operand: "a=2", wanted: "2"}
	current := standing{name: "a", operand: "a=2", wanted: "2", installed: "2", satisfied: true}
	behind := standing{name: "a", operand: "a=2", wanted: "2", installed: "1", satisfied: true}
	wrong := standing{name: "a", operand: "a=2", wanted: "2", installed: "3"}
	for _, c := range []struct {
		have          standing
		state         string
		onlyInstalled bool
		want          string
	}{
		{missing, present, false, "a is not installed"},
		{missing, latest, true, ""},
		{missing, absent, false, ""},
		{current, latest, false, ""},
		{current, absent, false, "a: 2 is installed, wanted absent"},
		{behind, present, false, ""},
		{behind, latest, true, "a: version 1, wanted 2"},
		{wrong, present, false, "a: version 3, wanted 2"},
		{wrong, absent, false, ""},
	} {
		operands, steps := pending([]standing{c.have}, c.state, c.onlyInstalled)
		reason := ""
		for _, step := range steps {
			reason += step.Why()
		}
		if reason != c.want || slices.Contains(operands, "a=2") != (c.want != "") {
			t.Errorf("%+v in state %s: got %q for %v, want %q", c.have, c.state, reason, operands, c.want)
		}
	}
}

func TestVersionOrders(t *testing.T) {
	python := func(a, b string) int { return slices.CompareFunc(pythonOrder(a), pythonOrder(b), compareDebianPart) }
	for name, c := range map[string]struct {
		compare   func(a, b string) int
		ascending string
	}{
		"debian": {compareDebian, "1.0~~ 1.0~rc1 1.0 1.0-1 1.0-1+b1 1.0-2 1.0-10 1.0a 1.0+git 1.0.1 1.9 1.10 99999999999999999999 1:0.1"},
		"rpm":    {compareRPM, "1.0~rc1 1.0 1.0^git 1.0a 1.0.1 1.9 1.10 2"},
		"python": {python, "1.0.dev1 1.0a1.dev1 1.0a1 1.0b2 1.0rc1 1.0 1.0.post1 1.0.1 1.9 1.10 1!0.1"},
	} {
		versions := strings.Fields(c.ascending)
		for i, a := range versions {
			for j, b := range versions {
				if got := c.compare(a, b); got != cmp.Compare(i, j) {
					t.Errorf("%s: %s against %s gives %d", name, a, b, got)
				}
			}
		}
	}
}

const policyText = `libc6:i386:
  Installed: 2.36-9
  Candidate: 2.36-10
  Version table:
     1:2.40-1 100
        100 http://deb.example/debian backports/main i386 Packages
     2.36-10 500
        500 http://deb.example/debian stable/main i386 Packages
 *** 2.36-9 1001
       1001 http://deb.example/debian old/main i386 Packages
        100 /var/lib/dpkg/status
awk:
  Installed: (none)
  Candidate: (none)
  Version table:
`

func TestParsePolicy(t *testing.T) {
	offers := parsePolicy(policyText)
	want := map[string]*aptOffer{"awk": {}, "libc6:i386": {
		candidate: "2.36-10", versions: []string{"1:2.40-1", "2.36-10", "2.36-9"}, installedFrom: "http://deb.example/debian old/main i386 Packages",
	}}
	if !reflect.DeepEqual(offers, want) {
		t.Fatalf("got %+v", offers["libc6:i386"])
	}
	for spec, best := range map[string]string{"a": "2.36-10", "a=2.36-9": "2.36-9", "a=1:*": "1:2.40-1", "a>=2.36": "2.36-10", "a>=3": "", "a=2.36": ""} {
		if got := offers["libc6:i386"].best(parseDebSpec(spec)); got != best {
			t.Errorf("%s: got %q, want %q", spec, got, best)
		}
	}
}

func TestParseDpkg(t *testing.T) {
	state := parseDpkg(map[string]string{
		"architecture": "amd64",
		"automatic":    "Package: lib\nArchitecture: i386\nAuto-Installed: 1",
		"packages": "lib\tamd64\t1\tdeinstall ok config-files\nlib\ti386\t1\thold ok installed\n" +
			"half\tall\t1\tinstall ok half-configured\nmawk\tamd64\t1\tinstall ok triggers-pending",
	})
	for name, want := range map[string][3]bool{
		"lib:amd64": {false, false, false}, "lib:i386": {true, true, true}, "half": {false, true, false}, "mawk": {false, true, false}, "unknown": {},
	} {
		p := state.packages[state.key(name)]
		if got := [3]bool{p.isInstalled(), p.hasFiles(false), state.automatic[state.key(name)]}; got != want {
			t.Errorf("%s: installed, has files and automatic are %v, want %v", name, got, want)
		}
	}
}

func TestAptActed(t *testing.T) {
	for output, want := range map[string]bool{
		"0 upgraded, 0 newly installed, 0 to remove and 12 not upgraded.":                                  false,
		"0 packages upgraded, 0 newly installed, 0 to remove and 0 not upgraded.":                          false,
		"10 upgraded, 0 newly installed, 0 to remove and 0 not upgraded.":                                  true,
		"0 upgraded, 0 newly installed, 1 downgraded, 0 to remove and 0 not upgraded.":                     true,
		"0 upgraded, 0 newly installed, 0 to remove and 0 not upgraded.\n1 not fully installed or removed": true,
		"Del foo 1.0 [1 kB]": true,
	} {
		if aptActed().MatchString(output) != want {
			t.Errorf("%q: want %v", output, want)
		}
	}
}

func TestEditSources(t *testing.T) {
	const source = "deb http://a b c"
	for _, c := range []struct {
		before      string
		keep, found bool
		after       string
	}{
		{"## note\ndeb  http://a b c # why\r\n", true, true, "## note\ndeb  http://a b c # why\r\n"},
		{"#deb http://a b c #why", true, true, source + " # why\n"},
		{"deb http://a b c d\n", true, false, "deb http://a b c d\n"},
		{"## note\n" + source + "\n# " + source + "\n", false, true, "## note\n# " + source + "\n"},
	} {
		if after, found := editSources(c.before, source, c.keep); after != c.after || found != c.found {
			t.Errorf("%q: got %q, %v", c.before, after, found)
		}
	}
}

func TestNames(t *testing.T) {
	for _, c := range [][2]string{
		{sourceFileName("deb [arch=amd64 signed-by=/k] https://u:p@dl.example.com/linux/debian stable main"), "dl_example_com_linux_debian"},
		{sourceFileName("ppa:team/php-8_jammy"), "ppa_team_php_8_jammy"},
		{keyserverURL("keys.example", "AB"), "http://keys.example:11371/pks/lookup?op=get&options=mr&search=0xAB"},
		{keyserverURL("hkps://keys.example", "AB"), "https://keys.example/pks/lookup?op=get&options=mr&search=0xAB"},
		{strings.Join(rejoinRequirements([]string{"a[x", "y]>1", " <2", "b,~/c"}), " "), "a[x,y]>1,<2 b ~/c"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestPipStandings(t *testing.T) {
	for spec, want := range map[string]bool{
		"My.Pkg": true, "my-pkg[x]==1.4.0": true, "my-pkg>=1,<1.4": false, "my-pkg~=1.2": true, "my-pkg~=1.2.0": false,
		"my-pkg==1.*": true, "my-pkg!=1.4.*": false, "my-pkg>1.4rc1": true, "other": false,
	} {
		if got := pipStandings([]string{spec}, "my_pkg==1.4\n")[0].satisfied; got != want {
			t.Errorf("%s: satisfied is %v", spec, got)
		}
	}
}

func TestRPMMatch(t *testing.T) {
	const java = "java-11\t1\t2.0\t3.el9\tx86_64"
	state := rpmState{parseRPMs(java), map[string]string{
		"provides jre": java, "versions jre": "java-11\t1:2.0-3.el9\njre\t11", "provides /bin/java": java,
		"provides java-11": java, "versions java-11": "java-11\t1:2.0-3.el9\njre\t11",
	}}
	for want, specs := range map[rpmMatch][]string{
		exactly:      {"java-11", "java-11.x86_64", "java-11-1:2.0-3.el9", "java-11-2.*", "java-11>=3", "java-11 = 1:2.0", "jre >= 8", "/bin/java"},
		byProviding:  {"jre"},
		byBeingNewer: {"java-11-1.5", "java-11-2.0-2.el9.x86_64"},
		unmatched:    {"java-11-3", "java", "java-11.i686", "java-11-1.5-1.i686", "java-11-1.*", "java-11 < 2", "java-11 > 1:2.0", "jre > 11"},
	} {
		for _, spec := range specs {
			if _, got := state.match(spec); got != want {
				t.Errorf("%s: match is %d, want %d", spec, got, want)
			}
		}
	}
}

const transactionText = ` Package    Arch    Version    Repository    Size
=====
Upgrading:
 app        noarch  0:2.0-1    test          6.0 KiB
   replacing app noarch 0:1.0-1 test         6.0 KiB
Installing weak dependencies:
 a-name-that-is-too-long
            x86_64  1:1.0-1.el9  test        12 k
Installing for group install "Web Server":
 new        noarch  2-1        test          6 k
     replacing  gone.noarch 1-1
Removing dependent packages:
 old        noarch  1-1        @test         0
Skipping packages with broken dependencies:
 broken     noarch  1-1        test          6 k

Transaction Summary
`

func TestParseTransaction(t *testing.T) {
	want := []string{
		"Installed: app-2.0-1.noarch", "Installed: a-name-that-is-too-long-1:1.0-1.el9.x86_64", "Installed: new-2-1.noarch",
		"Removed: app-1.0-1.noarch", "Removed: gone-1-1.noarch", "Removed: old-1-1.noarch",
	}
	if got := parseTransaction(transactionText, parseRPMs("app\t0\t1.0\t1\tnoarch\ngone\t0\t1\t1\tnoarch")).lines(false); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(policyText, "a>=1:2~b-3")
	f.Add(transactionText, "deb http://a b # c")
	f.Fuzz(func(t *testing.T, text, word string) {
		if compareDebian(text, word) != -compareDebian(word, text) || compareRPM(text, word) != -compareRPM(word, text) {
			t.Error("a version order is not antisymmetric")
		}
		parseTransaction(text, nil)
		parseYumList(text)
		parseProviders(text)
		missingNames(text)
		unknownRepositoryOption(nil, text)
		meets(text, ">=", word)
		parseAnswers(text)
		listDebs(map[string]string{"apt": text, "policy": text, "releases": text})
		parseDpkg(map[string]string{"packages": text, "automatic": text})
		rpmState{installed: parseRPMs(text)}.match(word)
		rejoinRequirements([]string{text})
		pythonAllows(text, "~=", word)
		if source := parseSourceLine(word).source; source != "" {
			once, _ := editSources(text, source, false)
			if twice, _ := editSources(once, source, false); twice != once {
				t.Error("removing a source twice differs from once")
			}
		}
	})
}
