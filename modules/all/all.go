// Package all lists every native module.
package all

import (
	"maps"

	"goplay/jinja"
	"goplay/modules"
	"goplay/modules/accounts"
	"goplay/modules/certificates"
	"goplay/modules/commands"
	"goplay/modules/control"
	"goplay/modules/facts"
	"goplay/modules/files"
	"goplay/modules/firewall"
	"goplay/modules/k8s"
	"goplay/modules/mysql"
	"goplay/modules/network"
	"goplay/modules/packages"
	"goplay/modules/postgresql"
	"goplay/modules/selinux"
	"goplay/modules/services"
	"goplay/modules/system"
	"goplay/modules/windows"
)

// Registry returns the native modules.
func Registry() *modules.Registry {
	return modules.NewRegistry(
		accounts.Definitions,
		certificates.Definitions,
		commands.Definitions,
		control.Definitions,
		network.Definitions,
		facts.Definitions,
		files.Definitions,
		firewall.Definitions,
		packages.Definitions,
		postgresql.Definitions,
		mysql.Definitions,
		selinux.Definitions,
		services.Definitions,
		system.Definitions,
		k8s.Definitions,
		windows.Definitions,
	)
}

// Lookups returns the lookups that come with the modules.
func Lookups() map[string]modules.Lookup { return k8s.Lookups }

// WithFilters adds the filters that come with the modules to a table, and returns it.
func WithFilters(table map[string]jinja.Func) map[string]jinja.Func {
	maps.Copy(table, k8s.Filters)
	return table
}
