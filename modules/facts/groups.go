package facts

import (
	"fmt"
	"slices"
	"strings"

	"goplay/internal/value"
)

// group is a set of facts that are gathered together. snapshot.sh has a function gather_NAME for each, or asks a program.
type group struct {
	name    string
	collect func(s *snapshot, facts *value.Map)
	// minimal groups are gathered unless gather_subset says !min.
	minimal bool
	// otherNames are aliases of the group in gather_subset. needs names the groups that it depends on.
	otherNames, needs string
}

// groups is ordered so that each group comes after those that it needs.
var groups = []group{
	{name: "platform", collect: platformFacts, minimal: true, otherNames: "system kernel kernel_version machine python_version architecture machine_id"},
	{name: "distribution", collect: distributionFacts, minimal: true, otherNames: "distribution_version distribution_release distribution_major_version os_family"},
	{name: "apparmor", collect: apparmorFacts, minimal: true},
	{name: "caps", collect: capabilityFacts, minimal: true, otherNames: "system_capabilities system_capabilities_enforced"},
	{name: "cmdline", collect: cmdlineFacts, minimal: true},
	{name: "date_time", collect: dateFacts, minimal: true},
	{name: "dns", collect: dnsFacts, minimal: true},
	{name: "env", collect: envFacts, minimal: true},
	{name: "fips", collect: fipsFacts, minimal: true},
	{name: "local", collect: localFacts, minimal: true},
	{name: "lsb", collect: lsbFacts, minimal: true},
	{name: "pkg_mgr", collect: packageManagerFacts, minimal: true, needs: "distribution"},
	{name: "python", collect: pythonFacts, minimal: true},
	{name: "selinux", collect: selinuxFacts, minimal: true},
	{name: "service_mgr", collect: serviceManagerFacts, minimal: true, needs: "platform distribution"},
	{name: "ssh_pub_keys", collect: hostKeyFacts, minimal: true, otherNames: "ssh_host_pub_keys ssh_host_key_dsa_public ssh_host_key_rsa_public ssh_host_key_ecdsa_public ssh_host_key_ed25519_public"},
	{name: "user", collect: userFacts, minimal: true, otherNames: "user_id user_uid user_gid user_gecos user_dir user_shell real_user_id effective_user_id effective_group_ids"},
	{name: "chroot", collect: chrootFacts, otherNames: "is_chroot"},
	{name: "facter", collect: toolFacts("facter")},
	{name: "fibre_channel_wwn", collect: fibreChannelFacts},
	{name: "hardware", collect: hardwareFacts, needs: "platform", otherNames: "processor processor_cores processor_count mounts devices"},
	{name: "iscsi", collect: iscsiFacts},
	{name: "loadavg", collect: loadFacts},
	{name: "network", collect: networkFacts, needs: "platform distribution", otherNames: "interfaces default_ipv4 default_ipv6 all_ipv4_addresses all_ipv6_addresses"},
	{name: "nvme", collect: nvmeFacts},
	{name: "ohai", collect: toolFacts("ohai")},
	{name: "systemd", collect: systemdFacts},
	{name: "virtual", collect: virtualFacts, otherNames: "virtualization_type virtualization_role virtualization_tech_guest virtualization_tech_host"},
}

func (g group) names() []string { return append(strings.Fields(g.otherNames), g.name) }

// chooseGroups reads gather_subset. A group that is named, or that another one needs, is gathered even if it is also
// excluded with !.
func chooseGroups(subset []string) ([]group, error) {
	if err := checkSubset(subset); err != nil {
		return nil, err
	}
	said := func(word string) bool { return slices.Contains(subset, word) }
	all := (said("all") || len(subset) == 0) && !said("!all")
	var chosen []group
	var needed []string
	for _, g := range slices.Backward(groups) {
		// In Ansible, "all" also selects a group through its aliases, and "!min" does not undo that.
		implied := g.minimal && !said("!min") || all && (!g.minimal || g.otherNames != "")
		if implied && !said("!"+g.name) || slices.ContainsFunc(g.names(), said) || slices.Contains(needed, g.name) {
			chosen, needed = append(chosen, g), append(needed, strings.Fields(g.needs)...)
		}
	}
	slices.Reverse(chosen)
	return chosen, nil
}

func checkSubset(subset []string) error {
	allowed := []string{"all"}
	for _, g := range groups {
		allowed = append(allowed, g.names()...)
	}
	for _, word := range subset {
		if word != "min" && !strings.HasPrefix(word, "!") && !slices.Contains(allowed, word) {
			slices.Sort(allowed)
			//nolint:staticcheck // Ansible's text
			return fmt.Errorf("Bad subset '%s' given to Ansible. gather_subset options allowed: %s", word, strings.Join(allowed, ", "))
		}
	}
	return nil
}
