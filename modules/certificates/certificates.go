// Package certificates has the modules that keep private keys, signing requests, certificates and SSH key pairs.
// All of them are made in goplay's memory, so a host needs no tool for them.
package certificates

import (
	"goplay/internal/diag"
	"goplay/modules"
)

// Definitions lists the family's modules.
var Definitions = []modules.Definition{privateKeyDefinition, requestDefinition, certificateDefinition, keyPairDefinition}

// unsupported is the error for what Ansible's module may be able to do in goplay's place.
func unsupported(format string, args ...any) error {
	return diag.Errorf(diag.Unsupported, diag.Pos{}, "goplay does not support "+format, args...)
}

func textOrNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
