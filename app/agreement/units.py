"""Units of measure, so that 5 mg differs from 5 g and 1 km equals 1000 m."""

from typing import NamedTuple


class Unit(NamedTuple):
    dimension: str
    size: float  # in the dimension's base unit


# Each entry is a size and its names. A name of three letters or more also matches in any case and with a
# plural "s". A shorter one is a symbol, in which case counts: mW is not MW. "Pound" and "ton" are ambiguous.
_TABLE = {
    "mass": """1e-12 pg picogram; 1e-9 ng nanogram; 1e-6 mcg μg ug microgram; 1e-3 mg milligram; 1 g gram;
        1e3 kg Kg kilogram; 453.59237 lb lbs; 28.349523125 oz ounce""",
    "length": """1e-9 nm nanometer; 1e-3 mm millimeter millimetre; 1e-2 cm centimeter centimetre;
        1 m meter metre; 1e3 km kilometer kilometre; 0.0254 inch inches; 0.3048 ft foot feet;
        0.9144 yd yard; 1609.344 mi mile""",
    "volume": """1e-3 ml mL milliliter millilitre; 1 l L liter litre; 3.785411784 gal gallon;
        0.2365882365 cup; 0.01478676478125 tbsp tablespoon; 0.00492892159375 tsp teaspoon""",
    "time": """1e-9 ns nanosecond; 1e-3 ms millisecond; 1 s sec second; 60 min minute; 3600 h hr hrs hour;
        86400 day calendar-day; 604800 week""",
    "working time": "1 business-day working-day",
    "calendar": "1 month; 12 yr year",
    "data": "1 byte; 1e3 kB KB kilobyte; 1e6 MB megabyte; 1e9 GB gigabyte; 1e12 TB terabyte",
    "power": "1e-3 mW milliwatt; 1 W watt; 1e3 kW kilowatt; 1e6 MW megawatt",
    "voltage": "1e-3 mV; 1 V volt; 1e3 kV",
    "celsius": "1 °C celsius",
    "fahrenheit": "1 °F fahrenheit",
    "degree": "1 ° degree",
    "dollar": "1 $ usd dollar; 0.01 cent",
    "euro": "1 € eur euro",
    "sterling": "1 £ gbp",
    "share": "0.01 % percent percentage",
}
_UNITS = {
    name: Unit(dimension, float(size))
    for dimension, entries in _TABLE.items()
    for size, *names in map(str.split, entries.split(";"))
    for name in names
}
_UNITS |= {f"{name}s": unit for name, unit in _UNITS.items() if len(name) > 2}
PERCENT = _UNITS["%"]


def find_unit(name: str) -> Unit | None:
    return _UNITS.get(name) or (_UNITS.get(name.lower()) if len(name) > 2 else None)
