"""What the widgets share."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import ipywidgets as w


class View:
    """Shows as a live widget, as static HTML or as text: whichever the front end can."""

    def build(self) -> Any:
        raise NotImplementedError

    def static(self) -> str:
        raise NotImplementedError

    @cached_property
    def widget(self) -> Any:
        return self.build()

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        view = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        live = {"application/vnd.jupyter.widget-view+json": view}
        return live | {"text/html": str(self.static()), "text/plain": repr(self)}


def button(label: str, action: Callable[[], Any], **layout: str) -> Any:
    control = w.Button(description=label, layout=w.Layout(**{"width": "auto"} | layout))
    control.on_click(lambda _: action())
    return control


def row(*children: Any) -> Any:
    return w.HBox(children, layout=w.Layout(flex_flow="row wrap", align_items="center"))


def frame(*children: Any) -> Any:
    border = "1px solid rgba(128, 128, 128, 0.4)"
    return w.VBox(children, layout=w.Layout(border=border, padding="8px 12px", max_width="1000px"))
