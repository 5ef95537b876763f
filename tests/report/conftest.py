from contextlib import contextmanager

import pytest

from paddycount.report.page import write_report


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report, and holds it to making no request and logging no error."""

    @contextmanager
    def open_report(report, **options):
        path = tmp_path / "report.html"
        write_report(path, report)
        page, trouble = browser.new_page(offline=True, **options), []
        page.on("request", lambda r: r.url.startswith(path.as_uri()) or trouble.append(r.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", trouble.append)
        page.goto(path.as_uri())
        yield page
        page.close()
        assert not trouble

    return open_report
