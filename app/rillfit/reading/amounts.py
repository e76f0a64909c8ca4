"""The signs, currencies, multipliers and units that are written around a number."""

import re
from typing import NamedTuple

SCALED = "K/M/B"  # stands for the unit of 66.7K, so that 1.2m beside it cannot pass for metres

_POWERS = {"k": 3, "K": 3, "M": 6, "MM": 6, "mn": 6, "B": 9, "bn": 9, "T": 12}
_POWERS |= {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_MONEY_POWERS = _POWERS | {"m": 6, "b": 9}
_CURRENCY = (
    r"(?:[A-Z]{0,3}[$£¥]|[¢\u20a0-\u20c0฿]|Rs\.?|Rp|RM|kr\.?|zł|Kč|Ft|lei|руб\.?|元|円"
    r"|USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|SEK|NOK|DKK|ISK|PLN|CZK|HUF|RON|RUB|UAH|TRY|INR"
    r"|PKR|BRL|MXN|ARS|CLP|COP|ZAR|NGN|KES|EGP|AED|SAR|ILS|KRW|SGD|HKD|TWD|THB|IDR|MYR|PHP|VND)"
)
_ONE_UNIT = (
    r"(?:[nμumcdhkMGT]?(?:m|g|s|l|L|Wh?|VA?|Ah?|Hz|Pa|J|N|S|Ω|bar|mol|cal|i?B|bps)[23]?|[KMCFht]"
    r"|[%‰]|[°o] ?[CF]|°|(?i:deg(?:rees?)? ?[CF]?|celsius|fahrenheit|kelvin|percent|pct|volts?"
    r"|amps?|watts?|kwh?|kgs?|kms?|met(?:er|re)s?|lit(?:er|re)s?|miles?|mi|in|inch(?:es)?|feet"
    r"|(?:sq\.? ?)?(?:ft|m)|yd|ha|acres?|lbs?|oz|gal|cc|mph|kph|kmh|kmpl|mpg|knots?|kts?|rpm|bpm"
    r"|b?hp|psi|atm|mmHg|inHg|dBm?|pp[mb]|lux|lx|secs?|seconds?|mins?|minutes?|hrs?|hours?"
    r"|days?|weeks?|months?|yrs?|years?))"
)
_UNIT = re.compile(rf"(?:{_ONE_UNIT}|{_CURRENCY})(?: ?/ ?{_ONE_UNIT}){{0,2}}\.?")
# Wherever these are written, a comma before three digits marks thousands.
POINT_CURRENCIES = frozenset({"$", "US$", "USD", "£", "GBP", "¥", "JPY", "₹", "INR"})
_IS_CURRENCY = re.compile(_CURRENCY)
# A group that repeats possessively is also atomic: Debian 12's Python 3.11.2 misreads it otherwise.
_AMOUNT = re.compile(
    rf"(?P<before>[-+( ]*+)(?P<currency>{_CURRENCY}|%)?(?P<between>[-+( ]*+)"
    r"(?P<digits>[.,]?[0-9](?>[0-9.,'’]| (?=[0-9]))*+(?:[eE][-+]?[0-9]++)?)"
    r"(?P<closing>[-)]?)(?P<gap> *+)(?P<suffix>[^-+()0-9:][^()]{0,23}?)?(?P<after> *[-)]?)"
)
_DASH = re.compile(rf"({_CURRENCY})? *[-–—] *({_CURRENCY})?")
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_LABEL = re.compile(r"[^\W\d_][^\s]*")


class Amount(NamedTuple):
    digits: str  # with a sign, and with whatever marks they were written with
    unit: str = ""
    power: int = 0  # of ten
    doubtful: bool = False  # it may as well be a label, like seat 12B or `4 door`


def split_amount(text: str) -> Amount | None:
    if dash := _DASH.fullmatch(text):
        currency = dash[1] or dash[2]
        return Amount("0", currency) if currency else None
    if not (match := _AMOUNT.fullmatch(text)):
        return None
    marks = "".join(match.group("before", "between", "closing", "after")).replace(" ", "")
    if marks not in _SIGNS:
        return None
    digits, suffix = _SIGNS[marks] + match["digits"], (match["suffix"] or "").strip()
    currency = match["currency"] or ""
    if not suffix:
        return Amount(digits, currency)
    multiplier, _, rest = suffix.partition(" ")
    if not currency and _IS_CURRENCY.fullmatch(rest):
        currency, suffix = rest, multiplier
    if currency:
        if suffix in _MONEY_POWERS:
            return Amount(digits, currency, _MONEY_POWERS[suffix])
        per_unit = suffix.startswith("/") or _IS_CURRENCY.fullmatch(suffix)
        return Amount(digits, currency + suffix) if per_unit else None
    code_like = len(digits) <= 2 and not match["gap"] and len(suffix) == 1 and suffix.isalpha()
    if suffix in _POWERS and not (match["gap"] and suffix in "KMB"):  # kelvins, moles and bytes
        return Amount(digits, SCALED, _POWERS[suffix], code_like)
    if _UNIT.fullmatch(suffix):
        return Amount(digits, suffix.replace(" ", ""), doubtful=code_like)
    if match["gap"] and _LABEL.fullmatch(suffix):
        return Amount(digits, suffix, doubtful=True)
    return None


def is_unit(text: str) -> bool:
    """Whether a cell of a heading names a unit, as `kW`, `[m/s]` and `(anything)` do."""
    return bool(_UNIT.fullmatch(text)) or text[:1] + text[-1:] in ("[]", "()")


def is_currency(unit: str) -> bool:
    return bool(_IS_CURRENCY.match(unit))


def same_unit(one: str, other: str) -> bool:
    """`1 day` goes with `2 Days`, but mW not with MW, nor m with ms."""
    if one == other:
        return True
    stems = {unit.lower().rstrip(".").removesuffix("s") for unit in (one, other)}
    return len(stems) == 1 and stems.isdisjoint(("m", "")) and not _is_prefixed(one, other)


def _is_prefixed(one: str, other: str) -> bool:
    return {one[0], other[0]} == {"m", "M"} and max(len(one), len(other)) <= 3
