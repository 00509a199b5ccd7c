package facts

import (
	"slices"
	"strings"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

// sign is evidence that a machine is a guest or a host of a virtualization technology.
type sign struct {
	seen             bool
	technology, role string
}

// virtualFacts lists every technology that there is a sign of. The first sign gives the type and the role.
func virtualFacts(s *snapshot, facts *value.Map) {
	signs := slices.Concat(s.containerSigns(), s.firmwareSigns(), s.kernelSigns())
	signs = slices.DeleteFunc(signs, func(x sign) bool { return !x.seen })
	technologies := map[string][]string{}
	for _, x := range signs {
		if !slices.Contains(technologies[x.role], x.technology) {
			technologies[x.role] = append(technologies[x.role], x.technology)
		}
	}
	first := append(signs, sign{technology: "NA", role: "NA"})[0]
	add(facts, "virtualization_type", first.technology, "virtualization_role", first.role,
		"virtualization_tech_guest", value.List(technologies["guest"]), "virtualization_tech_host", value.List(technologies["host"]))
}

var dockerGroup = lazy.Regexp(`/docker(/|-[0-9a-f]+\.scope)`)

func (s *snapshot) containerSigns() []sign {
	cgroup, named, told := s.file("/proc/1/cgroup"), field(s.sections["container"], 0), s.file("/run/systemd/container")
	openVZ := s.paths["/proc/vz"] && !s.paths["/proc/lve"]
	signs := []sign{
		{dockerGroup().MatchString(cgroup), "docker", "guest"},
		{strings.Contains(cgroup, "/lxc/") || strings.Contains(cgroup, "/machine.slice/machine-lxc"), "lxc", "guest"},
		{strings.Contains(cgroup, "/system.slice/containerd.service"), "containerd", "guest"},
		{s.paths["/.dockerenv"] || s.paths["/.dockerinit"], "docker", "guest"},
		{named != "", named, "guest"},
		{openVZ && !s.paths["/proc/bc"], "openvz", "guest"},
		{told != "", told, "guest"},
	}
	contained := slices.ContainsFunc(signs, func(x sign) bool { return x.seen })
	return append(signs, sign{contained, "container", "guest"}, sign{openVZ && s.paths["/proc/bc"], "openvz", "host"})
}

func (s *snapshot) firmwareSigns() []sign {
	product, vendor, bios := s.file(dmiFolder+"product_name"), s.file(dmiFolder+"sys_vendor"), s.file(dmiFolder+"bios_vendor")
	among := func(text string, names ...string) bool { return slices.Contains(names, text) }
	controlsXen := strings.Contains(s.file("/proc/xen/capabilities"), "control_d")
	return []sign{
		{controlsXen, "xen", "host"},
		{s.paths["/proc/xen"] && !controlsXen, "xen", "guest"},
		{among(product, "KVM", "KVM Server", "Bochs", "AHV", "CloudStack KVM Hypervisor"), "kvm", "guest"},
		{vendor == "oVirt", "oVirt", "guest"},
		{vendor == "Red Hat" && s.file(dmiFolder+"product_family") == "RHV", "RHV", "guest"},
		{product == "RHEV Hypervisor", "RHEV", "guest"},
		{strings.HasPrefix(product, "VMware"), "VMware", "guest"},
		{among(product, "OpenStack Compute", "OpenStack Nova"), "openstack", "guest"},
		{bios == "Xen", "xen", "guest"},
		{bios == "innotek GmbH", "virtualbox", "guest"},
		{among(bios, "Amazon EC2", "DigitalOcean", "Hetzner"), "kvm", "guest"},
		{among(vendor, "QEMU", "Amazon EC2", "DigitalOcean", "Google", "Scaleway", "Nutanix"), "kvm", "guest"},
		{vendor == "KubeVirt", "KubeVirt", "guest"},
		{vendor == "Microsoft Corporation", "VirtualPC", "guest"},
		{strings.HasPrefix(vendor, "Parallels"), "parallels", "guest"},
		{vendor == "OpenStack Foundation", "openstack", "guest"},
		{bios == "BHYVE", "bhyve", "guest"},
	}
}

func (s *snapshot) kernelSigns() []sign {
	processors, loaded := s.file("/proc/cpuinfo"), "\n"+s.file("/proc/modules")
	return []sign{
		{strings.Contains(processors, "QEMU Virtual CPU"), "kvm", "guest"},
		{strings.Contains(processors, "User Mode Linux"), "uml", "guest"},
		{strings.Contains(loaded, "\nkvm "), "kvm", "host"},
		{strings.Contains(loaded, "\nvboxdrv "), "virtualbox", "host"},
		{strings.Contains(loaded, "\nvirtio "), "kvm", "guest"},
		{s.paths["/dev/kvm"], "kvm", "host"},
	}
}
