"""Units of measure, so that 5 mg differs from 5 g and 1 km equals 1000 m."""

from typing import NamedTuple


class Unit(NamedTuple):
    dimension: str
    size: float  # in the dimension's base unit


# Each entry is a size and its names. A name also matches with a plural "s".
_TABLE = {
    "mass": """1e-6 mcg μg ug microgram; 1e-3 mg milligram; 1 g gram gramo gramme gramm г грамм 克;
        1e3 kg kilogram kilo kilogramo kilogramm кг 公斤 千克; 1e6 tonne ton; 453.59237 lb pound;
        28.349523125 oz ounce""",
    "length": """1e-9 nm nanometer; 1e-3 mm millimeter millimetre; 1e-2 cm centimeter centimetre см 厘米;
        1 m meter metre metro mètre м метров 米; 1e3 km kilometer kilometre kilómetro kilomètre км 公里 千米;
        0.0254 inch inches; 0.3048 ft foot feet; 0.9144 yd yard; 1609.344 mi mile""",
    "volume": """1e-3 ml milliliter millilitre; 1 l liter litre litro; 3.785411784 gal gallon;
        0.2365882365 cup; 0.01478676478125 tbsp tablespoon; 0.00492892159375 tsp teaspoon""",
    "time": """1e-9 ns nanosecond; 1e-6 μs microsecond; 1e-3 ms millisecond;
        1 s sec second segundo seconde sekunden секунд 秒; 60 min minute minuto minuten минут 分钟 分;
        3600 h hr hour hora heure stunde stunden часа часов 小时 時間;
        86400 day día jour tag tage дня дней 天; 604800 week semana semaine wochen""",
    "calendar": """1 month meses mois monate; 12 yr year año jahr jahre года лет; 120 decade;
        1200 century centuries""",
    "area": "1 hectare; 0.40468564224 acre",
    "pressure": "1 pa pascal; 1e3 kpa; 1e5 bar; 101325 atm; 6894.757 psi; 133.322 mmhg",
    "current": "1e-3 ma milliamp; 1 amp ampere",
    "bitrate": "1e3 kbps; 1e6 mbps; 1e9 gbps",
    "speed": "1 m/s; 1e3 km/s; 1609.344 mi/s; 0.2777777777777778 km/h kph kmh; 0.44704 mph",
    "data": "0.125 bit; 1 byte; 1e3 kb kilobyte; 1e6 mb megabyte; 1e9 gb gigabyte; 1e12 tb terabyte; "
    "1024 kib; 1048576 mib; 1073741824 gib",
    "power": "1 w watt; 1e3 kw kilowatt",
    "energy": "1 j joule; 1e3 kj; 3.6e6 kwh; 4184 kcal",
    "frequency": "1 hz hertz; 1e3 khz; 1e6 mhz; 1e9 ghz",
    "voltage": "1e-3 mv; 1 v volt; 1e3 kv",
    "celsius": "1 °c celsius",
    "fahrenheit": "1 °f fahrenheit",
    "kelvin": "1 kelvin",
    "dollar": "1 $ usd dollar dólares 美元; 0.01 cent ¢",
    "euro": "1 € eur euro",
    "sterling": "1 £ gbp",
    "yen": "1 ¥ yen yuan 円 元",
    "share": "0.01 % percent pct prozent",
    "era": "-1 bc bce",
}
UNITS = {
    name: Unit(dimension, float(size))
    for dimension, entries in _TABLE.items()
    for size, *names in map(str.split, entries.split(";"))
    for name in names
}


def find_unit(name: str) -> Unit | None:
    return UNITS.get(name) or (UNITS.get(name[:-1]) if len(name) > 2 and name[-1] == "s" else None)
