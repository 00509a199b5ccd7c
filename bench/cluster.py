"""The modules for Helm, nodes and many objects, beside kubernetes.core, against a throwaway API server."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from contest import Contest, Task, Work
from large_inputs import scaled
from rig import beside


@contextlib.contextmanager
def cluster(bench: Any, *flags: str) -> Iterator[Contest]:
    """Ansible needs kubernetes.core, and the Python package kubernetes."""
    with beside("with-kube", *flags, variables=["KUBECONFIG"]) as (kubeconfig,):
        # Ansible keeps its discovery cache in the temporary folder.
        folders = dict.fromkeys(["TMPDIR", "HELM_CONFIG_HOME", "HELM_CACHE_HOME", "KUBECACHEDIR"], str(bench.scratch))
        contest = Contest(replace(bench, environment=folders | {"KUBECONFIG": kubeconfig}), [], {"hosts": "localhost", "collections": ["kubernetes.core"]})
        for runner in bench.having("ansible"):
            contest.play(runner, {"k8s_info": {"kind": "Namespace"}})
        yield contest


def chart(folder: Path, template: str) -> str:
    (folder / "chart/templates").mkdir(parents=True)
    (folder / "chart/Chart.yaml").write_text("{apiVersion: v2, name: greeting, version: 1.0.0}")
    (folder / "chart/templates/objects.yaml").write_text(template)
    return str(folder / "chart")


def helm(bench: Any) -> None:
    """20 converged tasks of the modules for Helm and nodes."""
    bench.write("repositories.yaml", "repositories: [{name: own, url: 'file:///charts'}]")
    release, source = {"name": "greeting", "namespace": "greeting"}, chart(bench.scratch, "{apiVersion: v1, kind: ConfigMap, metadata: {name: greeting}}")
    with cluster(bench) as contest:
        contest.play("goplay", {"k8s": {"kind": "Node", "name": "node"}})
        contest.converged("Helm and nodes", 4 * [
            {"helm": release | {"chart_ref": source, "create_namespace": True, "values": {"a": 1}}},
            {"helm_info": release},
            {"helm_repository": {"name": "own", "url": "file:///charts"}},
            {"k8s_taint": {"name": "node", "taints": [{"key": "bench", "effect": "NoSchedule"}]}},
            {"k8s_drain": {"name": "node"}},
        ])


def config_map(name: str, data: dict[str, str]) -> Task:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "default"}, "data": data}


def object_works(bench: Any, many: int) -> list[Work]:
    def manifest(name: str, objects: list[Task]) -> str:
        return str(bench.write(name, "".join(f"---\n{json.dumps(one)}\n" for one in objects)))

    clear = "kubectl delete --raw /api/v1/namespaces/default/configmaps >/dev/null"
    maps = {"k8s": {"src": manifest("maps.yml", [config_map(f"map{n}", {f"key{k}": "text" for k in range(50)}) for n in range(many)])}}
    large = {"k8s": {"src": manifest("large.yml", [config_map("large", {f"key{n}": "text " * 10 for n in range(many * 10)})])}}
    patch = {"kind": "ConfigMap", "namespace": "default", "name": "large", "patch": [{"op": "add", "path": f"/data/new{n}", "value": "text"} for n in range(many)]}
    return [
        Work(f"k8s, {many:,} objects, first", clear, maps),
        Work(f"k8s, {many:,} objects, converged", "true", maps),
        Work(f"k8s_info, {many:,} objects", "true", {"k8s_info": {"kind": "ConfigMap", "namespace": "default"}}, "result.resources"),
        Work(f"k8s, an object with {many * 10:,} keys, first", clear, large),
        Work(f"k8s, an object with {many * 10:,} keys, converged", "true", large),
        Work(f"k8s_json_patch, {many:,} operations", f"kubectl replace -f {large['k8s']['src']}", {"k8s_json_patch": patch}, "result.result.data"),
    ]


def release_works(bench: Any, many: int) -> list[Work]:
    template = "{{ range $name, $text := .Values }}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ $name }} }, data: {text: {{ $text }} }}\n{{ end }}"
    release = {"name": "large", "namespace": "kube-public"}
    install = {"helm": release | {"chart_ref": chart(bench.scratch, template), "values": {f"map{n}": "text" for n in range(many)}}}
    clear = "; ".join(f"kubectl delete --raw /api/v1/namespaces/kube-public/{kind} >/dev/null" for kind in ["configmaps", "secrets"])
    return [
        Work(f"helm, {many:,} objects, first", clear, install),
        Work(f"helm, {many:,} objects, converged", "true", install),
        Work(f"helm, {many:,} objects, upgrading one", f"helm upgrade large {install['helm']['chart_ref']} -n kube-public --reuse-values --set map0=other", install),
        Work(f"helm_info, {many:,} objects", "true", {"helm_info": release}, "result.status.manifest"),
    ]


def pod_works(pods: int, megabytes: int) -> list[Work]:
    app = {"kind": "Deployment", "namespace": "streams", "name": "app"}
    running = "kubectl uncordon node1; kubectl -n streams scale deployment app --replicas {0}; " \
              "until [ $(kubectl -n streams get pods | grep -c Running) = {0} ] && [ $(kubectl -n streams get pods -o name | wc -l) = {0} ]; do sleep 1; done"
    return [
        Work(f"k8s_log, {megabytes} MB", "true", {"k8s_log": {"namespace": "streams", "name": "talker"}}, "result.log | length"),
        Work(f"k8s_exec, {megabytes} MB of output", "true",
             {"k8s_exec": {"namespace": "streams", "pod": "talker", "command": f"seq -f %0999g {megabytes * 1000}"}}, "result.rc"),
        Work(f"k8s_scale, to {pods} pods", "kubectl -n streams delete pod talker --ignore-not-found; " + running.format(0),
             {"k8s_scale": app | {"api_version": "apps/v1", "replicas": pods, "wait": True, "wait_timeout": 300}}),
        Work(f"k8s_drain, {pods} pods", running.format(pods), {"k8s_drain": {"name": "node1", "delete_options": {"wait_timeout": 300}}}),
    ]


def large_cluster(bench: Any) -> None:
    """The modules for Kubernetes and Helm, with many objects, large ones, and long output."""
    megabytes = scaled(20)
    with cluster(bench, "--controllers") as contest:
        contest.time(object_works(bench, scaled(1000)) + release_works(bench, scaled(500)))
        contest.shell(f"seq -f '2020-01-01T00:00:00Z stdout F %099g' {megabytes * 10000} >$(dirname $KUBECONFIG)/pod.log; kubectl create namespace streams; "
                      "kubectl -n streams create deployment app --image none --replicas 0; kubectl -n streams run talker --image none; "
                      "kubectl -n streams wait --for condition=Ready pod/talker")
        contest.time(pod_works(scaled(100), megabytes))
