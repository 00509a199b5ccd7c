package modulecases

import "maps"

var kubernetes = Family{
	Name: "kubernetes", Place: BesideCluster, Share: 5,
	programs: map[string]string{"helm": "kubernetes-helm from conda-forge"},
	generators: []generator{
		{"k8s", 14, k8sCase}, {"k8s_scale", 1, scaleCase}, {"k8s_json_patch", 2, jsonPatchCase}, {"k8s_info", 1, infoCase},
		{"helm", 2, helmCase}, {"helm_info", 1, helmInfoCase}, {"helm_repository", 1, helmRepositoryCase},
		{"k8s_taint", 2, taintCase}, {"k8s_drain", 1, drainCase},
	},
	arbitrary: []rewrite{
		// helm's record of a revision holds the time, and so do its labels and its output.
		replacing(`SDRzSUFB[\w+/=]+`, "RELEASE"), replacing(`\b\d{10}\b`, "NOW"),
		replacing(`\d{4}-\d\d-\d\d [\d:.]+ \+0000 UTC|\w{3} \w{3} +\d+ [\d:]{8} \d{4}`, "NOW"),
		replacing(`10\.96\.\d+\.\d+`, "CLUSTER-IP"), replacing(`\d{4}-\d\d-\d\dT[\d:]{8}Z`, "NOW"),
		replacing(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`, "UID"),
	},
}

// variant makes an object of a kind. Two calls give objects that may be equal, or differ in a few places.
func (d *draft) variant(kind string) object {
	metadata := object{"name": d.ID, "namespace": "$NAMESPACE"}
	if d.chance(40) {
		metadata["labels"] = pick(d, object{"case": d.ID}, object{"case": d.ID, "tier": "web"})
	}
	o := object{"apiVersion": resources[kind].version, "kind": kind, "metadata": metadata}
	switch kind {
	case "ConfigMap":
		o["data"] = pick(d, object{"a": "1"}, object{"a": "2"}, object{"a": "1", "b": "é\n"}, object{}, object{"a": ""})
	case "Secret":
		maps.Copy(o, pick(d, object{"data": object{"a": "MQ=="}}, object{"stringData": object{"a": "1"}}, object{"stringData": object{"a": "2", "b": "3"}}))
	case "ServiceAccount":
		o["secrets"] = named("name", pick(d, list{"a"}, list{"a", "b"}, list{"b", "a"}, list{"a", "a"}))
	case "Service":
		tcp, udp := object{"name": "tcp", "port": 53}, object{"name": "udp", "port": 53, "protocol": "UDP"}
		o["spec"] = object{"selector": object{"app": "a"}, "ports": pick(d, list{tcp}, list{tcp, udp}, list{tcp, udp}, list{udp, tcp}, list{udp},
			list{tcp, object{"name": "udp", "port": 53, "protocol": "UDP", "targetPort": 5353}}, list{object{"name": "tcp", "port": 53, "targetPort": "dns"}, udp},
			list{tcp, object{"name": "web", "port": 80}})}
	case "Deployment":
		o["spec"] = object{"selector": object{"matchLabels": object{"app": "a"}}, "template": object{"metadata": object{"labels": object{"app": "a"}}, "spec": d.podSpec()}}
		if d.chance(40) {
			o["spec"].(object)["replicas"] = pick(d, 0, 1, 2)
		}
	case "Widget":
		o["spec"] = pick(d, object{"size": 1}, object{"size": 2, "on": false}, object{"items": list{1, 1}}, object{"items": named("name", list{"a", "a"})}, object{"deep": object{"er": object{}}})
	}
	return o
}

func named(key string, names list) (items list) {
	for _, name := range names {
		items = append(items, object{key: name})
	}
	return items
}

func (d *draft) podSpec() object {
	container, spec := object{"name": "app", "image": pick(d, "app:1", "app:1", "app:1", "app:2")}, object{}
	variable := func(name, value string) object { return object{"name": name, "value": value} }
	tcp, udp := object{"containerPort": 53}, object{"containerPort": 53, "protocol": "UDP"}
	// The case's seed chooses the list that varies, so that two variants meet in the same one.
	switch d.Seed % 5 {
	case 0:
		container["env"] = pick(d, list{variable("A", "1")}, list{variable("A", "1"), variable("B", "")}, list{variable("B", ""), variable("A", "1")},
			list{variable("A", "1"), variable("A", "2")}, list{variable("A", "3"), variable("A", "2")})
	case 1:
		container["ports"] = pick(d, list{tcp}, list{tcp, udp}, list{udp, tcp}, list{tcp, object{"containerPort": 53, "protocol": "UDP", "name": "dns"}})
	case 2:
		container["resources"] = object{"limits": pick(d, object{"cpu": 0.5}, object{"cpu": "500m"}, object{"cpu": 1, "memory": "1024Mi"})}
	case 3:
		alias := func(name string) object { return object{"ip": "10.0.0.1", "hostnames": list{name}} }
		spec["hostAliases"] = pick(d, list{alias("a")}, list{alias("a"), alias("b")}, list{alias("a"), alias("c")})
	default:
		spec["tolerations"] = pick(d, named("key", list{"a"}), named("key", list{"a", "b"}), list{})
	}
	spec["containers"] = pick(d, list{container}, list{container}, list{container}, list{container, object{"name": "side", "image": "side:1"}})
	return spec
}

func (d *draft) useCluster(module string) {
	d.Module = "kubernetes.core." + module
	d.set("kubeconfig", "{{ lookup('env', 'KUBECONFIG') }}")
}

// stored puts an object of the kind in the cluster, in most cases.
func (d *draft) stored(kind string) {
	if d.chance(80) {
		d.Objects = append(d.Objects, d.variant(kind))
	}
}

func (d *draft) nameObject(kind string) {
	maps.Copy(d.Args, object{"api_version": resources[kind].version, "kind": kind, "name": d.ID, "namespace": "$NAMESPACE"})
}

func k8sCase(d *draft) {
	d.useCluster("k8s")
	kind := pick(d, "ConfigMap", "Secret", "ServiceAccount", "Service", "Service", "Service", "Deployment", "Deployment", "Deployment", "Deployment", "Widget")
	d.stored(kind)
	wanted := d.variant(kind)
	if d.Objects != nil {
		if d.chance(25) {
			wanted = d.Objects[0]
		}
		stored := maps.Clone(d.Objects[0])
		metadata := maps.Clone(stored["metadata"].(object))
		maps.Copy(metadata, pick(d, object{}, object{}, object{}, object{"annotations": object{"someone": "else"}}, object{"finalizers": list{"example.test/keep"}},
			object{"annotations": object{"kubectl.kubernetes.io/last-applied-configuration": toJSON(stored)}},
			object{"annotations": object{"kubectl.kubernetes.io/last-applied-configuration": toJSON(stored)}}))
		stored["metadata"], d.Objects[0] = metadata, stored
	}
	d.set("definition", wanted, wanted, wanted, list{wanted}, toJSON(wanted)+"\n---\n")
	d.maybe(25, "state", "present", "absent", "patched")
	switch d.random.IntN(10) {
	case 0, 1, 2:
		d.set("apply", true)
	case 3, 4:
		d.Args["apply"], d.Args["server_side_apply"] = true, object{"field_manager": "cases", "force_conflicts": d.chance(70)}
	case 5:
		d.set("force", true)
	case 6:
		d.set("merge_type", "merge", "strategic-merge", list{"strategic-merge", "merge"})
	}
	if d.Args["state"] == "absent" && d.chance(50) {
		delete(d.Args, "definition")
		d.nameObject(kind)
	}
	d.maybe(6, "label_selectors", list{"tier=web"}, list{"case=<id>", "tier!=web"})
	d.maybe(8, "hidden_fields", list{"metadata.managedFields"}, list{"spec", "data.a"})
}

func scaleCase(d *draft) {
	d.useCluster("k8s_scale")
	d.stored("Deployment")
	d.nameObject("Deployment")
	d.Args["replicas"], d.Args["wait"] = pick(d, 0, 1, 2), false
	d.maybe(30, "current_replicas", 1, 2)
}

func jsonPatchCase(d *draft) {
	d.useCluster("k8s_json_patch")
	d.stored("ConfigMap")
	d.nameObject("ConfigMap")
	step := func(op, path string, value any) object { return object{"op": op, "path": path, "value": value} }
	d.set("patch", list{step("add", "/data/a", "1")}, list{step("replace", "/data/a", "2")}, list{step("add", "/metadata/labels", object{"a": "b"})},
		list{step("test", "/data/a", "1"), step("add", "/data/c", "3")}, list{object{"op": "copy", "from": "/data/a", "path": "/data/c"}}, list{step("add", "/data/n", 1)})
}

func infoCase(d *draft) {
	d.useCluster("k8s_info")
	kind := pick(d, "ConfigMap", "Secret", "Service", "Widget")
	d.stored(kind)
	d.nameObject(kind)
	if d.chance(50) {
		delete(d.Args, "name")
		d.set("label_selectors", list{"case=<id>"}, list{"case=<id>", "tier"})
	}
	d.maybe(25, "hidden_fields", list{"metadata.managedFields"})
}
