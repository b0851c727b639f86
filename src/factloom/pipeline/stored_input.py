"""A run that another release began goes on with the input as that release read it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from factloom.data.corpus import Corpus, Document, group_paraphrases
from factloom.data.reader import Reader
from factloom.pipeline.identity import code_digest
from factloom.run.folder import RunFiles, fingerprint
from factloom.run.records import Manifest


def input_to_resume(files: RunFiles, corpus: Corpus, reader: Reader) -> tuple[Corpus, list[str]]:
    """Return the corpus, and remarks.

    Where a file is taken as it is typed, a difference is an edit. It stays in the corpus, to be
    refused by name. Elsewhere an edit cannot be told from a new way of reading.
    """
    manifest = files.read_manifest()
    if manifest.code == code_digest() or not (taught := files.read_taught()):
        return corpus, []
    restored: dict[str, Any] = {}
    for name in ("documents", "examples", "questions"):
        then, stored = manifest.data[name], getattr(taught, name)
        own = stored[len(stored) - then.count :]  # What earlier runs taught comes first.
        is_changed = fingerprint(getattr(corpus, name)) != then == fingerprint(own)
        if is_changed and name in reader.open_to_reading:
            restored[name] = own
    if not restored or _is_edited(reader.as_typed, manifest):
        return corpus, []
    return replace(corpus, **restored), [
        f"The {' and '.join(restored)} now read otherwise than when the run began, so it goes on "
        "with those that it stored. To teach them as they read now, choose a new --out."
    ]


def _is_edited(documents: Sequence[Document], manifest: Manifest) -> bool:
    return any(
        fingerprint(group).sha256[:12] != manifest.document_digests.get(str(group[0].id))
        for group in group_paraphrases(documents)
    )
