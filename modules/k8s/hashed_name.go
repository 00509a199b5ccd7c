package k8s

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	"goplay/internal/value"
	"goplay/jinja"
)

// configResourceName is the filter by which a workload names what append_hash has made.
func configResourceName(call *jinja.Call) (any, error) {
	name := textAt(withHashedName(mapAt(call.Input)), "metadata", "name")
	if name == textAt(call.Input, "metadata", "name") || len(call.Args)+call.Kwargs.Len() > 0 {
		return nil, errors.New("k8s_config_resource_name takes a ConfigMap or Secret that has a name, and no arguments")
	}
	return name, nil
}

// withHashedName gives the same names as kubernetes.core, so that a change of tool replaces no objects.
func withHashedName(definition *value.Map) *value.Map {
	kind, nameKey := textAt(definition, "kind"), "name"
	if kind != "ConfigMap" && kind != "Secret" {
		return definition
	} else if textAt(definition, "metadata", "name") == "" {
		nameKey = "generateName"
	}
	name := textAt(definition, "metadata", nameKey)
	hashed := value.NewMap("data", "", "kind", kind, nameKey, name)
	if data, has := definition.Get("data"); has {
		hashed.Set("data", data)
	}
	if kind == "Secret" {
		hashed.Set("type", textAt(definition, "type"))
	}
	sum := sha256.Sum256([]byte(compactJSON(hashed)))
	// As in kubectl, the digits that could spell a word are replaced.
	suffix := strings.NewReplacer("0", "g", "1", "h", "3", "k", "a", "m", "e", "t").Replace(hex.EncodeToString(sum[:5]))
	return with(definition, name+"-"+suffix, "metadata", nameKey)
}
