// Package all lists every native module.
package all

import (
	"goplay/modules"
)

// Registry returns the native modules.
func Registry() *modules.Registry {
	return modules.NewRegistry()
}
