"""Helm on the chart, and what a kubelet would make of the pods that it renders."""

import base64
import json
import os
import re
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

from e2e.harness.cluster import TOOLS

CHART = Path(__file__).parents[2] / "conf" / "helm" / "fairkeel"


class HelmError(Exception):
    pass


def helm(*words, values=None, kubeconfig=os.devnull):
    """Never uses the developer's own cluster."""
    argv = [TOOLS / "helm", *words, *(() if values is None else ("--values", "-"))]
    env = {name: it for name, it in os.environ.items() if not name.startswith("HELM_")}
    env["KUBECONFIG"] = str(kubeconfig)
    done = subprocess.run(argv, input=json.dumps(values), env=env, capture_output=True, text=True)
    if done.returncode:
        raise HelmError(done.stdout + done.stderr)
    return done.stdout


class Release:
    """Its objects, by kind and by the end of their name."""

    def __init__(self, text):
        self.objects = [each for each in YAML(typ="safe").load_all(text) if each]

    def all(self, *kinds):
        return [each for each in self.objects if each["kind"] in kinds]

    def one(self, kind, ending=""):
        [found] = [each for each in self.all(kind) if each["metadata"]["name"].endswith(ending)]
        return found

    def pod(self, component):
        kind = "StatefulSet" if component == "redis" else "Deployment"
        return self.one(kind, component)["spec"]["template"]["spec"]

    def container(self, component):
        [container] = self.pod(component)["containers"]
        return container


def render(values=None, name="fairkeel", namespace="edge"):
    return Release(helm("template", name, CHART, "--namespace", namespace, values=values))


def secret_value(secrets, name, key):
    [secret] = [each for each in secrets if each["metadata"]["name"] == name]
    return base64.b64decode(secret["data"][key]).decode()


def environment(container, secrets):
    env = {}
    for entry in container["env"]:
        if "valueFrom" in entry:
            env[entry["name"]] = secret_value(secrets, **entry["valueFrom"]["secretKeyRef"])
        else:
            env[entry["name"]] = re.sub(r"\$\((\w+)\)", lambda it: env[it[1]], entry["value"])
    return env
