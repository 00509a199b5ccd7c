package modulecases

import "maps"

func (d *draft) useHelm(module string) {
	d.useCluster(module)
	// The PATH of an SSH login may lack it.
	d.set("binary_path", "{{ lookup('pipe', 'command -v helm') }}")
}

// release writes a chart, and in most cases installs it.
func (d *draft) release(module string) {
	d.useHelm(module)
	maps.Copy(d.Args, object{"name": d.ID, "namespace": "$NAMESPACE"})
	d.sh("mkdir -p chart/templates")
	d.write("chart/Chart.yaml", "{apiVersion: v2, name: greeting, version: 1.0.0}\n")
	d.write("chart/templates/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: <id>}\ndata: {text: {{ toJson .Values | quote }}}\n")
	if d.chance(75) {
		d.sh("helm install <id> chart -n $NAMESPACE %s >/dev/null", pick(d, "--set=a=1", "--set=a=1", "--set=b.c=x", "--wait"))
	}
}

func helmCase(d *draft) {
	d.release("helm")
	if d.chance(25) {
		d.write("chart/Chart.yaml", pick(d, "{apiVersion: v2, name: greeting, version: 1.1.0}\n", "{apiVersion: v2, name: greeting, version: 1.0.0, appVersion: v2}\n"))
	}
	d.set("chart_ref", "$DIR/chart")
	d.maybe(75, "values", object{"a": 1}, object{"a": 1}, object{"a": "1"}, object{"b": object{"c": "x"}}, object{})
	d.maybe(25, "state", "absent", "absent", "present")
	d.flags(15, "wait", "disable_hook", "create_namespace", "purge")
}

func helmInfoCase(d *draft) {
	d.release("helm_info")
	d.flags(40, "get_all_values")
	d.maybe(30, "release_state", list{"all"}, list{"failed"}, list{"deployed", "pending"})
}

// helmRepositoryCase needs no server, since it only finds or removes repositories.
func helmRepositoryCase(d *draft) {
	d.useHelm("helm_repository")
	d.Keywords["environment"] = object{"HELM_REPOSITORY_CONFIG": "$DIR/repositories.yaml", "HELM_REPOSITORY_CACHE": "$DIR"}
	d.write("repositories.yaml", "repositories: [{name: own, url: 'file:///charts'}, {name: other, url: 'file:///other'}]\n")
	maps.Copy(d.Args, pick(d, object{"name": "own", "url": "file:///charts"}, object{"name": "own", "url": "file:///moved"},
		object{"name": "own", "state": "absent"}, object{"name": "ow", "state": "absent"}))
}
