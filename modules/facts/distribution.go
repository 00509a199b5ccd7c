package facts

import (
	"cmp"
	"slices"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

// distribution is a system as Ansible names it. file and variety say which release file identified it.
type distribution struct {
	name, version, major, minor, release string
	file, variety                        string
}

// families lists the distributions whose family has another name than their own.
var families = map[string][]string{
	"RedHat": {
		"Fedora", "CentOS", "Scientific", "CloudLinux", "OracleLinux", "Amazon", "Virtuozzo", "XenServer", "Alibaba", "EulerOS",
		"openEuler", "AlmaLinux", "Rocky", "TencentOS", "EuroLinux", "Kylin Linux Advanced Server", "MIRACLE",
	},
	"Debian": {
		"Ubuntu", "Raspbian", "Neon", "KDE neon", "Linux Mint", "SteamOS", "Devuan", "Kali", "Cumulus Linux", "Pop!_OS",
		"Parrot", "Pardus GNU/Linux", "Uos", "Deepin", "OSMC", "Linux Mint Debian Edition",
	},
	"Suse":      {"SLES", "SLED", "openSUSE", "openSUSE Tumbleweed", "openSUSE Leap", "openSUSE MicroOS", "SLES_SAP", "SL-Micro"},
	"Archlinux": {"Antergos", "Manjaro"},
	"Gentoo":    {"Funtoo"},
	"Darwin":    {"MacOSX"},
}

func distributionFacts(s *snapshot, facts *value.Map) {
	d := s.distribution()
	family := d.name
	for name, members := range families {
		if slices.Contains(members, d.name) {
			family = name
		}
	}
	add(facts, "distribution", d.name, "distribution_release", d.release, "distribution_version", d.version,
		"distribution_major_version", d.major, "os_family", family)
	addText(facts, "distribution_minor_version", d.minor)
	if d.file != "" {
		add(facts, "distribution_file_path", d.file, "distribution_file_variety", d.variety)
	}
	if d.file != "" && d.file != "/etc/arch-release" { // That file only has to exist, and is not parsed.
		facts.Set("distribution_file_parsed", true)
	}
	if d.variety == "RedHat" && d.name == "RedHat" {
		facts.Set("distribution_file_search_string", "Red Hat")
	} else if d.variety == "OracleLinux" {
		facts.Set("distribution_file_search_string", "Oracle Linux")
	}
}

var (
	codenameInVersion = lazy.Regexp(`\((\D+)\)|,\s*(\D+)`)
	codenameAtEnd     = lazy.Regexp(`\(([^()]+)\)$`)
	dottedVersion     = lazy.Regexp(`\d+(\.\d+)+`)
)

func (s *snapshot) osRelease() map[string]string {
	return settings(cmp.Or(s.file("/etc/os-release"), s.file("/usr/lib/os-release")), "=")
}

func (s *snapshot) distribution() distribution {
	if s.uname.system != "Linux" {
		version := cmp.Or(dottedVersion().FindString(s.uname.release), s.uname.version)
		name := strings.Replace(s.uname.system, "Darwin", "MacOSX", 1)
		return distribution{name: name, version: version, major: part(version, 0), release: s.uname.release}
	}
	release := s.osRelease()
	d := distribution{name: cmp.Or(capitalize(release["ID"]), "OtherLinux"), release: s.codename(release)}
	d.setVersion(release["VERSION_ID"])
	if !s.refineByOwnFile(&d) {
		d.file, d.variety = "/etc/os-release", "NA"
		s.refineByOSRelease(&d, release)
	}
	return d
}

func (d *distribution) setVersion(version string) {
	d.version = cmp.Or(version, "NA")
	d.major = part(d.version, 0)
}

func (s *snapshot) codename(release map[string]string) string {
	if codename, ok := release["VERSION_CODENAME"]; ok {
		return codename
	}
	if codename, ok := release["UBUNTU_CODENAME"]; ok {
		return codename
	}
	if m := codenameInVersion().FindStringSubmatch(release["VERSION"]); m != nil {
		return m[1] + m[2]
	}
	if m := codenameAtEnd().FindStringSubmatch(s.file("/etc/redhat-release")); m != nil {
		return m[1]
	}
	return "NA"
}

// refineByOwnFile handles the distributions that are known by a release file of their own.
func (s *snapshot) refineByOwnFile(d *distribution) bool {
	switch centOS, redHat := s.file("/etc/centos-release"), s.file("/etc/redhat-release"); {
	case s.file("/etc/oracle-release") != "":
		d.name, d.release, d.file, d.variety = "OracleLinux", "NA", "/etc/oracle-release", "OracleLinux"
	case strings.Contains(centOS, "CentOS Stream"):
		d.name, d.release, d.file, d.variety = "CentOS", "Stream", "/etc/centos-release", "CentOS"
	case redHat != "":
		d.name, d.file, d.variety = field(redHat, 0), "/etc/redhat-release", "RedHat"
		if strings.Contains(redHat, "Red Hat") {
			d.name = "RedHat"
		}
		if full := dottedVersion().FindString(redHat); full != "" && (d.name == "CentOS" || d.version == "NA") {
			d.setVersion(part(full, 0) + "." + part(full, 1))
		}
	case s.file("/etc/alpine-release") != "":
		d.name, d.file, d.variety = "Alpine", "/etc/alpine-release", "Alpine"
		d.setVersion(s.file(d.file))
	case s.paths["/etc/arch-release"]:
		d.name, d.file, d.variety = "Archlinux", "/etc/arch-release", "Archlinux"
	default:
		return false
	}
	return true
}

// debianRelatives maps an ID to Ansible's name for it.
var debianRelatives = map[string]string{
	"linuxmint": "Linux Mint", "kali": "Kali", "parrot": "Parrot", "devuan": "Devuan",
	"steamos": "SteamOS", "cumulus-linux": "Cumulus Linux", "uos": "Uos", "deepin": "Deepin",
}

func (s *snapshot) refineByOSRelease(d *distribution, release map[string]string) {
	text := cmp.Or(s.file("/etc/os-release"), s.file("/usr/lib/os-release"))
	switch {
	case strings.Contains(text, "Amazon"):
		d.name, d.variety, d.minor = "Amazon", "Amazon", cmp.Or(part(d.version, 1), "NA")
	case strings.Contains(text, "Arch Linux"):
		d.name, d.variety = "Archlinux", "Archlinux"
	case strings.Contains(strings.ToLower(text), "suse"):
		s.refineSUSE(d, release)
	case strings.Contains(text, "Debian") || strings.Contains(text, "Raspbian"):
		d.name, d.variety = "Debian", "Debian"
		if m := codenameAtEnd().FindStringSubmatch(release["PRETTY_NAME"]); m != nil {
			d.release = m[1]
		}
		point := s.file("/etc/debian_version")
		if d.minor = part(point, 1); point != "" && release["ID"] == "debian" {
			d.setVersion(point)
		}
	case release["ID"] == "flatcar":
		d.name, d.variety = "Flatcar", "Flatcar"
	case strings.Contains(text, "Ubuntu"):
		d.name, d.variety = "Ubuntu", "Debian"
	case debianRelatives[release["ID"]] != "":
		d.name, d.variety = debianRelatives[release["ID"]], "Debian"
	case len(release) == 0:
		d.file = ""
	default:
		d.name = cmp.Or(release["NAME"], d.name)
		if d.version == "NA" {
			d.version = cmp.Or(release["VERSION"], "NA")
		}
	}
}

func (s *snapshot) refineSUSE(d *distribution, release map[string]string) {
	// The release is the service pack.
	d.name, d.variety, d.release = release["NAME"], "SUSE", part(d.version, 1)
	if d.release == "" && strings.Contains(release["PRETTY_NAME"], "Enterprise") {
		d.release = "0"
	}
	if strings.HasSuffix(s.links["/etc/products.d/baseproduct"], "SLES_SAP.prod") {
		d.name = "SLES_SAP"
	}
}

func lsbFacts(s *snapshot, facts *value.Map) {
	file, said := settings(s.file("/etc/lsb-release"), "="), settings(s.sections["lsb_release"], ":")
	id, description, release, codename := file["DISTRIB_ID"], file["DISTRIB_DESCRIPTION"], file["DISTRIB_RELEASE"], file["DISTRIB_CODENAME"]
	if s.printed("lsb_is_os_release") {
		os := s.osRelease()
		id, description = capitalize(os["ID"]), os["PRETTY_NAME"]
		release, codename = cmp.Or(os["VERSION_ID"], "n/a"), cmp.Or(os["VERSION_CODENAME"], "n/a")
	} else if len(said) > 0 {
		id, description, release, codename = said["Distributor ID"], said["Description"], said["Release"], said["Codename"]
	}
	lsb := value.NewMap()
	addText(lsb, "id", id)
	addText(lsb, "description", description)
	addText(lsb, "release", release)
	addText(lsb, "codename", codename)
	addText(lsb, "major_release", part(release, 0))
	facts.Set("lsb", lsb)
}

// part returns the i-th number of a dotted version, or "".
func part(version string, i int) string {
	if parts := strings.Split(version, "."); i < len(parts) {
		return parts[i]
	}
	return ""
}

func capitalize(word string) string {
	first := min(1, len(word))
	return strings.ToUpper(word[:first]) + strings.ToLower(word[first:])
}
