// Package k8s holds the modules that manage Kubernetes objects and Helm releases, and the k8s lookup.
//
// Each write is first sent as a dry run. The server's answer, compared with the stored object, says whether
// the task changes anything.
package k8s

import (
	"strings"

	"goplay/internal/host/change"
	"goplay/jinja"
	"goplay/modules"
)

// Definitions lists the family's modules.
var Definitions = []modules.Definition{
	defineHelm("helm", "Installs, upgrades or removes a Helm release.",
		func() modules.Module { return &helm{} }),
	defineHelm("helm_info", "Describes a Helm release.",
		func() modules.Module { return &helmInfo{} }),
	defineHelm("helm_repository", "Adds or removes a repository of Helm charts.",
		func() modules.Module { return &helmRepository{} }),
	define("k8s", "Creates, changes, deletes and prunes Kubernetes objects.",
		func() modules.Module { return &manage{} }),
	define("k8s_cluster_info", "Describes a cluster's version and the kinds that it serves.",
		func() modules.Module { return &clusterInfo{} }),
	define("k8s_drain", "Cordons, drains or uncordons a node.",
		func() modules.Module { return &drain{} }),
	define("k8s_exec", "Runs a command in a pod.",
		func() modules.Module { return &podExec{} }),
	define("k8s_info", "Reads Kubernetes objects.",
		func() modules.Module { return &info{} }),
	define("k8s_json_patch", "Changes a Kubernetes object with a JSON patch.",
		func() modules.Module { return &jsonPatch{} }),
	define("k8s_log", "Reads a pod's log.",
		func() modules.Module { return &podLog{} }),
	define("k8s_rollback", "Takes a Deployment or DaemonSet back to its previous revision.",
		func() modules.Module { return &rollback{} }),
	define("k8s_rollout_restart", "Replaces the pods of a Deployment, DaemonSet or StatefulSet.",
		func() modules.Module { return &rolloutRestart{} }),
	define("k8s_scale", "Sets the number of a workload's replicas.",
		func() modules.Module { return &scale{} }),
	define("k8s_taint", "Adds or removes a node's taints.",
		func() modules.Module { return &taint{} }),
}

// Lookups lists the family's lookups under each of their names.
var Lookups = map[string]modules.Lookup{
	"k8s": lookup, "kubernetes.core.k8s": lookup, "community.kubernetes.k8s": lookup,
}

// Filters lists the family's filters likewise.
var Filters = map[string]jinja.Func{
	"k8s_config_resource_name": configResourceName, "kubernetes.core.k8s_config_resource_name": configResourceName,
}

func define(name, summary string, create func() modules.Module) modules.Definition {
	definition := modules.Definition{
		Name: "kubernetes.core." + name, Aliases: []string{"community.kubernetes." + name},
		Summary: summary, Groups: []string{"k8s"}, New: create, OnlyReads: strings.HasSuffix(name, "_info") || name == "k8s_log",
	}
	if !definition.OnlyReads && name != "k8s_exec" && name != "helm_repository" {
		definition.Manages = change.Object
	}
	return definition
}

func defineHelm(name, summary string, create func() modules.Module) modules.Definition {
	definition := define(name, summary, create)
	definition.Groups, definition.Notes = []string{"helm"}, "It runs the host's helm, which must be Helm 3.13 or a later Helm 3."
	return definition
}
