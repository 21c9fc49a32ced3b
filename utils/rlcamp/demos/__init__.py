"""The longer figures of the lessons. Each takes the lab functions that it needs as arguments."""

import json
from pathlib import Path

# Each figure's description, kept out of the notebooks, where it would give a prediction away.
ALT: dict[str, str] = {
    name: text
    for path in sorted(Path(__file__).with_name("alt").glob("[0-9]*.json"))
    for name, text in json.loads(path.read_bytes()).items()
}
