package modulecases

// useNode names a node that in most cases exists.
func (d *draft) useNode(module string, spec object) {
	d.useCluster(module)
	d.set("name", d.ID)
	if d.chance(90) {
		d.Objects = append(d.Objects, object{"apiVersion": "v1", "kind": "Node", "metadata": object{"name": d.ID}, "spec": spec})
	}
}

func taintCase(d *draft) {
	taints := func(least int) []object {
		return some(d, least, 2, object{"key": "a", "effect": "NoSchedule", "value": pick(d, "1", "2")},
			object{"key": "a", "effect": "PreferNoSchedule"}, object{"key": "b", "effect": "NoSchedule"})
	}
	d.useNode("k8s_taint", object{"taints": taints(0)})
	d.set("taints", taints(1))
	d.maybe(50, "state", "absent", "present")
}

func drainCase(d *draft) {
	d.useNode("k8s_drain", object{"unschedulable": d.chance(50)})
	d.maybe(75, "state", "cordon", "uncordon", "drain")
}
