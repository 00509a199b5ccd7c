"""Send one GET, which the input describes. Print the answer's head, and save its body."""

import json
import shutil
import socket
import ssl
import sys
import urllib.request

hop = json.loads(sys.stdin.buffer.read().decode())
context = ssl.create_default_context()
if hop["insecure"]:
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
# This opener has no handler for redirects, logins or errors.
opener = urllib.request.OpenerDirector()
opener.add_handler(urllib.request.HTTPHandler())
opener.add_handler(urllib.request.HTTPSHandler(context=context))
if hop["proxy"]:
    opener.add_handler(urllib.request.ProxyHandler({"http": hop["proxy"], "https": hop["proxy"]}))
headers = {name: text.encode() for name, text in hop["header"].items()}
try:
    response = opener.open(urllib.request.Request(hop["url"], headers=headers), timeout=hop["timeout"] or None)
    with open(hop["file"], "wb") as body:
        shutil.copyfileobj(response, body, 1 << 20)
except socket.timeout:
    sys.exit("Operation too slow")
lines = ["HTTP/1.1 %d %s" % (response.status, response.reason)] + ["%s: %s" % pair for pair in response.headers.items()]
sys.stdout.buffer.write("\n".join(lines).encode("latin-1"))
# Python takes a hint, such as 103, for the answer itself.
sys.exit(1 if response.length or response.status < 200 else 0)
