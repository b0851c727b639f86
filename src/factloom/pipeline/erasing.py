"""Take what the documents no longer say out of factloom's cache."""

from factloom.material.updating.difference import Difference
from factloom.model.generators.memory import erase_replies
from factloom.read.files import cache_folder


def erase_from_cache(difference: Difference) -> None:
    erase_replies(*difference.texts())
    if difference.changes.removes_text:
        # Text can be recovered from its embedding, and nothing says which texts a file is for.
        for file in cache_folder().glob("embeddings-*.npy"):
            file.unlink(missing_ok=True)
