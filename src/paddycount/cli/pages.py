"""What the commands that open a page share."""

import signal
import threading
from collections.abc import Callable
from typing import Annotated

import typer
from typer import Option

Port = Annotated[int, Option(min=0, max=65535, show_default="any free one", help="On 127.0.0.1.")]
Browser = Annotated[bool, Option(help="Open the page, besides printing its link.")]


def announcer(title: str, advice: str, browser: bool) -> Callable[[str], None]:
    """Takes the page's link once it is served. From now, SIGTERM ends the command like Ctrl-C."""
    import webbrowser

    def announce(link: str) -> None:
        typer.echo(f"{title}: {link}")
        typer.echo(f"{advice} Press Ctrl-C to finish.", err=True)
        if browser:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return announce
