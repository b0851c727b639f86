"""From a PDF's letters to its text: `content`, then `lines`, `layout` and `blocks`."""
