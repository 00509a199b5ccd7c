"""For each line of JSON with a pattern and a text, print the byte offsets of the groups of each match, as JSON."""

import json
import re
import sys

for line in sys.stdin:
    pattern, text = json.loads(line)
    matches = re.finditer(pattern, text)
    print(json.dumps([[len(text[:at].encode()) if at >= 0 else -1 for span in match.regs for at in span] for match in matches]))
