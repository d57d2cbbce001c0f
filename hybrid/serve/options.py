"""What a client asks for, in its URL and in Vosk's `config` message."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from hybrid.serve.limits import Limits, Refusal
from hybrid.streaming import PATIENCE

URL_OPTIONS = "text", "patience", "token"


def _number(name: str, value: Any, least: float, most: float) -> float:
    """Vosk takes numbers in quotes too."""
    try:
        if least <= (number := float(value)) <= most:
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise Refusal("invalid", f"{name} must be a number from {least} to {most}")


def _phrases(value: Any, limits: Limits) -> tuple[str, ...]:
    if not (isinstance(value, list) and all(isinstance(phrase, str) for phrase in value)):
        raise Refusal("invalid", "phrase_list must be a list of strings")
    if len(value) > limits.phrases or sum(map(len, value)) > limits.phrase_characters:
        most = f"{limits.phrases} phrases and {limits.phrase_characters} characters"
        raise Refusal("large", f"a phrase_list may have {most}; serve a longer one with --jsgf")
    return tuple(value)


@dataclass(frozen=True)
class Options:
    gives_number: bool = False
    """Whether `text` is the dial string, in place of the words."""
    patience: float = PATIENCE
    rate: int = 8000
    phrases: tuple[str, ...] = ()
    words: bool = True
    alternatives: int = 0

    def with_url(self, query: Mapping[str, str]) -> "Options":
        """Some clients add options that are meant for other servers, so only slips are refused."""
        for name in set(query).difference(URL_OPTIONS):
            if meant := get_close_matches(name.lower(), URL_OPTIONS, 1, 0.75):
                raise Refusal("invalid", f'no option is "{name}"; did you mean "{meant[0]}"?')
        if (text := query.get("text", "words")) not in ("words", "number"):
            raise Refusal("invalid", "text must be words or number")
        given = query.get("patience")
        patience = self.patience if given is None else _number("patience", given, 1, 60)
        return replace(self, gives_number=text == "number", patience=patience)

    def configured(self, config: Any, limits: Limits) -> "Options":
        if not isinstance(config, dict):
            raise Refusal("invalid", "config must be a JSON object")
        if "model" in config:
            raise Refusal("invalid", "clients cannot name a model; choose by the URL's path")
        phrases = _phrases(config.get("phrase_list") or [], limits)
        if phrases and self.gives_number:
            raise Refusal("invalid", "a phrase_list gives no number; drop text=number")
        alternatives = config.get("max_alternatives", self.alternatives)
        return replace(
            self,
            rate=round(_number("sample_rate", config.get("sample_rate", self.rate), 8000, 96000)),
            phrases=phrases if "phrase_list" in config else self.phrases,
            words=bool(config.get("words", self.words)),
            alternatives=int(_number("max_alternatives", alternatives, 0, 1000)),
        )
