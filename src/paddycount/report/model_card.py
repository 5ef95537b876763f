"""A model's card in a breeder's words. The keys that programs read are in `paddycount info`."""

from collections.abc import Mapping
from typing import NamedTuple

_SHARE, _SIGNED, _SCORE, _NUMBER = "{:.0%}", "{:+.0%}", "{:.2f}", "{:,.1f}"
_FOUND = "Panicles and boxes that match (F1, where 1 is all)"
_FALSE = "False panicles in an image that has none"
_OTHER_FIELDS = {
    "elsewhere_count_error": ("Counting error", _SHARE),
    "elsewhere_bias": ("Bias of a large total", _SIGNED),
    "elsewhere_f1": (_FOUND, _SCORE),
    "elsewhere_false_per_image": (_FALSE, _NUMBER),
}
_OWN_FIELDS = {
    "count_error": ("Counting error", _SHARE),
    "counting_error": ("Counting error", _SHARE),
    "bias": ("Bias of a large total", _SIGNED),
    "count_mae": ("Panicles by which an image is off, on average", _NUMBER),
    "count_rmse": ("The same as a root mean square", _NUMBER),
    "r2": ("Agreement of the counts (R²)", _SCORE),
    "count_r2": ("Agreement of the counts (R²)", _SCORE),
    "f1": (_FOUND, _SCORE),
    "false_per_image": (_FALSE, _NUMBER),
    "precision": ("Boxes that are panicles (precision)", _SHARE),
    "recall": ("Panicles that are found (recall)", _SHARE),
    "boxes_on_mask": ("Boxes that lie on panicles", _SHARE),
    "mask_in_boxes": ("Panicle area that lies in boxes", _SHARE),
    "map50": ("Quality of the boxes (mAP@0.5)", _SCORE),
    "map50_95": ("The same, held to a tighter fit (mAP@0.5:0.95)", _SCORE),
}
_TEXTS = {
    "summary": "What it is",
    "fails": "Where it fails",
    "started_from": "Started from",
    "data": "Trained on",
    "terms": "Terms",
}


class ModelCard(NamedTuple):
    other_fields: list[tuple[str, str]]  # labels and figures
    own_fields: list[tuple[str, str]]
    measured_on: str
    texts: list[tuple[str, list[str]]]  # labels and paragraphs

    @property
    def errors(self) -> list[str | None]:
        """The counting error on other fields, and on those like its own."""
        return [dict(part).get("Counting error") for part in (self.other_fields, self.own_fields)]


def read_card(card: Mapping[str, object]) -> ModelCard:
    """Anyone may have written the card, so what is of an unknown kind is left out."""
    given = card.get("figures")
    figures = given if isinstance(given, Mapping) else {}

    def listed(known: Mapping[str, tuple[str, str]]) -> list[tuple[str, str]]:
        return [
            (label, form.format(value).replace("-", "−"))
            for key, (label, form) in known.items()
            if isinstance(value := figures.get(key), int | float)
        ]

    texts = [
        (label, list(map(str, text if isinstance(text, list) else [text])))
        for key, label in _TEXTS.items()
        if (text := card.get(key))
    ]
    measured_on = str(card.get("figures_on") or "")
    return ModelCard(listed(_OTHER_FIELDS), listed(_OWN_FIELDS), measured_on, texts)
