"""A run that another release began goes on with the input as that release read it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from factloom.pipeline.identity import code_digest
from factloom.read.corpus import Corpus, Document, group_paraphrases
from factloom.read.reader import Reader
from factloom.run.folder import RunFiles, fingerprint
from factloom.run.migrations import had_other_readers, store_input_of_format_1
from factloom.run.records import Manifest


def input_for(files: RunFiles | None, corpus: Corpus, reader: Reader) -> tuple[Corpus, list[str]]:
    """Return the corpus, and remarks. `files` are those of a run that has begun.

    Where a file has other bytes, or is taken as it is typed, a difference is an edit. It stays in
    the corpus, to be refused by name. Elsewhere it is put down to a new way of reading.
    """
    if files is None:
        return corpus, []
    remarks = store_input_of_format_1(files, corpus)
    manifest = files.read_manifest()
    if manifest.code == code_digest() or not (taught := files.read_taught()):
        return corpus, remarks
    stored_bytes = {each.file: each.sha256 for each in taught.origins}
    if any(stored_bytes.get(each.file, each.sha256) != each.sha256 for each in corpus.origins):
        return corpus, remarks
    is_all_new = had_other_readers(manifest)
    restored: dict[str, Any] = {}
    for name in ("documents", "examples", "questions"):
        then, stored = manifest.data[name], getattr(taught, name)
        own = stored[len(stored) - then.count :]  # What earlier runs taught comes first.
        is_changed = fingerprint(getattr(corpus, name)) != then == fingerprint(own)
        if is_changed and (is_all_new or name in reader.open_to_reading):
            restored[name] = own
    if not restored or (not is_all_new and _is_edited(reader.as_typed, manifest)):
        return corpus, remarks
    return replace(corpus, **restored), remarks or [
        f"The {' and '.join(restored)} now read otherwise than when the run began, so it goes on "
        "with those that it stored. To teach them as they read now, choose a new --out."
    ]


def _is_edited(documents: Sequence[Document], manifest: Manifest) -> bool:
    return any(
        fingerprint(group).sha256[:12] != manifest.document_digests.get(str(group[0].id))
        for group in group_paraphrases(documents)
    )
