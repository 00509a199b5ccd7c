// Package filters holds the filters and tests that Ansible and its common collections add to Jinja.
package filters

import (
	"maps"

	"goplay/jinja"
)

// table holds filters or tests by name.
type table = map[string]jinja.Func

// Filters returns the filters by short name.
func Filters() map[string]jinja.Func {
	return merged(dictFilters(), encodingFilters(), formatFilters(), listFilters(), mathFilters(), pathFilters(),
		randomFilters(), regexFilters(), secretFilters(), setFilters(), textFilters(), urlFilters())
}

// Tests returns the tests by short name.
func Tests() map[string]jinja.Func {
	return merged(pathTests(), regexTests(), resultTests(), secretTests(), urlTests(), valueTests(), versionTests())
}

func merged(tables ...table) table {
	all := table{}
	for _, t := range tables {
		maps.Copy(all, t)
	}
	return all
}
