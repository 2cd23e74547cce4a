"""Change one entry of a certificate, and see the checker refuse it."""

import json

import exactattn as ea

certificate = json.loads(bytes(ea.certify(dim=3).certificate))
certificate["model"]["W"][1][2] = "22/7"
verdict = ea.check(json.dumps(certificate).encode())
print(verdict)
assert not verdict
