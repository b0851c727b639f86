"""The tabs and folded sections of a page, which start hidden but are there to be read."""

from selectolax.lexbor import LexborHTMLParser

_TABS = """[role=tab], [data-toggle=tab], [data-bs-toggle=tab], .tabbed-labels > label,
    .sd-tab-label, .tablinks"""
_PANELS = "[role=tabpanel], .tab-pane, .tabbed-block, .sd-tab-content, .tabcontent"
_FOLDED = ".collapse, .accordion-content, .accordion-body, .accordion + .panel, .faq-answer"


def panel_labels(page: LexborHTMLParser) -> dict[int, str]:
    """For each panel, the words of its tab, which is taken out of the row of tabs."""
    tabs, panels = ([*{e.mem_id: e for e in page.css(each)}.values()] for each in (_TABS, _PANELS))
    openers = page.css("[aria-expanded][aria-controls]:not([aria-haspopup])")
    opened = {name for each in openers for name in each.attrs.sget("aria-controls").split()}
    named = {each.id: each for each in page.css("[id]")} if opened or tabs else {}
    folded = [*page.css(_FOLDED), *panels, *(named[each] for each in opened & named.keys())]
    labels = dict.fromkeys((each.mem_id for each in folded), "")
    for tab, in_turn in zip(
        tabs, panels if len(panels) == len(tabs) else [None] * len(tabs), strict=True
    ):
        target = tab.attrs.get("aria-controls") or tab.attrs.sget("href").lstrip("#")
        if panel := named.get(target, in_turn):
            labels[panel.mem_id] = " ".join(tab.text().split())
            tab.remove()
    return labels
