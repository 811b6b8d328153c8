"""Chromium for the tests, and a proof-reader of the built book: python tests/browsing.py build/book"""

import re
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on the PATH")

PHONE = {"width": 375, "height": 800}
LONGEST_OUTPUT = 60  # lines of text
RAW_LATEX = re.compile(r"\$[^$]*\$|\$\$|\\[a-zA-Z]{2,}|\\[(\[]")
SURVEY = """() => {
    const article = document.querySelector('article');
    const all = (query, read) => [...article.querySelectorAll(query)].map(read);
    const prose = article.cloneNode(true);
    prose.querySelectorAll('pre, code, mjx-container, style, script').forEach(node => node.remove());
    return {
        prose: prose.textContent,
        ids: [...document.querySelectorAll('[id]')].map(node => node.id),
        links: [...document.querySelectorAll('a[href]')].map(node => node.href),
        unresolved: all('span.xref.myst:not(.download)', node => node.textContent),
        maths: all('mjx-merror, mjx-mtext[style*="red"]', node => node.title || 'an unknown command'),
        pictures: all('img', node => node.naturalWidth ? '' : node.src.slice(0, 80)).filter(Boolean),
        undescribed: all('img', node => /^$|\\.png$/.test(node.alt) && node.src.slice(-40)).filter(Boolean),
        widgets: all('script[type*="widget-view"]', () => 'needs a kernel'),
        warnings: all('.output.stderr, .output.traceback', node => node.textContent.slice(0, 200)),
        outputs: all('.cell_output pre', node => node.textContent.split('\\n').length),
    };
}"""
# A formula that is wider than the page must lie in a box that scrolls, and start inside it.
CUT_OFF = """() => [...document.querySelectorAll('article mjx-math')].filter(formula => {
    let box = formula;
    while (box.tagName !== 'ARTICLE' && getComputedStyle(box).overflowX !== 'auto') box = box.parentElement;
    const inner = formula.getBoundingClientRect();
    const outer = box.getBoundingClientRect();
    const reach = box.tagName === 'ARTICLE' ? innerWidth : outer.left + box.scrollWidth;
    return inner.width > 0 && (inner.left < outer.left - 1 || inner.right > reach + 1);
}).map(formula => formula.parentElement.textContent.slice(0, 40))"""


@contextmanager
def browser_page():
    playwright = pytest.importorskip("playwright.sync_api")
    quiet = ["quic", "gpu", "background-networking", "component-update", "sync"]
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=[f"--disable-{x}" for x in quiet])
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(120_000)
        yield page
        browser.close()


def faults_in_book(site):
    """Open every page with the network off, and list what a reader would trip over."""
    faults = []
    surveys = {}
    with browser_page() as page:
        page.set_viewport_size(PHONE)
        page.context.set_offline(True)
        page.on("requestfailed", lambda request: faults.append(f"cannot load {request.url}"))
        for path in sorted(site.resolve().rglob("*.html")):
            if "<article" in path.read_text("utf-8") and path.name != "search.html":
                page.goto(path.as_uri())
                page.evaluate("async () => { await window.MathJax?.startup?.promise }")
                surveys[path] = page.evaluate(SURVEY) | {"cut off": page.evaluate(CUT_OFF)}
    for path, survey in surveys.items():
        found = {
            "raw LaTeX": RAW_LATEX.findall(survey["prose"]),
            "raw table": re.findall(r"\| *:?[-–—]+:? *\|", survey["prose"])[:1],
            "bad maths": survey["maths"],
            "formula cut off": survey["cut off"],
            "broken link": survey["unresolved"] or [x for x in survey["links"] if is_broken(x, surveys)],
            "broken picture": survey["pictures"],
            "no alternative text": survey["undescribed"],
            "blank widget": survey["widgets"],
            "warning": survey["warnings"],
            "wall of output": [f"{lines} lines" for lines in survey["outputs"] if lines > LONGEST_OUTPUT],
        }
        faults += [f"{path.name}: {kind}: {item}" for kind, items in found.items() for item in items]
    return faults if surveys else [f"no pages in {site}"]


def is_broken(link, surveys):
    parts = urlsplit(link)
    if parts.scheme != "file":
        return False
    target, anchor = Path(url2pathname(parts.path)), unquote(parts.fragment)
    return not target.exists() or (
        bool(anchor) and target in surveys and anchor not in surveys[target]["ids"]
    )


if __name__ == "__main__":
    sys.exit("\n".join(faults_in_book(Path(sys.argv[1]))) or None)
