"""Which numbers may be dialled: those that a region can have, and that the user allows."""

import re
from collections.abc import Iterable

from hybrid.errors import HybridError, did_you_mean

LONGEST_EXTENSION = 6
EXTENSION = rf"\d{{1,5}}|,\d{{1,{LONGEST_EXTENSION}}}"
"""A short number, or one that the caller says is an extension."""
IMPOSSIBLE, UNASSIGNED, USUAL, TOLL_FREE = 0.02, 0.1, 1, 10
"""How readily callers say a number of the wrong length, one in a range that is not in use, and so
on. Only the ratios count, between readings of the same words."""
NAMED = {"contacts": "(?!)", "extensions": EXTENSION, "numbers": ".*"}
_WILDCARDS = {"x": r"\d", "z": "[1-9]", "n": "[2-9]", "*": r"\d*", "+": r"\+"}


def _pattern(allowed: str) -> str:
    if allowed in NAMED:
        return NAMED[allowed]
    if not re.fullmatch(r"\+?[0-9xzn*]+", symbols := re.sub(r"[\s()-]", "", allowed)):
        hint = did_you_mean(allowed, NAMED) or f"; use {', '.join(NAMED)} or one such as 55XXXXXXXX"
        raise HybridError(f'cannot allow "{allowed}"{hint}')
    return ",?" + "".join(_WILDCARDS.get(symbol, symbol) for symbol in symbols) + r"(,\d+)?"


class Policy:
    def __init__(self, region: str | None, allow: str | Iterable[str] | None) -> None:
        self.region = region and region.upper()
        if self.region:
            from phonenumbers import SUPPORTED_REGIONS

            if self.region not in SUPPORTED_REGIONS:
                raise HybridError(
                    f'"{region}" is not a region; use a country code such as MX or CO'
                )
        items = (
            ["contacts,numbers"] if allow is None else [allow] if isinstance(allow, str) else allow
        )
        allowed = [part.strip().lower() for item in items for part in item.split(",")]
        self.allows_contacts = "contacts" in allowed
        self.allows_numbers = any(item != "contacts" for item in allowed)
        self._allowed = re.compile("|".join(map(_pattern, allowed)))

    def _plausibility(self, dial_string: str) -> float:
        if re.fullmatch(EXTENSION, dial_string):
            return USUAL
        if not (number := dial_string.split(",")[0]):
            return IMPOSSIBLE
        if not self.region:
            return USUAL
        import phonenumbers as numbers

        try:
            parsed = numbers.parse(number, self.region)
        except numbers.NumberParseException:
            return IMPOSSIBLE
        if numbers.is_possible_number_with_reason(parsed) != numbers.ValidationResult.IS_POSSIBLE:
            return IMPOSSIBLE
        kinds = {
            numbers.PhoneNumberType.UNKNOWN: UNASSIGNED,
            numbers.PhoneNumberType.TOLL_FREE: TOLL_FREE,
        }
        return kinds.get(numbers.number_type(parsed), USUAL)

    def is_in_use(self, dial_string: str) -> bool:
        return self._plausibility(dial_string) >= USUAL

    def may_go_on(self, dial_string: str) -> bool:
        """Whether it may be the start of a longer number."""
        if not self.region or "," in dial_string or len(dial_string) <= LONGEST_EXTENSION:
            return True
        return any(self.is_in_use(dial_string + "5" * count) for count in range(1, 8))

    def settle(self, readings: dict[str, float]) -> dict[str, float]:
        """The readings of the same words that may be dialled, with their new probabilities.

        The others keep their shares, lest a far-fetched reading of a short number be dialled.
        """
        weights = {string: self._plausibility(string) for string in readings}
        total = sum(weights[string] * p for string, p in readings.items())
        return {
            string.lstrip(","): weights[string] * p / total
            for string, p in readings.items()
            if p and weights[string] > IMPOSSIBLE and self._allowed.fullmatch(string)
        }
