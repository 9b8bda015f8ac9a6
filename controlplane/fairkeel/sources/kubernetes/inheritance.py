"""Follows the old controller's ConfigMap, and those that it names."""

from collections.abc import Mapping

from fairkeel.sources.kubernetes.annotated import AnnotationReader, Heritage
from fairkeel.sources.kubernetes.configmap import read_configmap
from fairkeel.sources.kubernetes.notes import Note, Notebook
from fairkeel.sources.kubernetes.objects import ConfigMap, Key
from fairkeel.sources.kubernetes.options import Options
from fairkeel.sources.kubernetes.referenced import Lookup, Referenced


class Inheritance:
    """A deleted ConfigMap stays in force: uninstalling ingress-nginx must not open anything."""

    def __init__(self, options: Options, notebook: Notebook, lookup: Lookup) -> None:
        self.reader = AnnotationReader(options, Heritage(), lookup)
        self.needs: list[Key] = []
        self.is_known = not options.configmap
        self._options = options
        self._notebook = notebook
        self._lookup = lookup
        self.update()

    def update(self) -> bool:
        """True if `reader` is now another."""
        if not (key := self._options.configmap):
            return False
        found, old, notes = self._lookup(key), self.reader.heritage, []
        inherited = old.inherited
        if isinstance(found, ConfigMap):
            inherited, self.is_known = read_configmap(found.data), True
        else:
            effect = "its last version stays in force, but a restart will wait for it"
            message = f"it does not exist; {effect if self.is_known else 'nothing is published'}"
            notes.append(Note("error", "MissingConfigMap", "--configmap", message))

        referenced = Referenced(self._lookup, key.namespace, is_confined=False)
        headers: dict[str, Mapping[str, str]] = {}
        for name, origin, reference in (
            ("requestHeaders", "proxy-set-headers", inherited.request_headers),
            ("responseHeaders", "add-headers", inherited.response_headers),
        ):
            if reference:
                headers[name] = referenced.headers(reference, name, origin, notes, is_text=False)
        self.needs = [key, *referenced.keys]
        if not found:  # Those that it names are likely to have gone with it.
            headers = dict(old.headers)
        if is_new := (heritage := Heritage(inherited, headers)) != old:
            self.reader = AnnotationReader(self._options, heritage, self._lookup)
        self._notebook.write(key, {key: [*notes, *inherited.notes, *self.reader.plain.notes]})
        return is_new
