"""The number that a reply gives, for strategies that average."""

from app.agreement.model import Claim, Field
from app.agreement.quantities import Quantity
from app.agreement.records import Record, show_json
from app.agreement.statement import Statement


def number_of(claim: Claim, fields: dict[str, Field] | None) -> Quantity | None:
    if isinstance(claim, Statement):
        return claim.quantity
    path = numeric_path(fields)
    return Quantity(fields[path].value, "") if fields and path is not None else None


def numeric_path(fields: dict[str, Field] | None) -> str | None:
    """The one field that holds a number."""
    paths = [
        path
        for path, field in (fields or {}).items()
        if type(field.value) in (int, float) and abs(field.value) < 1e300 and not field.is_exact
    ]
    return paths[0] if len(paths) == 1 else None


def unit_of(claim: Claim, number: Quantity) -> tuple[object, ...] | None:
    """All that goes with the number, so that 5 mg is averaged with neither 5 g nor 5 mg/kg."""
    parts: list[object] = [number.unit] if number.unit and not number.is_implied else []
    if isinstance(claim, Statement):
        following = claim.said[claim.said.index(number) + 1 :][:1]
        parts += [word for word in following if word != "," and not number.unit]
        parts += [word for word in claim.words if word[0] == "/"]
    elif isinstance(claim, Record):
        units = (field for path, field in claim.fields.items() if path.lower().endswith(("unit", "currency")))
        parts += [show_json(field.value) for field in units]
    return tuple(parts) or None
