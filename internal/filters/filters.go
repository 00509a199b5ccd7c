// Package filters holds the filters and tests that Ansible and its common collections add to Jinja.
package filters

import "goplay/jinja"

// Filters returns the filters by short name.
func Filters() map[string]jinja.Func {
	return map[string]jinja.Func{}
}

// Tests returns the tests by short name.
func Tests() map[string]jinja.Func {
	return map[string]jinja.Func{}
}
